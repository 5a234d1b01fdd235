"""The files of TensorBoard's embedding projector, in a run's folder."""

import io
import math
from pathlib import Path

import numpy as np
import PIL.Image
from tensorboard.plugins.projector.projector_config_pb2 import ProjectorConfig

from trainer.run.files import write_atomically, writing

FOLDER = "projector"
THUMBNAIL = 48  # pixels, at most


def write_projector(folder: Path, vectors: np.ndarray, labels: dict[str, list[str]], images: np.ndarray | None) -> None:
    """Write (N, features) vectors with at least two columns of labels, and (N, H, W, C) images from 0 to 1."""
    with writing(folder / FOLDER):
        (folder / FOLDER).mkdir(exist_ok=True)
    config, text = ProjectorConfig(), io.StringIO()
    embedding = config.embeddings.add(tensor_name="last hidden layer", tensor_shape=vectors.shape)
    embedding.tensor_path, embedding.metadata_path = f"{FOLDER}/vectors.tsv", f"{FOLDER}/labels.tsv"
    np.savetxt(text, vectors, "%.4g", "\t")
    write_atomically(folder / embedding.tensor_path, text.getvalue())
    rows = [list(labels), *zip(*labels.values(), strict=True)]
    lines = "".join("\t".join(" ".join(cell.split())[:200] or "-" for cell in row) + "\n" for row in rows)
    write_atomically(folder / embedding.metadata_path, lines.encode(errors="replace"))
    if images is not None:
        embedding.sprite.image_path = f"{FOLDER}/sprite.png"
        embedding.sprite.single_image_dim.extend(images.shape[2:0:-1])
        write_atomically(folder / embedding.sprite.image_path, _sprite(images))
    write_atomically(folder / "projector_config.pbtxt", str(config))


def _sprite(images: np.ndarray) -> bytes:
    """Return the images as one PNG, row by row in a square grid."""
    (count, height, width, channels), side = images.shape, math.ceil(math.sqrt(len(images)))
    tiles = np.zeros((side * side, height, width, channels), np.uint8)
    tiles[:count] = images * 255
    grid = tiles.reshape(side, side, height, width, channels).swapaxes(1, 2).reshape(side * height, side * width, -1)
    png = io.BytesIO()
    PIL.Image.fromarray(grid if channels == 3 else grid[..., 0]).save(png, "PNG", compress_level=1)
    return png.getvalue()
