"""The built-in sample; and MNIST, Fashion-MNIST, CIFAR-10 and CIFAR-100, stored as torchvision stores them."""

import tempfile
import time
from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
from filelock import FileLock

from trainer.data.builtin.download import Archive, data_root, fetch
from trainer.data.builtin.public_files import DAMAGED, Arrays, read_cifar, read_mnist
from trainer.data.images.images import ImageSource
from trainer.data.reading import Reading
from trainer.errors import UsageError
from trainer.schema import Columns, Label, objects
from trainer.values import Location

SAMPLE = Path(__file__).parents[1] / "fashion_sample" / "images.npz"
CLOTHES = ["T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"]
NUMERALS = "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"
DIGITS = [f"{digit} - {name}" for digit, name in enumerate(NUMERALS)]
BATCHES = [f"data_batch_{number}" for number in range(1, 6)]
# By name: torchvision's class, which knows where to download it, and how it is read.
SETS: dict[str, tuple[str, Callable[[Path], Arrays]]] = {
    "mnist": ("MNIST", lambda root: read_mnist(root / "MNIST/raw", DIGITS)),
    "fashion_mnist": ("FashionMNIST", lambda root: read_mnist(root / "FashionMNIST/raw", CLOTHES)),
    "cifar10": (
        "CIFAR10",
        lambda root: read_cifar(root / "cifar-10-batches-py", BATCHES, "test_batch", "batches.meta", "label"),
    ),
    "cifar100": (
        "CIFAR100",
        lambda root: read_cifar(root / "cifar-100-python", ["train"], "test", "meta", "fine_label"),
    ),
}


class ImageSet(ImageSource):
    """Images that come as arrays, with a test split of their own."""

    waited = 0.0  # seconds, for a download

    @abstractmethod
    def arrays(self) -> Arrays: ...

    def read_all(self, reading: Reading) -> Columns:
        images, labels, known, self.classes = self.arrays()
        reading.layout["frame"] = [images.shape[3], *images.shape[1:3]]
        reading.waited = self.waited
        origins = np.repeat(["train", "test"], [known, len(labels) - known])
        return Columns({"images": images}, {"label": objects(self.classes)[labels]}, origins=origins)

    def splits_may_differ(self, whole: Columns) -> bool:
        return False  # its makers drew the test split from the same images

    def label(self, whole: Columns) -> Label:
        return Label("label", self.classes)


class FashionSample(ImageSet):
    """The 5,000 training and 1,000 test images of Fashion-MNIST that ship in the package."""

    def __init__(self) -> None:
        pass

    def arrays(self) -> Arrays:
        with np.load(SAMPLE) as saved:
            images, labels = ([saved[f"{part}_{name}"] for part in ("train", "test")] for name in ("images", "labels"))
        return Arrays(np.concatenate(images), np.concatenate(labels), len(labels[0]), CLOTHES)


class PublicImages(ImageSet):
    """A public set under `root`, downloaded if it is missing or damaged."""

    def __init__(self, name: Literal["mnist", "fashion_mnist", "cifar10", "cifar100"], root: Location | None) -> None:
        self.name, self.root = name, data_root(root)

    def arrays(self) -> Arrays:
        if arrays := self._read():
            return arrays
        started, arrays = time.monotonic(), self._install()
        self.waited = time.monotonic() - started
        return arrays

    def _read(self) -> Arrays | None:
        try:
            return SETS[self.name][1](self.root)
        except DAMAGED:
            return None

    def _install(self) -> Arrays:
        """Download and unpack, which torchvision would do with no lock or timeout, and not atomically."""
        folder, archives = self._archives()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.root / f".{self.name}.lock"):
                if installed_meanwhile := self._read():
                    return installed_meanwhile
                for archive in fetch(self.name, archives, folder):
                    _unpack(archive)
        except OSError as error:
            raise UsageError(f"Can't store {self.name} in {folder}: {error.strerror}. Set data.root.") from None
        if installed := self._read():
            return installed
        raise UsageError(f"Can't read {self.name} in {folder}, although its download is whole.")

    def _archives(self) -> tuple[Path, list[Archive]]:
        from torchvision import datasets

        reader = getattr(datasets, SETS[self.name][0])
        if issubclass(reader, datasets.CIFAR10):
            return self.root, [Archive(reader.filename, [reader.url], reader.tgz_md5)]
        archives = [Archive(name, [mirror + name for mirror in reader.mirrors], md5) for name, md5 in reader.resources]
        return self.root / reader.__name__ / "raw", archives


def _unpack(archive: Path) -> None:
    from torchvision.datasets.utils import extract_archive

    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        extract_archive(archive, scratch)
        for file in [path for path in Path(scratch).rglob("*") if path.is_file()]:
            place = archive.parent / file.relative_to(scratch)
            place.parent.mkdir(exist_ok=True)
            file.replace(place)
