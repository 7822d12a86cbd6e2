"""Convex quadratic fitting (Wang, Lucey and Cohn, 2008), on the paper's own response maps."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from bclm.core.energies import Evidence, Responses
from bclm.core.prior import learn_prior

_FLAT = 1e3  # Modes this much wider make the prior flat, and so the fit one of maximum likelihood.


@dataclass(frozen=True)
class QuadraticExperts:
    """The cost that the quadratic is fitted to is −pᵖᵒʷᵉʳ; a small power makes it the log."""

    experts: object
    power: float

    def look(self, crop, points):
        responses = self.experts.look(crop, points)
        costs = -(responses.maps.astype(float) ** self.power)
        return QuadraticSearch(costs / np.abs(costs).max(axis=(1, 2), keepdims=True), responses)


@dataclass(frozen=True)
class QuadraticSearch:
    costs: np.ndarray
    responses: Responses

    def evidence(self, points, window):
        """Least squares for ax² + by² + cx + dy + e with a, b > 0. On a square grid, the terms are independent."""
        count, size, _ = self.costs.shape
        corners = np.rint(points - self.responses.origins - window // 2).astype(int).clip(0, size - window)
        x, y = (corners[:, axis, None] + np.arange(window) for axis in range(2))
        costs = self.costs[np.arange(count)[:, None, None], y[:, :, None], x[:, None, :]].reshape(count, -1)
        terms = costs @ _least_squares(window).T
        curvature = terms[:, :2].clip(1e-3 * np.abs(terms[:, :2]).mean())
        offsets = (-terms[:, 2:4] / (2 * curvature)).clip(-(window // 2), window // 2)
        centres = self.responses.origins + corners + window // 2 + offsets
        return Evidence.from_precisions(centres, curvature[:, :, None] * np.eye(2) / curvature.mean())


def cqf_stage(stage, shapes, modes, power, windows):
    prior = learn_prior(shapes, modes, residual=False, predictive=False)
    experts = tuple(QuadraticExperts(experts, power) for experts in stage.expert_sets)
    return replace(stage, prior=replace(prior, basis=prior.basis * _FLAT), expert_sets=experts, windows=windows)


@cache
def _least_squares(window):
    y, x = np.indices((window, window)).reshape(2, -1) - window // 2
    return np.linalg.pinv(np.c_[x * x, y * y, x, y, np.ones(window**2)])
