"""Small dense linear algebra for compiled loops.

At these sizes BLAS costs more to call than this costs to run, and its results can vary with its thread count.
Rows are taken four at a time, so that each load from the vector serves four products.
"""

import numpy as np

from bclm.core.compiled import compiled


@compiled
def project(vector: np.ndarray, rows: np.ndarray, count: int, result: np.ndarray) -> None:
    """result[:count] = rows[:count] @ vector."""
    for first in range(0, count, 4):
        # Past the end, the last row is done again.
        i, j, k, m = _four(first, count)
        a = b = c = d = 0.0
        for n in range(len(vector)):
            a += vector[n] * rows[i, n]
            b += vector[n] * rows[j, n]
            c += vector[n] * rows[k, n]
            d += vector[n] * rows[m, n]
        result[i], result[j], result[k], result[m] = a, b, c, d


@compiled
def combine(weights: np.ndarray, rows: np.ndarray, count: int, result: np.ndarray) -> None:
    """result += weights[:count] @ rows[:count]."""
    for first in range(0, count, 4):
        i, j, k, m = _four(first, count)
        a, b, c, d = weights[i], weights[j] * (j > i), weights[k] * (k > j), weights[m] * (m > k)
        for n in range(len(result)):
            result[n] += a * rows[i, n] + b * rows[j, n] + c * rows[k, n] + d * rows[m, n]


@compiled
def cholesky_solve(matrix: np.ndarray, vector: np.ndarray) -> None:
    """Turn the lower triangle of `matrix` into its Cholesky factor, and `vector` into the solution."""
    size = len(vector)
    for j in range(size):
        scale = 0.0
        for k in range(j, size):
            value = matrix[k, j]
            for n in range(j):
                value -= matrix[k, n] * matrix[j, n]
            if k == j:
                scale = 1 / np.sqrt(value)
            matrix[k, j] = value * scale
        value = vector[j]
        for n in range(j):
            value -= matrix[j, n] * vector[n]
        vector[j] = value * scale
    for k in range(size - 1, -1, -1):
        vector[k] /= matrix[k, k]
        for n in range(k):
            vector[n] -= matrix[k, n] * vector[k]


@compiled
def _four(first: int, count: int) -> tuple[int, int, int, int]:
    return first, min(first + 1, count - 1), min(first + 2, count - 1), min(first + 3, count - 1)
