"""The shape prior: x = μ + Λz + ε, with z ~ N(0, I) and ε ~ N(0, Ψ). Equation (1) is the case Ψ = 0."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bclm.core.blocks import block_diagonal, block_power


@dataclass(frozen=True, eq=False)
class ShapePrior:
    """A Gaussian over the positions of I landmarks.

    mean: μ, (I, 2).
    basis: Λᵀ, (K, 2I); each row is a mode, as x₀, y₀, x₁, y₁…
    residual: the blocks of Ψ, (I, 2, 2).
    """

    mean: np.ndarray
    basis: np.ndarray
    residual: np.ndarray

    def __post_init__(self) -> None:
        for name in ("mean", "basis", "residual"):
            object.__setattr__(self, name, np.array(getattr(self, name), dtype=np.float64, order="C"))
        count = len(self.mean)
        shapes = (self.mean.shape, self.basis.shape[1:], self.residual.shape)
        if shapes != ((count, 2), (2 * count,), (count, 2, 2)):
            raise ValueError("a prior needs a mean (I, 2), a basis (K, 2I) and a residual (I, 2, 2)")

    @classmethod
    def from_covariance(cls, mean: np.ndarray, covariance: np.ndarray) -> "ShapePrior":
        """Any Gaussian over the points, singular or not, as a prior with Ψ = 0."""
        variances, modes = np.linalg.eigh(covariance)
        return cls(mean, (modes * np.sqrt(variances.clip(0))).T, np.zeros((len(mean), 2, 2)))

    @property
    def covariance(self) -> np.ndarray:
        """ΛΛᵀ + Ψ, (2I, 2I)."""
        return self.basis.T @ self.basis + block_diagonal(self.residual)

    def moved(self, matrix: np.ndarray) -> "ShapePrior":
        """The prior of the points under an affine (2, 3) matrix."""
        linear = matrix[:, :2]
        basis = (self.basis.reshape(-1, 2) @ linear.T).reshape(self.basis.shape)
        return ShapePrior(self.mean @ linear.T + matrix[:, 2], basis, linear @ self.residual @ linear.T)

    def sample(self, count: int, seed: int | None = None) -> np.ndarray:
        """Random shapes, (count, I, 2)."""
        random = np.random.default_rng(seed)
        shapes = (random.standard_normal((count, len(self.basis))) @ self.basis).reshape(count, *self.mean.shape)
        noise = np.einsum("iab,nib->nia", block_power(self.residual, 0.5), random.standard_normal(shapes.shape))
        return self.mean + shapes + noise


def learn_prior(shapes: np.ndarray, max_modes: int, *, residual: bool = True, predictive: bool = True) -> ShapePrior:
    """Bayesian PCA of (N, I, 2) shapes, as they lie in the frame: there is no Procrustes step.

    The number of modes K is the one of greatest evidence, up to `max_modes`.
    With `residual`, Ψ takes the variance that the modes leave.
    With `predictive`, the prior carries the uncertainty of μ and Λ, so it is wider when N is small.
    """
    count, size = len(shapes), shapes[0].size
    if count < 3:
        raise ValueError(f"a shape prior needs at least 3 shapes, not {count}")
    mean = shapes.mean(axis=0)
    centred = (shapes - mean).reshape(count, size)
    _, singular, directions = np.linalg.svd(centred, full_matrices=False)
    variances = np.maximum(singular**2 / (count - 1), 1e-12)[: count - 1]
    modes = _modes_by_evidence(variances, count, size, max_modes)
    noise = variances[modes:].sum() / (size - modes)
    basis = directions[:modes] * np.sqrt(np.maximum(variances[:modes] - noise, 0))[:, None]

    rest = (centred - centred @ directions[:modes].T @ directions[:modes]).reshape(shapes.shape)
    blocks = np.einsum("nia,nib->iab", rest, rest) / (count - 1) * size / (size - modes)
    if predictive:
        # Each coordinate is a regression on z with K + 1 unknowns. They use up degrees of freedom, and
        # their own posterior variance adds (K + 1) / N of the noise; μ's error also lies along the modes.
        basis = basis * np.sqrt(1 + 1 / count)
        blocks = blocks * (count - 1) / (count - 1 - modes) * (1 + (modes + 1) / count)
    return ShapePrior(mean, basis, blocks if residual else np.zeros_like(blocks))


def pooled(priors: Sequence[ShapePrior]) -> ShapePrior:
    """One prior with the mean and the mean covariance of several."""
    basis = np.concatenate([prior.basis for prior in priors]) / np.sqrt(len(priors))
    _, spreads, modes = np.linalg.svd(basis, full_matrices=False)
    return ShapePrior(
        np.mean([prior.mean for prior in priors], axis=0),
        (modes * spreads[:, None])[: max(len(prior.basis) for prior in priors)],
        np.mean([prior.residual for prior in priors], axis=0),
    )


def _modes_by_evidence(variances: np.ndarray, count: int, size: int, max_modes: int) -> int:
    """The K whose probabilistic PCA has the greatest evidence, in the BIC approximation."""

    def log_evidence(modes: int) -> float:
        noise = max(variances[modes:].sum() / (size - modes), 1e-12)
        fit = np.log(variances[:modes]).sum() + (size - modes) * np.log(noise)
        unknowns = size * modes - modes * (modes - 1) / 2
        return float(-count / 2 * fit - unknowns / 2 * np.log(count))

    # Past N / 2 modes the leftover variance says too little about the noise.
    return max(range(1, max(1, min(max_modes, size - 1, (count - 1) // 2)) + 1), key=log_evidence)
