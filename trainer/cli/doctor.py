"""Print versions and the device, and check that it trains as the CPU does."""

import argparse
import os
import platform
from importlib.metadata import PackageNotFoundError, version

from trainer import __version__
from trainer.errors import RunError, UsageError

LIBRARIES = ("torch", "torchvision", "numpy", "pandas", "pyarrow", "pillow", "hydra-core", "optuna", "tensorboard")
EXTRAS = ("timm", "onnx", "onnxscript", "onnxruntime")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("device", nargs="?", default="device=auto", metavar="device=DEVICE", help="default: auto")


def run(arguments: argparse.Namespace) -> None:
    from trainer.config.types import check_value
    from trainer.report.layout import columns, console, fields
    from trainer.values import Device

    key, _, name = arguments.device.partition("=")
    if key != "device":
        raise UsageError("doctor takes only a device, as in device=cuda:1.")
    name, out = check_value(key, name, Device), console()
    out.print(fields(_installed()))  # before torch is imported, which may be what fails

    from trainer.data.builtin.download import data_root
    from trainer.engine.device import choose_device, get_device_name
    from trainer.training.device_parity import STEPS, compare_with_cpu

    device, why, advice = choose_device(name)
    root = data_root(os.environ.get("TRAINER_DATA"))
    out.print(fields({"device": f"{get_device_name(device)}, since {why}", "data": str(root)}))
    if advice:
        out.print(advice, style="yellow")
    results = compare_with_cpu(name)
    rows = [[one.model, f"{one.loss:.4f}", f"{one.cpu_loss:.4f}", f"{one.difference:.1%}"] for one in results]
    out.print(f"\nAfter {STEPS} steps from the same weights:")
    out.print(columns(["", f"loss on {device.type}", "on the CPU", "updates differ by"], rows))
    if wrong := [one.model for one in results if not one.is_within_tolerance]:
        raise RunError(f"On {device}, {', '.join(wrong)} trains otherwise than on the CPU. Use device=cpu.")
    out.print("\nAll is well.", style="green")


def _installed() -> dict[str, str]:
    def versions(names: tuple[str, ...]) -> str:
        return ", ".join(f"{name} {_version(name)}" for name in names)

    system = f"{platform.platform()}, {os.cpu_count()} cores"
    python = f"{platform.python_implementation()} {platform.python_version()}"
    own = {"train": __version__, "system": system, "python": python}
    return own | {"libraries": versions(LIBRARIES), "extras": versions(EXTRAS)}


def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return "(none)"
