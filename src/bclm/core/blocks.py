"""2 × 2 matrices, one for each landmark: as (I, 2, 2) arrays, and one at a time inside compiled loops."""

import numpy as np

from bclm.core.compiled import compiled

Block = tuple[float, float, float, float]
"""A 2 × 2 matrix, row by row."""


def block_diagonal(blocks: np.ndarray) -> np.ndarray:
    """(I, 2, 2) blocks as one (2I, 2I) matrix."""
    count = len(blocks)
    matrix = np.zeros((count, 2, count, 2))
    matrix[np.arange(count), :, np.arange(count)] = blocks
    return matrix.reshape(2 * count, 2 * count)


def diagonal_blocks(matrix: np.ndarray) -> np.ndarray:
    """The (I, 2, 2) blocks on the diagonal of a (2I, 2I) matrix."""
    count = len(matrix) // 2
    return np.einsum("iaib->iab", matrix.reshape(count, 2, count, 2)).copy()


def block_power(blocks: np.ndarray, power: float) -> np.ndarray:
    """Each symmetric block of (..., 2, 2) raised to a power; 0.5 gives the symmetric root."""
    values, vectors = np.linalg.eigh(blocks)
    return (vectors * values.clip(0)[..., None, :] ** power) @ vectors.swapaxes(-1, -2)


def squared_distances(errors: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Squared Mahalanobis lengths of (..., 2) errors."""
    return (errors * np.linalg.solve(covariances, errors[..., None])[..., 0]).sum(axis=-1)


@compiled
def block_roots(blocks: np.ndarray) -> np.ndarray:
    """`block_power(blocks, 0.5)` for positive definite (I, 2, 2) blocks, in closed form."""
    roots = np.empty_like(blocks)
    for i in range(len(blocks)):
        m = block(blocks, i)
        area = np.sqrt(max(determinant(m), 1e-24 * (m[0] + m[3]) ** 2))
        scale = 1 / np.sqrt(m[0] + m[3] + 2 * area)
        store(roots, i, ((m[0] + area) * scale, m[1] * scale, m[2] * scale, (m[3] + area) * scale))
    return roots


@compiled
def times_blocks(rows: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """(N, 2I) rows times the matrix whose diagonal holds the (I, 2, 2) blocks."""
    if rows.shape[1] != 2 * len(blocks):
        raise ValueError("each row needs an x and a y for every landmark")
    result = np.empty(rows.shape)
    for n in range(len(rows)):
        for i in range(len(blocks)):
            x, y = apply(transposed(block(blocks, i)), rows[n, 2 * i], rows[n, 2 * i + 1])
            result[n, 2 * i], result[n, 2 * i + 1] = x, y
    return result


@compiled
def block(blocks: np.ndarray, i: int) -> Block:
    return blocks[i, 0, 0], blocks[i, 0, 1], blocks[i, 1, 0], blocks[i, 1, 1]


@compiled
def store(blocks: np.ndarray, i: int, m: Block) -> None:
    blocks[i, 0, 0], blocks[i, 0, 1], blocks[i, 1, 0], blocks[i, 1, 1] = m


@compiled
def times(m: Block, n: Block) -> Block:
    return (
        m[0] * n[0] + m[1] * n[2],
        m[0] * n[1] + m[1] * n[3],
        m[2] * n[0] + m[3] * n[2],
        m[2] * n[1] + m[3] * n[3],
    )


@compiled
def apply(m: Block, x: float, y: float) -> tuple[float, float]:
    return m[0] * x + m[1] * y, m[2] * x + m[3] * y


@compiled
def transposed(m: Block) -> Block:
    return m[0], m[2], m[1], m[3]


@compiled
def determinant(m: Block) -> float:
    return m[0] * m[3] - m[1] * m[2]


@compiled
def inverse(m: Block) -> Block:
    scale = 1 / determinant(m)
    return m[3] * scale, -m[1] * scale, -m[2] * scale, m[0] * scale
