"""Train neural networks from the command line, or from Python with `train` and `load`."""

from typing import TYPE_CHECKING, Any

from trainer.errors import RunError, UsageError

if TYPE_CHECKING:
    from trainer.api import Trained, load, train

__version__ = "0.1.0.dev0"
__all__ = ["RunError", "Trained", "UsageError", "load", "train"]


def __getattr__(name: str) -> Any:
    """On first use, so that the commands don't wait for torch."""
    if name not in __all__:
        raise AttributeError(f"module 'trainer' has no attribute '{name}'")
    from trainer import api

    return getattr(api, name)
