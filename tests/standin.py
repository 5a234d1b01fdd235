"""A stand-in for a GPU. Its tensors say that they are on `meta` and compute on the CPU, so whole runs work on it.

It raises where a GPU would, on mixed devices or `numpy()`, and where MPS would fail or go wrong in silence.
"""

from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map

from trainer.engine.device import DeviceChoice
from trainer.engine.learner import Learner
from trainer.platforms import BACKENDS

aten, DEVICE, CPU = torch.ops.aten, torch.device("meta"), torch.device("cpu")
TAKE_HOST_INDICES = {aten.index, aten.index_put_, aten._index_put_impl_, aten.index_put}
WAIT = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.bincount, aten._unique2, aten.equal}
MIND_THE_LAYOUT = {aten.convolution, aten.native_batch_norm, aten.max_pool2d_with_indices, aten.avg_pool2d}


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        self = torch.Tensor._make_wrapper_subclass(cls, held.shape, device=DEVICE, **layout)
        self.held = held
        return self

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        raise AssertionError(f"{op} was called outside the stand-in")

    def __repr__(self):
        return f"OnDevice({self.held})"

    def tolist(self):
        return self.cpu().tolist()

    @property
    def data(self):
        return self.detach()

    @data.setter
    def data(self, other):
        torch.Tensor.data.__set__(self, other)
        self.held = other.held


class Kernels(TorchDispatchMode):
    """Runs each operation on the tensors that are held. `uploads` are the bytes of each copy to the device."""

    def __init__(self, backend, wrong):
        super().__init__()
        self.wrong = wrong  # an operation whose first result is halved
        self.backend, self.in_step, self.steps, self.uploads = backend, False, 0, []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        theirs = [tensor for tensor in tensors if isinstance(tensor, OnDevice)]
        target = args[0].device if op is aten.copy_.default else kwargs.get("device") or (DEVICE if theirs else CPU)
        if not theirs and target != DEVICE:
            return op(*args, **kwargs)
        self.check(op, args, kwargs, tensors, theirs, target)
        held, options = tree_map(lambda leaf: leaf.held if isinstance(leaf, OnDevice) else leaf, (args, kwargs))
        result = op(*held, **options | ({"device": CPU} if "device" in options else {}))
        if op is self.wrong:
            result[0].div_(2)
        if target != DEVICE:
            return result
        if op._schema.is_mutable and torch.Tag.inplace_view not in op.tags and len(op._schema.returns) == 1:
            return kwargs.get("out", args[0])
        result = tree_map(self.wrap, result)
        return (
            return_and_correct_aliasing(op, args, kwargs, result)
            if op.is_view or torch.Tag.inplace_view in op.tags
            else result
        )

    def wrap(self, leaf):
        if not isinstance(leaf, torch.Tensor):
            return leaf
        assert self.backend.float64 or leaf.dtype != torch.float64, "float64 on the device"
        return OnDevice(leaf)

    def check(self, op, args, kwargs, tensors, theirs, target):
        kind = op.overloadpacket
        if kind in (aten.copy_, aten._to_copy):
            blocks = not (kwargs.get("non_blocking") or (len(args) > 2 and args[2]))
            assert blocks or self.backend.non_blocking, "a copy that doesn't block"
            assert target == DEVICE or not self.in_step, "a step reads back"
            if not isinstance(tensors[-1], OnDevice):
                self.uploads.append(tensors[-1].nbytes)
        elif theirs and not (kind in TAKE_HOST_INDICES and isinstance(args[0], OnDevice)):
            assert all(isinstance(one, OnDevice) or not one.ndim for one in tensors), f"{op} mixes devices"
            assert isinstance(args[0], OnDevice | list) or not op._schema.is_mutable, f"{op} mixes devices"
        masks = kind is aten.index and any(one.dtype == torch.bool for one in tensors[1:])
        assert not (self.in_step and (kind in WAIT or masks)), f"a step waits for the device in {op}"
        if kind in MIND_THE_LAYOUT and not self.backend.channels_last:
            assert all(one.is_contiguous() for one in theirs), f"{op} gets a tensor that isn't contiguous"


class Constructors(TorchFunctionMode):
    """On `meta` itself, a tensor that is made from numbers would lose them."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.Tensor.new_tensor and args[0].device == DEVICE:
            return torch.tensor(args[1], dtype=kwargs.get("dtype", args[0].dtype)).to(DEVICE)
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": CPU}).to(DEVICE)
        if function is torch.Tensor.__setitem__ and args[0].device == DEVICE and not torch.is_tensor(args[2]):
            return function(*args[:2], torch.tensor(args[2], dtype=args[0].dtype).to(DEVICE))
        return function(*args, **kwargs)


@contextmanager
def stand_in(backend="mps", wrong=None):
    """Make every run that isn't asked for the CPU take the stand-in, with that backend's limits."""
    kernels, step = Kernels(BACKENDS[backend], wrong), Learner.step

    def watched(*arguments):
        kernels.steps += 1
        with mock.patch.object(kernels, "in_step", True):
            return step(*arguments)

    generator = SimpleNamespace(get_rng_state=lambda _: torch.get_rng_state(), set_rng_state=lambda *_: None)
    with ExitStack() as stack:
        for patch in (
            mock.patch("trainer.engine.device._choose_best_device", lambda *_: DeviceChoice(DEVICE, "it stands in")),
            mock.patch.dict(BACKENDS, meta=BACKENDS[backend]),
            mock.patch.object(Learner, "step", watched),
            mock.patch.object(torch, "get_device_module", lambda _: generator),
            Constructors(),
            kernels,
        ):
            stack.enter_context(patch)
        yield kernels
