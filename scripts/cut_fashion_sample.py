"""Cut the embedded sample from Fashion-MNIST: the first 500 training and 100 test images of each class.

usage: python scripts/cut_fashion_sample.py [FOLDER]

FOLDER holds the four .gz files; the default is where Debian's dataset-fashion-mnist puts them.
"""

import gzip
import sys
from pathlib import Path

import numpy as np

SAMPLE = Path(__file__).resolve().parents[1] / "trainer/data/fashion_sample/images.npz"


def cut(folder: Path, prefix: str, per_class: int) -> tuple[np.ndarray, np.ndarray]:
    def read(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / f"{prefix}-{name}-ubyte.gz").read_bytes()), np.uint8, -1, header)

    images, labels = read("images-idx3", 16).reshape(-1, 28, 28, 1), read("labels-idx1", 8)
    kept = np.sort(np.concatenate([np.flatnonzero(labels == label)[:per_class] for label in range(10)]))
    return images[kept], labels[kept]


if __name__ == "__main__":
    source = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/datasets/fashion-mnist")
    train, test = cut(source, "train", 500), cut(source, "t10k", 100)
    np.savez_compressed(SAMPLE, train_images=train[0], train_labels=train[1], test_images=test[0], test_labels=test[1])
