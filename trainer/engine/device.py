"""Chooses the device, and gives the reason."""

import os
import platform
import shutil
import warnings
from typing import NamedTuple

import torch

from trainer.errors import UsageError, plural

PIP_COMMAND = "pip install --force-reinstall {} --index-url https://download.pytorch.org/whl/{}"
INSTALL_CUDA = PIP_COMMAND.format("torch torchvision", "cu132")
INSTALL_CUDA_FOR_OLD_CARDS = PIP_COMMAND.format("torch==2.14.1 torchvision==0.29.1", "cu126")  # the last cu126 build
MIN_COMPUTE_CAPABILITY = (7, 5)  # the compute capability that CUDA 13 begins with


class DeviceChoice(NamedTuple):
    """A device and the `reason` for it. `advice` says how to use a GPU that is there but can't be used."""

    device: torch.device
    reason: str
    advice: str = ""


def choose_device(name: str, local_rank: int = 0, processes: int = 1) -> DeviceChoice:
    """Resolve the `device` setting.

    Args:
        name: The setting. "auto" is CUDA, then MPS, then the CPU.
        local_rank: The index of this process's GPU, unless `name` has one.
        processes: The world size.
    """
    if name == "auto":
        return _choose_best_device(local_rank, processes)
    device = torch.device(f"cuda:{local_rank}" if name == "cuda" else name)
    if device.type == "cuda" and (problem := _initialize_cuda(device)):
        raise UsageError(f"Can't use {device}. {problem}\nOr use device=cpu.")
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise UsageError("device=mps needs a Mac with Apple silicon. Use device=cpu.")
    if device.type == "mps" and processes > 1:
        raise UsageError("Several processes can't share a run on MPS. Use device=cpu, or leave out torchrun.")
    return DeviceChoice(device, "it was asked for")


def _choose_best_device(local_rank: int, processes: int) -> DeviceChoice:
    cpu = torch.device("cpu")
    if torch.cuda.is_available() and processes > 1:  # all must take the same kind, so none falls back
        return choose_device("cuda", local_rank)
    if torch.cuda.is_available() or shutil.which("nvidia-smi"):
        if problem := _initialize_cuda(gpu := torch.device("cuda", local_rank)):
            return DeviceChoice(cpu, "the NVIDIA GPU can't be used", problem if _has_visible_gpus() else "")
        return DeviceChoice(gpu, "it runs this build of PyTorch")
    if not torch.backends.mps.is_available():
        return DeviceChoice(cpu, "there is no NVIDIA GPU, and no Apple silicon")
    if processes > 1:
        return DeviceChoice(cpu, "several processes can't share a run on MPS")
    return DeviceChoice(torch.device("mps"), "this Mac has Apple silicon")


def _has_visible_gpus() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")


def _initialize_cuda(device: torch.device) -> str | None:
    """Make `device` the current GPU and run a kernel on it. Return a description of the failure, or None."""
    has_driver = shutil.which("nvidia-smi")
    if has_driver and not torch.backends.cuda.is_built():
        return f"This PyTorch is built without CUDA. To train on your NVIDIA GPU, run:\n{INSTALL_CUDA}"
    if device.index >= (count := torch.cuda.device_count()):
        return f"PyTorch finds {count or 'no'} CUDA GPUs here."
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch says the same, in twenty lines
        if not torch.cuda.is_available():
            return "CUDA can't start. Update the NVIDIA driver."
        try:
            torch.cuda.set_device(device)
            _try_kernel(device)
        except RuntimeError as error:
            if "no kernel image" not in str(error):
                return f"A first step on the GPU failed: {str(error).splitlines()[0]}"
            problem = f"This PyTorch is not built for the {torch.cuda.get_device_name(device)}."
            if torch.cuda.get_device_capability(device) >= MIN_COMPUTE_CAPABILITY:
                return f"{problem} To train on it, run:\n{INSTALL_CUDA}"
            return (
                f"{problem} PyTorch 2.14 is the last that is. To train on it, run this, and ignore pip's warning that "
                f"trainer-cli requires a later one:\n{INSTALL_CUDA_FOR_OLD_CARDS}"
            )
    return None


def _try_kernel(device: torch.device) -> None:
    torch.ones(2, device=device).sum().item()


def get_device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    threads = plural(torch.get_num_threads(), "thread")
    return f"cpu ({platform.machine()}, {threads})" if device.type == "cpu" else device.type


def get_random_state(device: torch.device) -> dict[str, torch.Tensor]:
    """Return the state of the generators that dropout draws from."""
    state = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        state[device.type] = torch.get_device_module(device).get_rng_state(device)
    return state


def set_random_state(state: dict[str, torch.Tensor], device: torch.device) -> None:
    torch.set_rng_state(state["cpu"])
    if device.type != "cpu" and device.type in state:
        torch.get_device_module(device).set_rng_state(state[device.type], device)
