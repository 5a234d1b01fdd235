"""Checkpoints, which hold only tensors and plain values."""

import io
import pickle
import zipfile
import zlib
from pathlib import Path
from typing import Any

import torch

from trainer.errors import UsageError
from trainer.run.files import write_atomically

CHECKSUM_KEY = "crc32"


def save(path: Path, state: dict[str, Any]) -> None:
    buffer = io.BytesIO()  # torch's own writer would hide why a write failed
    torch.save(state, buffer)
    write_atomically(path, buffer.getbuffer(), essential=True)


def load(path: Path, trusted: bool) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:  # torch doesn't verify the checksums that it writes
            if archive.testzip():
                raise zipfile.BadZipFile
        state = torch.load(path, map_location="cpu", weights_only=not trusted)
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}.") from None
    except pickle.UnpicklingError:
        raise UsageError(f"{path} holds pickled objects, which can run code. If you trust it, add --trust.") from None
    except (zipfile.BadZipFile, RuntimeError, EOFError, ValueError):
        raise UsageError(f"{path} is damaged.") from None
    if not isinstance(state, dict) or "model" not in state:
        raise UsageError(f"{path} is not a checkpoint of train.")
    return state


def save_weights(path: Path, weights: dict[str, torch.Tensor]) -> None:
    """Write safetensors with a checksum in its metadata, since the format has none."""
    from safetensors.torch import save

    tensors = {name: tensor.cpu().contiguous().clone() for name, tensor in weights.items()}
    write_atomically(path, save(tensors, {CHECKSUM_KEY: _compute_checksum(tensors)}), essential=True)


def load_weights(path: Path) -> dict[str, torch.Tensor]:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "pt") as file:
            expected_checksum = (file.metadata() or {}).get(CHECKSUM_KEY)
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118  (it is not iterable)
    except (OSError, SafetensorError):
        raise UsageError(f"{path} is damaged.") from None
    if expected_checksum and expected_checksum != _compute_checksum(weights):
        raise UsageError(f"{path} is damaged: its weights don't match its checksum.")
    return weights


def contains_weights(path: Path, weights: dict[str, torch.Tensor]) -> bool:
    """Return whether the file exists, is intact, and holds exactly `weights`."""
    try:
        return _compute_checksum(load_weights(path)) == _compute_checksum(weights)
    except UsageError:
        return False


def _compute_checksum(weights: dict[str, torch.Tensor]) -> str:
    checksum = 0
    for name, tensor in sorted(weights.items()):
        checksum = zlib.crc32(repr((name, tensor.dtype, tuple(tensor.shape))).encode(), checksum)
        checksum = zlib.crc32(tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy(), checksum)
    return f"{checksum:08x}"
