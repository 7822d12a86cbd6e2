"""Local experts on learned features: 1 × 1 classifiers, whose window moments a linear readout refines."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bclm.core.compiled import compiled
from bclm.core.energies import Evidence, add_energy
from bclm.core.lanes import LANES, exponentiate, load, multiply_add, repeat, total

STRIDE = 4
"""Crop pixels to one cell of the feature map."""
CHANNELS = 4 * LANES
OUTPUTS = 7
"""Of the readout: a shift (2), a covariance (3), the log weight of the response's own scatter, and the support."""


@dataclass(frozen=True, eq=False)
class LocalExperts:
    """filters (I, C) score each cell; readout (I, 7, C) and biases (I, 7) read the features under the response.

    The window tapers to zero at `reach` cells from its centre, so the evidence changes smoothly as it moves.
    """

    filters: np.ndarray
    readout: np.ndarray
    biases: np.ndarray
    reach: int

    def __post_init__(self) -> None:
        for name in ("filters", "readout", "biases"):
            object.__setattr__(self, name, np.array(getattr(self, name), dtype=np.float32, order="C"))
        count = len(self.filters)
        shapes = (self.filters.shape, self.readout.shape, self.biases.shape)
        if shapes != ((count, CHANNELS), (count, OUTPUTS, CHANNELS), (count, OUTPUTS)) or not 1 <= self.reach <= 16:
            raise ValueError("the local experts' arrays do not agree in size")

    @property
    def window(self) -> int:
        """In crop pixels."""
        return 2 * self.reach * STRIDE

    def added_to(self, evidence: Evidence, features: np.ndarray, points: np.ndarray) -> Evidence:
        """The evidence, plus that of the features (H, W, C) around the points (I, 2)."""
        arrays = evidence.precision.copy(), evidence.information.copy(), evidence.support.copy()
        _add_evidence(features, points, self.filters, self.readout, self.biases, self.reach, *arrays)
        return Evidence(*arrays, evidence.presence)


@compiled
def spread(first: float, second: float, third: float) -> tuple[float, float, float]:
    """A covariance (xx, xy, yy) from a network's outputs: two log standard deviations, and a correlation."""
    x, y = np.exp(min(max(first, -3.0), 5.0)), np.exp(min(max(second, -3.0), 5.0))
    return x * x, x * y * third / (1.05 * np.sqrt(1 + third * third)), y * y


@compiled
def _add_evidence(
    features: np.ndarray,
    points: np.ndarray,
    filters: np.ndarray,
    readout: np.ndarray,
    biases: np.ndarray,
    reach: int,
    precision: np.ndarray,
    information: np.ndarray,
    support: np.ndarray,
) -> None:
    height, width, channels = features.shape
    if channels != CHANNELS or height * width == 0 or not len(points) == len(filters) == len(support):
        raise ValueError("the features or points do not suit these local experts")
    count, side = len(points), 2 * reach
    responses = np.zeros((count, side, side), np.float32)
    for i in range(count):
        (_, left, right), (_, top, bottom) = _window(points[i, 0], reach, width), _window(points[i, 1], reach, height)
        weights, peak = _load_channels(filters, i), np.float32(-np.inf)
        for row in range(bottom - top):
            for column in range(right - left):
                logit = _dot(weights, _load_channels(features, (top + row) * width + left + column))
                responses[i, row, column], peak = logit, max(peak, logit)
        for row in range(bottom - top):
            for column in range(right - left):
                responses[i, row, column] -= peak
    exponentiate(responses.reshape(-1))

    outputs, tapers = np.empty(OUTPUTS), np.empty(side)
    for i in range(count):
        centre_x, left, right = _window(points[i, 0], reach, width)
        centre_y, top, bottom = _window(points[i, 1], reach, height)
        for column in range(right - left):
            tapers[column] = _taper(left + column - centre_x, reach)
        zero = repeat(np.float32(0))
        pooled = (zero, zero, zero, zero)
        mass = x = y = xx = xy = yy = 0.0
        for row in range(bottom - top):
            v = top + row - centre_y
            taper, row_mass, row_x = _taper(v, reach), 0.0, 0.0
            for column in range(right - left):
                u, p = left + column - centre_x, responses[i, row, column] * tapers[column] * taper
                row_mass, row_x, xx = row_mass + p, row_x + p * u, xx + p * u * u
                pooled = _add_scaled(pooled, p, _load_channels(features, (top + row) * width + left + column))
            mass, x, y, xy, yy = mass + row_mass, x + row_x, y + row_mass * v, xy + row_x * v, yy + row_mass * v * v
        x, y = x / mass, y / mass  # equation (5), in cells from the window's centre
        xx, xy, yy = xx / mass - x * x, xy / mass - x * y, yy / mass - y * y

        for n in range(OUTPUTS):
            outputs[n] = _dot(_load_channels(readout, i * OUTPUTS + n), pooled) / mass + biases[i, n]
        x = (centre_x + x) * STRIDE + (STRIDE - 1) / 2 + outputs[0]
        y = (centre_y + y) * STRIDE + (STRIDE - 1) / 2 + outputs[1]
        own = spread(outputs[2], outputs[3], outputs[4])
        weight = np.exp(min(outputs[5], 5.0)) * STRIDE**2
        add_energy(precision, information, i, x, y, own[0] + weight * xx, own[1] + weight * xy, own[2] + weight * yy)
        support[i] += outputs[6]


@compiled
def _window(position: float, reach: int, cells: int) -> tuple[float, int, int]:
    """A window's centre along one axis, in cells and kept on the map, and the range of cells under it."""
    centre = (position - (STRIDE - 1) / 2) / STRIDE
    centre = min(centre, cells - 1.0) if centre > 0 else 0.0
    return centre, max(int(centre) + 1 - reach, 0), min(int(centre) + 1 + reach, cells)


@compiled
def _taper(offset: float, reach: int) -> float:
    return (1 - (offset / reach) ** 2) ** 2


@compiled
def _load_channels(array: np.ndarray, index: int) -> Any:
    """The 32 channels of one cell or filter, as four sets of lanes."""
    at = index * CHANNELS
    return load(array, at), load(array, at + LANES), load(array, at + 2 * LANES), load(array, at + 3 * LANES)


@compiled
def _dot(first: Any, second: Any) -> np.float32:
    sums = multiply_add(first[1], second[1], multiply_add(first[0], second[0], repeat(np.float32(0))))
    return total(multiply_add(first[3], second[3], multiply_add(first[2], second[2], sums)))


@compiled
def _add_scaled(sums: Any, scale: float, channels: Any) -> Any:
    factor = repeat(np.float32(scale))
    return (
        multiply_add(factor, channels[0], sums[0]),
        multiply_add(factor, channels[1], sums[1]),
        multiply_add(factor, channels[2], sums[2]),
        multiply_add(factor, channels[3], sums[3]),
    )
