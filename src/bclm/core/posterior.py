"""The closed-form posterior (equation 3): Gaussian evidence added to a Gaussian belief.

With the residual Ψ and G = (I + ΨA)⁻¹, it is (3) with AG in place of A. A is never inverted.
"""

from dataclasses import dataclass

import numpy as np

from bclm.core.blocks import (
    Block,
    apply,
    block,
    determinant,
    inverse,
    store,
    times,
    times_blocks,
    transposed,
)
from bclm.core.compiled import compiled
from bclm.core.energies import Evidence
from bclm.core.linear import cholesky_solve, combine, project
from bclm.core.prior import ShapePrior


@dataclass(frozen=True, eq=False)
class Posterior:
    """The belief about I landmarks after the evidence.

    mean: x̂, (I, 2).
    coefficients: ν, (K,).
    factor: the lower Cholesky factor L of S⁻¹, (K, K).
    gain: the blocks of G, (I, 2, 2).
    """

    prior: ShapePrior
    evidence: Evidence
    mean: np.ndarray
    coefficients: np.ndarray
    factor: np.ndarray
    gain: np.ndarray

    def covariances(self) -> np.ndarray:
        """The blocks on the diagonal of the joint covariance, (I, 2, 2)."""
        return _marginals(_whiten(self.factor, self.prior.basis), self.gain, self.prior.residual)

    def covariance_of(self, slopes: np.ndarray) -> np.ndarray:
        """J(GΛSΛᵀGᵀ + GΨ)Jᵀ, (N, N), for N quantities with the slopes J, (N, 2I)."""
        gained = times_blocks(slopes, self.gain)
        root = gained @ _whiten(self.factor, self.prior.basis).T
        return root @ root.T + times_blocks(gained, self.prior.residual) @ slopes.T

    def log_evidence(self) -> float:
        """log p(c), over the directions in which the evidence has any precision."""
        return _log_evidence(
            self.prior.mean,
            self.evidence.precision,
            self.evidence.information,
            self.coefficients,
            self.factor,
            self.gain,
        )


def solve(prior: ShapePrior, evidence: Evidence) -> Posterior:
    """Bayes' theorem."""
    return Posterior(
        prior,
        evidence,
        *_solve(prior.mean, prior.basis, prior.residual, evidence.precision, evidence.information),
    )


@compiled
def _solve(
    mean: np.ndarray, basis: np.ndarray, residual: np.ndarray, precision: np.ndarray, information: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    count, modes, size = len(mean), len(basis), 2 * len(mean)
    if precision.shape != (count, 2, 2) or information.shape != (count, 2):
        raise ValueError("evidence needs a precision (I, 2, 2) and an information (I, 2) for the prior's I points")
    gain, pull = np.empty((count, 2, 2)), np.empty((count, 2))
    softened, softened_pull = np.empty((3, count)), np.empty(size)
    for i in range(count):
        a = block(precision, i)
        p = times(block(residual, i), a)
        g = inverse((1 + p[0], p[1], p[2], 1 + p[3]))  # G = (I + ΨA)⁻¹
        store(gain, i, g)
        softened[0, i], softened[1, i], _, softened[2, i] = times(a, g)  # AG, which is symmetric
        pull[i, 0], pull[i, 1] = x, y = _pull(a, information, mean, i)  # A(c − μ)
        softened_pull[2 * i], softened_pull[2 * i + 1] = apply(transposed(g), x, y)  # AG(c − μ)

    factor, coefficients, weighted, row = np.zeros((modes, modes)), np.empty(modes), np.empty(size), np.empty(modes)
    for k in range(modes):
        for i in range(count):
            x, y = basis[k, 2 * i], basis[k, 2 * i + 1]
            weighted[2 * i] = softened[0, i] * x + softened[1, i] * y
            weighted[2 * i + 1] = softened[1, i] * x + softened[2, i] * y
        project(weighted, basis, k + 1, row)
        for j in range(k + 1):
            factor[k, j] = row[j]  # ΛᵀAGΛ, (K, K)
        factor[k, k] += 1
    project(softened_pull, basis, modes, coefficients)  # ΛᵀAG(c − μ), (K,)
    cholesky_solve(factor, coefficients)  # ν = SΛᵀAG(c − μ)

    shift, points = np.zeros(size), np.empty((count, 2))
    combine(coefficients, basis, modes, shift)  # Λν
    for i in range(count):
        x, y = apply(block(residual, i), pull[i, 0], pull[i, 1])
        x, y = apply(block(gain, i), shift[2 * i] + x, shift[2 * i + 1] + y)
        points[i, 0], points[i, 1] = mean[i, 0] + x, mean[i, 1] + y  # x̂ = μ + G(Λν + ΨA(c − μ))
    return points, coefficients, factor, gain


@compiled
def _log_evidence(
    mean: np.ndarray,
    precision: np.ndarray,
    information: np.ndarray,
    coefficients: np.ndarray,
    factor: np.ndarray,
    gain: np.ndarray,
) -> float:
    total = 0.0
    for k in range(len(factor)):
        explained = 0.0
        for j in range(k, len(factor)):
            explained += factor[j, k] * coefficients[j]
        total += explained**2 - 2 * np.log(factor[k, k])  # νᵀS⁻¹ν + log |S|
    for i in range(len(mean)):
        a, g = block(precision, i), block(gain, i)
        trace = a[0] + a[3]
        if trace <= 0:
            continue
        x, y = _pull(a, information, mean, i)
        if determinant(a) > 1e-12 * trace**2:
            (u, v), normaliser = apply(inverse(a), x, y), determinant(a) / (2 * np.pi) ** 2
        else:  # An edge, which says nothing along itself.
            (u, v), normaliser = (x / trace, y / trace), trace / (2 * np.pi)
        u, v = apply(g, u, v)
        total += np.log(normaliser * determinant(g)) - (x * u + y * v)  # (c − μ)ᵀAG(c − μ)
    return total / 2


@compiled
def _whiten(factor: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """L⁻¹Λᵀ, (K, 2I), whose square is ΛSΛᵀ."""
    modes, size = basis.shape
    root, known = np.empty((modes, size)), np.empty(size)
    for k in range(modes):
        known[:] = 0
        combine(factor[k], root, k, known)
        scale = 1 / factor[k, k]
        for n in range(size):
            root[k, n] = (basis[k, n] - known[n]) * scale
    return root


@compiled
def _marginals(root: np.ndarray, gain: np.ndarray, residual: np.ndarray) -> np.ndarray:
    covariances = np.empty_like(gain)
    for i in range(len(gain)):
        xx = xy = yy = 0.0
        for k in range(len(root)):
            x, y = root[k, 2 * i], root[k, 2 * i + 1]
            xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
        g = block(gain, i)
        s, r = times(times(g, (xx, xy, xy, yy)), transposed(g)), times(g, block(residual, i))
        store(covariances, i, (s[0] + r[0], s[1] + r[1], s[1] + r[1], s[3] + r[3]))
    return covariances


@compiled
def _pull(a: Block, information: np.ndarray, mean: np.ndarray, i: int) -> tuple[float, float]:
    x, y = apply(a, mean[i, 0], mean[i, 1])
    return information[i, 0] - x, information[i, 1] - y
