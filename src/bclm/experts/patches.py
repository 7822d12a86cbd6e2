"""The paper's experts: logistic regression on a P × P patch (equation 6)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bclm.core.compiled import compiled
from bclm.core.energies import Responses
from bclm.core.lanes import LANES, exponentiate, load, multiply_add, repeat, save
from bclm.experts.features import FEATURES

MAP_SIZE = 3 * LANES
"""Responses are computed once, this many pixels across, about the starting points; windows move within them."""


@dataclass(frozen=True, eq=False)
class PatchExperts:
    """One linear classifier for each landmark.

    feature: a key of `FEATURES`.
    filters: w, (I, C, P, P), for the feature's C channels; P is odd.
    biases: (I,).
    spacing: pixels between the samples of a patch; smooth features need not be read at each pixel.
    weight: see `Responses.weight`.
    """

    feature: str
    filters: np.ndarray
    biases: np.ndarray
    spacing: int = 1
    weight: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "filters", np.array(self.filters, dtype=np.float32, order="C"))
        object.__setattr__(self, "biases", np.array(self.biases, dtype=np.float32))
        count, _, size, other = self.filters.shape
        if (
            self.feature not in FEATURES
            or size != other
            or self.biases.shape != (count,)
            or not 1 <= self.spacing <= 16
        ):
            raise ValueError("patch experts need a known feature, filters (I, C, P, P) and biases (I,)")

    def look(self, crop: np.ndarray, points: np.ndarray) -> Responses:
        features = FEATURES[self.feature](crop)
        return Responses(*_respond(features, self.filters, self.biases, self.spacing, points), self.weight)


@compiled
def _respond(
    features: np.ndarray, filters: np.ndarray, biases: np.ndarray, spacing: int, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count, channels, size, _ = filters.shape
    if len(points) != count or len(features) != channels:
        raise ValueError("the points or features do not suit these experts")
    maps, origins = np.empty((count, MAP_SIZE, MAP_SIZE), np.float32), np.empty((count, 2))
    reach = size // 2 * spacing
    span = MAP_SIZE + (size - 1) * spacing
    surround = np.empty((channels, span, span), np.float32)
    for i in range(count):
        origins[i, 0] = np.floor(points[i, 0]) + 1 - MAP_SIZE // 2
        origins[i, 1] = np.floor(points[i, 1]) + 1 - MAP_SIZE // 2
        left, top = int(origins[i, 0]) - reach, int(origins[i, 1]) - reach
        source = features
        if not (0 <= left <= features.shape[2] - span and 0 <= top <= features.shape[1] - span):
            copy_patch(features, left, top, 1, surround)
            source, left, top = surround, 0, 0
        _correlate(source, left, top, filters[i], biases[i], spacing, maps[i])
    _logistic(maps.reshape(-1))
    return maps, origins


@compiled
def copy_patch(features: np.ndarray, left: int, top: int, spacing: int, patch: np.ndarray) -> None:
    """Fill `patch` (C, P, P) from the features, with zeros beyond their edge."""
    for channel in range(patch.shape[0]):
        for row in range(patch.shape[1]):
            for column in range(patch.shape[2]):
                x, y = left + column * spacing, top + row * spacing
                inside = 0 <= y < features.shape[1] and 0 <= x < features.shape[2]
                patch[channel, row, column] = features[channel, y, x] if inside else 0


@compiled
def _correlate(
    features: np.ndarray,
    left: int,
    top: int,
    weights: np.ndarray,
    bias: np.float32,
    spacing: int,
    logits: np.ndarray,
) -> None:
    """wᵀ patch(x) + b over the map, in tiles of four rows whose twelve sums stay in registers."""
    channels, size, _ = weights.shape
    _, height, width = features.shape
    for y in range(0, MAP_SIZE, 4):
        a = b = c = d = (repeat(bias), repeat(bias), repeat(bias))
        for channel in range(channels):
            for row in range(size):
                at = (channel * height + top + y + row * spacing) * width + left
                for column in range(size):
                    weight = repeat(weights[channel, row, column])
                    a = _add_row(a, weight, features, at)
                    b = _add_row(b, weight, features, at + width)
                    c = _add_row(c, weight, features, at + 2 * width)
                    d = _add_row(d, weight, features, at + 3 * width)
                    at += spacing
        for part, sums in enumerate(a + b + c + d):
            save(logits, y * MAP_SIZE + part * LANES, sums)


@compiled
def _add_row(sums: Any, weight: Any, features: np.ndarray, at: int) -> Any:
    return (
        multiply_add(weight, load(features, at), sums[0]),
        multiply_add(weight, load(features, at + LANES), sums[1]),
        multiply_add(weight, load(features, at + 2 * LANES), sums[2]),
    )


@compiled
def _logistic(values: np.ndarray) -> None:
    exponentiate(values)
    for n in range(len(values)):
        values[n] /= np.float32(1) + values[n]
