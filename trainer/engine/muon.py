"""Muon's orthogonalisation (Jordan et al., 2024, "Muon: An optimizer for hidden layers in neural networks").

torch's own Muon takes no convolutions, and works in bfloat16 even on CPUs where that is slow.
"""

from collections import defaultdict

import torch
from torch import Tensor

COEFFICIENTS = (3.4445, -4.7750, 2.0315)
ITERATIONS_PER_ROUND = (2, 3)  # for a wide matrix
SMALL_ROWS = 128
SMALL_COLUMNS = 1024


def orthogonalise(tensors: list[Tensor]) -> list[Tensor]:
    """Bring the singular values of each tensor, as a matrix with a row for each output, near 1."""
    matrices = [tensor.flatten(1) for tensor in tensors]
    batches = defaultdict(list)
    for index, matrix in enumerate(matrices):
        batches[_get_batch_key(matrix)].append(index)
    results = list(tensors)
    for indices in batches.values():
        batch = _iterate_newton_schulz(_stack_padded([matrices[index] for index in indices]))
        for index, padded in zip(indices, batch, strict=True):
            rows, columns = matrices[index].shape
            results[index] = padded[:rows, :columns].reshape(tensors[index].shape)
    return results


def orthogonalise_members(tensors: list[Tensor]) -> list[Tensor]:
    """Orthogonalise each member's matrix in (members, rows, columns) by itself."""
    return [_iterate_newton_schulz(tensor) for tensor in tensors]


def _get_batch_key(matrix: Tensor) -> tuple[int, ...]:
    """Matrices of one shape share a batch. On a GPU all small ones do, since launching a kernel is their whole cost."""
    rows, columns = matrix.shape
    return () if matrix.is_cuda and rows <= SMALL_ROWS and columns <= SMALL_COLUMNS else (rows, columns)


def _stack_padded(matrices: list[Tensor]) -> Tensor:
    """Stack matrices, padded with zeros, which the iterations leave as they are."""
    rows, columns = (max(matrix.shape[axis] for matrix in matrices) for axis in (0, 1))
    if all(matrix.shape == (rows, columns) for matrix in matrices):
        return torch.stack(matrices)
    batch = matrices[0].new_zeros(len(matrices), rows, columns)
    for padded, matrix in zip(batch, matrices, strict=True):
        padded[: matrix.shape[0], : matrix.shape[1]] = matrix
    return batch


def _iterate_newton_schulz(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _iterate_newton_schulz(matrices.mT).mT
    a, b, c = COEFFICIENTS
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    rows, columns = x.shape[1:]
    if x.is_cpu and torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16:
        x = x.bfloat16()
        for _ in range(sum(ITERATIONS_PER_ROUND)):  # one at a time, since rounds would lose too much to rounding
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
        return x.to(matrices.dtype)
    # Each iteration multiplies x by a polynomial in x x'. For a wide x it is cheaper to follow that small matrix
    # through several, and to multiply x once; all five at once would lose too much to rounding.
    for count in ITERATIONS_PER_ROUND if columns >= 2 * rows else [1] * sum(ITERATIONS_PER_ROUND):
        gram = x @ x.mT
        product = None
        for remaining in reversed(range(count)):
            polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
            polynomial.diagonal(dim1=1, dim2=2).add_(a)
            product = polynomial if product is None else polynomial @ product
            gram = polynomial @ gram @ polynomial if remaining else gram
        x = product @ x
    return x
