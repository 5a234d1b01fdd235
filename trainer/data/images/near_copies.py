"""Finds photos that are recompressed or resized copies of each other, from their thumbnails."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

LUMA_SIDE = 16
CHROMA_SIDE = 4  # JPEG keeps less of colour than of brightness
LUMA_LENGTH = LUMA_SIDE**2
SIGNATURE_LENGTH = LUMA_LENGTH + 2 * CHROMA_SIDE**2
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
# Differences between signatures, as fractions of the thumbnail's standard deviation.
MAX_RMS_DIFFERENCE = 0.2
MAX_PEAK_DIFFERENCE = 0.7
MIN_DISTANCE_RATIO = 2.0  # of the nearest other photo to the farthest copy. From 2, sets can't overlap in a chain
MAX_SET_SIZE = 24
MIN_SET_SIZE_LIMIT = 6
MAX_SET_FRACTION = 1 / 8  # of all photos. A larger set is a class of similar photos
TREE_COUNT = 4
LEAF_SIZE = 256


def compute_signature(image: Image.Image, values: np.ndarray | None) -> np.ndarray:
    """Return a thumbnail's luma and chroma. `values` are the samples of an image of more than 8 bits."""
    if values is None:
        thumbnail = np.atleast_3d(np.asarray(_shrink_image(image), np.float32))
    else:
        planes = np.atleast_3d(values).transpose(2, 0, 1)
        thumbnail = np.dstack(
            [np.asarray(_shrink_image(Image.fromarray(plane.astype(np.float32)))) for plane in planes]
        )
    signature = np.zeros(SIGNATURE_LENGTH, np.float32)
    if thumbnail.shape[2] == 1:
        signature[:LUMA_LENGTH] = thumbnail.ravel()
        return signature
    luma = thumbnail @ LUMA_WEIGHTS
    block_side = LUMA_SIDE // CHROMA_SIDE
    chroma = (thumbnail[..., ::2] - luma[..., None]).reshape(CHROMA_SIDE, block_side, CHROMA_SIDE, block_side, 2)
    signature[:LUMA_LENGTH] = luma.ravel()
    signature[LUMA_LENGTH:] = chroma.sum((1, 3)).ravel() / block_side**2
    return signature


def group_near_copies(signatures: np.ndarray) -> np.ndarray:
    """Return, for each of the (N, SIGNATURE_LENGTH) rows, the lowest index in its set of near copies.

    A set is small, differs little relative to its contrast, and is isolated: every other photo is at least
    `MIN_DISTANCE_RATIO` times as far away. Photos that are merely similar have neighbours at all distances.
    """
    set_ids = np.arange(len(signatures))
    if len(signatures) < 2:
        return set_ids
    max_set_size = int(np.clip(len(signatures) * MAX_SET_FRACTION, MIN_SET_SIZE_LIMIT, MAX_SET_SIZE))
    neighbors, distances = _find_neighbors(signatures, max_set_size)
    contrasts = signatures[:, :LUMA_LENGTH].std(1)
    is_close = distances[:, :-1] < MAX_RMS_DIFFERENCE * contrasts[:, None]
    is_boundary = is_close & (distances[:, 1:] >= MIN_DISTANCE_RATIO * distances[:, :-1])
    for index in np.flatnonzero(is_boundary.any(1)).tolist():
        candidates = neighbors[index, : np.flatnonzero(is_boundary[index])[-1] + 1]
        peak_differences = np.abs(signatures[candidates] - signatures[index]).max(1)
        for candidate in candidates[peak_differences < MAX_PEAK_DIFFERENCE * contrasts[index]]:
            roots = _find_root(set_ids, index), _find_root(set_ids, candidate)
            set_ids[max(roots)] = min(roots)
    return np.array([_find_root(set_ids, index) for index in range(len(set_ids))])


def _shrink_image(image: Image.Image) -> Image.Image:
    """Bilinear weights, unlike a box's, barely depend on how the pixel grid aligns with the thumbnail's."""
    return image.resize((LUMA_SIDE, LUMA_SIDE), Image.Resampling.BILINEAR, reducing_gap=3)


def _find_root(parents: np.ndarray, index: int) -> int:
    while parents[index] != index:
        index = parents[index]
    return int(index)


def _find_neighbors(signatures: np.ndarray, neighbor_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's approximate nearest neighbours and their RMS distances, ascending and padded with infinity."""
    neighbors = np.full((len(signatures), neighbor_count), -1)
    distances = np.full(neighbors.shape, np.inf)
    generator = np.random.RandomState(0)  # its stream never changes, so neither do the splits
    for _ in range(TREE_COUNT if len(signatures) > LEAF_SIZE else 1):
        for leaf in _partition_rows(signatures, np.arange(len(signatures)), generator):
            leaf_distances = _compute_distances(signatures[leaf])
            known_distances = np.where(np.isin(neighbors[leaf], leaf), np.inf, distances[leaf])
            candidate_distances = np.hstack([known_distances, leaf_distances])
            candidates = np.hstack([neighbors[leaf], np.broadcast_to(leaf, leaf_distances.shape)])
            nearest = candidate_distances.argsort(1)[:, :neighbor_count]
            neighbors[leaf] = np.take_along_axis(candidates, nearest, 1)
            distances[leaf] = np.take_along_axis(candidate_distances, nearest, 1)
    return neighbors, distances


def _partition_rows(signatures: np.ndarray, rows: np.ndarray, generator: np.random.RandomState) -> Iterator[np.ndarray]:
    """Yield the leaves of a random projection tree, which bounds the comparisons per photo by `LEAF_SIZE`."""
    if len(rows) <= LEAF_SIZE:
        yield rows
        return
    first, second = signatures[rows[generator.randint(len(rows), size=2)]].astype(np.float64)
    chunks = np.array_split(rows, len(rows) // LEAF_SIZE)
    projections = np.concatenate([signatures[chunk] @ (first - second) for chunk in chunks])
    for half in np.array_split(rows[projections.argsort(kind="stable")], 2):
        yield from _partition_rows(signatures, half, generator)


def _compute_distances(signatures: np.ndarray) -> np.ndarray:
    """Return the RMS distance of each pair of rows, with infinity on the diagonal."""
    centered = signatures - signatures.mean(0, dtype=np.float64)
    products = centered @ centered.T
    squared_norms = products.diagonal()
    distances = np.sqrt((squared_norms[:, None] + squared_norms - 2 * products).clip(0) / SIGNATURE_LENGTH)
    np.fill_diagonal(distances, np.inf)
    return distances
