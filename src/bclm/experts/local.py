"""Local experts on learned features: 1 × 1 classifiers, whose window moments a linear readout refines."""

from dataclasses import dataclass

import numpy as np

from bclm.core.compiled import compiled
from bclm.core.energies import Evidence, add_energy

STRIDE = 4
"""Crop pixels to one cell of the feature map."""
CHANNELS = 32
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
    logits = np.empty((2 * reach, 2 * reach), np.float32)
    pooled, outputs = np.empty(CHANNELS, np.float32), np.empty(OUTPUTS)
    for i in range(len(points)):
        centre_x, left, right = _window(points[i, 0], reach, width)
        centre_y, top, bottom = _window(points[i, 1], reach, height)
        peak = np.float32(-np.inf)
        for row in range(top, bottom):
            for column in range(left, right):
                logit = _channel_dot(filters[i], features[np.uint32(row), np.uint32(column)])
                logits[row - top, column - left], peak = logit, max(peak, logit)

        pooled[:] = 0
        mass = x = y = xx = xy = yy = 0.0
        for row in range(top, bottom):
            v = row - centre_y
            for column in range(left, right):
                u = column - centre_x
                taper = ((1 - (u / reach) ** 2) * (1 - (v / reach) ** 2)) ** 2
                p = taper * np.exp(max(logits[row - top, column - left] - peak, np.float32(-60)))
                mass, x, y, xx, xy, yy = (
                    mass + p,
                    x + p * u,
                    y + p * v,
                    xx + p * u * u,
                    xy + p * u * v,
                    yy + p * v * v,
                )
                cell = features[np.uint32(row), np.uint32(column)]
                for channel in range(CHANNELS):
                    pooled[channel] += np.float32(p) * cell[channel]
        x, y = x / mass, y / mass  # equation (5), in cells from the window's centre
        xx, xy, yy = xx / mass - x * x, xy / mass - x * y, yy / mass - y * y

        for n in range(OUTPUTS):
            outputs[n] = _channel_dot(readout[i, n], pooled) / mass + biases[i, n]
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
def _channel_dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for channel in range(CHANNELS):
        total += first[channel] * second[channel]
    return total
