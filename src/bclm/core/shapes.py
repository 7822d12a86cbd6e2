"""Shapes with their position, size and turn taken out (Procrustes), and the filling of their gaps."""

import numpy as np

from bclm.core.energies import Evidence
from bclm.core.frames import moved
from bclm.core.posterior import solve
from bclm.core.prior import ShapePrior, learn_prior

_MAX_MODES = 30


def similarity(source: np.ndarray, target: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The (2, 3) similarity that best takes `source` to `target`, over the points that neither lacks."""
    both = ~np.isnan(source[:, 0] + target[:, 0])
    if not both.any():
        return np.eye(2, 3)
    first, second = source[both] @ (1, 1j), target[both] @ (1, 1j)
    shares = np.full(len(first), 1 / len(first)) if weights is None else weights[both] / weights[both].sum()
    centred = first - shares @ first
    turn = np.vdot(shares * centred, second) / max(np.vdot(shares * centred, centred).real, 1e-300)
    shift = shares @ (second - turn * first)
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def inverted(matrix: np.ndarray) -> np.ndarray:
    """The inverse of an affine (2, 3) matrix."""
    return np.linalg.inv(np.r_[matrix, [(0, 0, 1)]])[:2]


def turn_by(angle: float) -> np.ndarray:
    """The (2, 3) matrix of a turn about the origin, clockwise on screen."""
    return np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0]])


def mirror_images(shapes: np.ndarray) -> np.ndarray:
    """Which of (N, I, 2) shapes are plainly mirror images of the majority, as a left wing is among right ones."""
    reference = shapes[np.isnan(shapes[..., 0]).sum(axis=1).argmin()]
    for _ in range(2):
        placed = np.array([[moved(each, similarity(each, reference)) for each in (s, s * (-1, 1))] for s in shapes])
        plain, flipped = np.nansum((placed - reference) ** 2, axis=(2, 3)).T
        mirrored = flipped + 1e-9 * np.nanvar(reference) < plain / 4
        reference = np.nanmedian(placed[np.arange(len(shapes)), (flipped < plain) * 1], axis=0)
    return plain < flipped / 4 if mirrored.mean() > 0.5 else mirrored


def procrustes(shapes: np.ndarray) -> np.ndarray:
    """(N, I, 2) shapes laid over their mean, whose points lie at a root-mean-square distance of 1 from its centre."""
    mean = shapes[np.isnan(shapes[..., 0]).sum(axis=1).argmin()]
    for _ in range(4):
        mean = mean - np.nanmean(mean, axis=0)
        mean = mean / np.sqrt(2 * np.nanmean(mean**2))
        aligned = np.array([moved(shape, similarity(shape, mean)) for shape in shapes])
        mean = np.nanmean(aligned, axis=0)
    return aligned


def with_free_pose(prior: ShapePrior) -> ShapePrior:
    """The prior, with position, size and turn left open."""
    x, y = (prior.mean - prior.mean.mean(axis=0)).T
    size = np.full_like(x, np.sqrt(np.mean(x**2 + y**2)))
    modes = np.array([(x, y), (-y, x), (size, 0 * x), (0 * x, size)]).transpose(0, 2, 1).reshape(4, -1)
    return ShapePrior(prior.mean, np.r_[prior.basis, modes], prior.residual)


def observed(points: np.ndarray, precision: float) -> Evidence:
    """Labels as evidence: this precision where a point is present, and none where it is NaN."""
    return Evidence.from_precisions(points, ~np.isnan(points[:, :1, None]) * precision * np.eye(2))


def learn_with_gaps(aligned: np.ndarray) -> ShapePrior:
    """The prior of Procrustes shapes with NaN gaps, by stochastic EM: each round draws the gaps from the last prior."""
    random = np.random.default_rng(0)
    gapped = np.flatnonzero(np.isnan(aligned).any(axis=(1, 2)))
    shapes = np.where(np.isnan(aligned), np.nanmean(aligned, axis=0), aligned)
    prior = learn_prior(shapes, _MAX_MODES)
    for _ in range(8 if len(gapped) else 0):
        for index in gapped:
            posterior = solve(prior, observed(aligned[index], 1e9))
            noise = np.linalg.cholesky(posterior.covariances() + 1e-12 * np.eye(2)) @ random.normal(
                size=(len(prior.mean), 2, 1)
            )
            shapes[index] = posterior.mean + noise[..., 0]
        prior = learn_prior(shapes, _MAX_MODES)
    return prior


def fill_gaps(shapes: np.ndarray) -> np.ndarray:
    """(N, I, 2) shapes with each NaN point where the other points and the other shapes expect it."""
    if not np.isnan(shapes).any():
        return shapes
    aligned, filled = procrustes(shapes), shapes.copy()
    prior = with_free_pose(learn_with_gaps(aligned))
    for shape, own in zip(filled, aligned, strict=True):
        if (gaps := np.isnan(own[:, 0])).any():
            shape[gaps] = moved(solve(prior, observed(own, 1e9)).mean, similarity(own, shape))[gaps]
    return filled
