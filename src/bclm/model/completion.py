"""A whole shape from some of its landmarks, by the prior alone."""

from dataclasses import replace

import numpy as np

from bclm.core.energies import Evidence
from bclm.core.frames import Region
from bclm.core.posterior import solve
from bclm.core.prior import ShapePrior
from bclm.core.scheme import FAILURE, Scheme
from bclm.core.shapes import observed, similarity, with_free_pose
from bclm.errors import InputError
from bclm.model.fit import Fit

_DEGREES_OF_FREEDOM = 8.0  # Shapes have heavier tails than a Gaussian.
_MIRROR_MARGIN = 8.0  # log-evidence by which a mirrored shape must win


def complete(points: np.ndarray, shapes: ShapePrior, scheme: Scheme, may_be_mirrored: bool) -> Fit:
    points = np.array(points, dtype=np.float64)
    if points.shape != shapes.mean.shape or np.isinf(points).any():
        raise InputError(f"pass {len(shapes.mean)} points as (x, y), with NaN where missing, not shape {points.shape}")
    labelled = ~np.isnan(points.sum(axis=1))
    points[~labelled] = np.nan
    if labelled.sum() < 2 or not np.ptp(points[labelled], axis=0).any():
        raise InputError("completing a shape takes at least two distinct points")

    def placed(prior: ShapePrior) -> ShapePrior:
        return with_free_pose(prior.moved(similarity(prior.mean, points)))

    prior, mirrored = placed(shapes), False
    if may_be_mirrored:
        other, labels = placed(shapes.moved(np.diag([-1.0, 1, 0])[:2])), observed(points, 1e6 / np.nanvar(points))
        if solve(other, labels).log_evidence() > solve(prior, labels).log_evidence() + _MIRROR_MARGIN:
            prior, mirrored = other, True
    box, belief = Region.around(points).box, solve(prior, Evidence.none(len(points)))
    open_fit = Fit(
        prior.mean, belief.covariances(), labelled * 1.0, 0.0, box, _DEGREES_OF_FREEDOM, belief.covariance_of
    )
    fit = open_fit.condition({int(index): tuple(points[index]) for index in np.flatnonzero(labelled)})
    good = [scheme.error(fit.points, shape) <= FAILURE for shape in fit.sample(200, seed=0)]
    return replace(fit, confidence=float(np.mean(good)), box=Region.around(fit.points).box, mirrored=mirrored)
