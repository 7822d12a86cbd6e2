"""Convex energies, Eᵢ(x) = ½ (x − cᵢ)ᵀ Aᵢ (x − cᵢ) (equation 2), and how a response map gives them (5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bclm.core.compiled import compiled
from bclm.core.lanes import LANES, load, multiply_add, repeat, save

PIXEL_VARIANCE = 1 / 12
"""The variance of a position within one pixel, which keeps a one-pixel peak invertible."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """What experts say about I landmarks, in information form, so that zero precision means "no idea".

    precision: A, (I, 2, 2).
    information: Ac, (I, 2).
    support: (I,), greater where the landmark was clearly seen; 0 if the experts cannot tell.
    presence: the log-odds that the object is there at all; 0 if the experts cannot tell.

    The last two do not move the posterior. They inform the uncertainty that is reported.
    """

    precision: np.ndarray
    information: np.ndarray
    support: np.ndarray
    presence: float = 0.0

    @classmethod
    def from_precisions(cls, centres: np.ndarray, precisions: np.ndarray) -> "Evidence":
        """Energies about `centres` c, (I, 2). A centre may be NaN where its precision is zero."""
        precisions = np.array(precisions, dtype=np.float64)
        centres = np.where(np.einsum("iaa->i", precisions)[:, None] > 0, centres, 0.0)
        return cls(precisions, np.einsum("iab,ib->ia", precisions, centres), np.zeros(len(precisions)))

    @classmethod
    def none(cls, count: int) -> "Evidence":
        return cls(np.zeros((count, 2, 2)), np.zeros((count, 2)), np.zeros(count))

    @classmethod
    def mean(cls, opinions: Sequence["Evidence"]) -> "Evidence":
        """For experts whose errors are shared, so that hearing more of them must not add precision."""
        return sum(opinions[1:], opinions[0]) * (1 / len(opinions))

    def sharpened(self, factor: float) -> "Evidence":
        """The same centres, with their precision scaled."""
        return Evidence(self.precision * factor, self.information * factor, self.support, self.presence)

    def moved(self, linear: np.ndarray, offsets: np.ndarray) -> "Evidence":
        """The same evidence about Lx + t, for `linear` L (2, 2) and `offsets` t, (2,) or (I, 2)."""
        inverse = np.linalg.inv(linear)
        precision = inverse.T @ self.precision @ inverse
        information = self.information @ inverse + (precision @ offsets[..., None])[..., 0]
        return Evidence(precision, information, self.support, self.presence)

    def __add__(self, other: "Evidence") -> "Evidence":
        """Fuse expert sets: Σ A⁽ʳ⁾ and Σ A⁽ʳ⁾c⁽ʳ⁾."""
        return Evidence(
            self.precision + other.precision,
            self.information + other.information,
            self.support + other.support,
            self.presence + other.presence,
        )

    def __mul__(self, weight: float) -> "Evidence":
        return Evidence(
            self.precision * weight, self.information * weight, self.support * weight, self.presence * weight
        )


@dataclass(frozen=True, eq=False)
class Responses:
    """Each landmark's response pᵢ (4): `maps` (I, H, W), whose pixel (0, 0) lies at `origins` (I, 2)."""

    maps: np.ndarray
    origins: np.ndarray
    weight: float = 1.0
    """Scales the precisions, since experts that see overlapping patches are not independent."""

    def __post_init__(self) -> None:
        maps, origins = np.ascontiguousarray(self.maps, np.float32), np.ascontiguousarray(self.origins, np.float64)
        if maps.ndim != 3 or origins.shape != (len(maps), 2):
            raise ValueError("responses need maps (I, H, W) and origins (I, 2)")
        if maps.shape[2] < LANES:
            maps = np.pad(maps, ((0, 0), (0, 0), (0, LANES - maps.shape[2])))
        object.__setattr__(self, "maps", maps)
        object.__setattr__(self, "origins", origins)

    def evidence(self, points: np.ndarray, window: int) -> Evidence:
        """Equation (5), over the part of each map that lies in an L × L window centred on `points`."""
        return Evidence(*_window_moments(self.maps, self.origins, points, window, self.weight))


@compiled
def add_energy(
    precision: np.ndarray,
    information: np.ndarray,
    i: int,
    x: float,
    y: float,
    xx: float,
    xy: float,
    yy: float,
) -> None:
    """Add to landmark i the energy whose centre is (x, y) and whose A⁻¹ is [[xx, xy], [xy, yy]]."""
    determinant = xx * yy - xy * xy
    a, b, d = yy / determinant, -xy / determinant, xx / determinant
    precision[i, 0, 0] += a
    precision[i, 0, 1] += b
    precision[i, 1, 0] += b
    precision[i, 1, 1] += d
    information[i, 0] += a * x + b * y
    information[i, 1] += b * x + d * y


@compiled
def _window_moments(
    maps: np.ndarray, origins: np.ndarray, points: np.ndarray, window: int, weight: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count, height, width = maps.shape
    if len(points) != count:
        raise ValueError("there must be one point for each response map")
    precision, information, support = np.zeros((count, 2, 2)), np.zeros((count, 2)), np.zeros(count)
    sums = np.empty((3, width), np.float32)
    for i in range(count):
        left = int(np.floor(points[i, 0] - origins[i, 0] - (window - 1) / 2 + 0.5))
        top = int(np.floor(points[i, 1] - origins[i, 1] - (window - 1) / 2 + 0.5))
        columns, rows = (max(left, 0), min(left + window, width)), (max(top, 0), min(top + window, height))
        _sum_columns(maps[i], columns, rows, top + window // 2, sums)
        mass = x = y = xx = xy = yy = 0.0
        for column in range(*columns):
            p, py, pyy = sums[0, column], sums[1, column], sums[2, column]
            mass, x, xx = mass + p, x + p * column, xx + p * column * column
            y, xy, yy = y + py, xy + py * column, yy + pyy
        support[i] = np.log(mass + 1e-8)
        if mass > 0:
            x, y = x / mass, y / mass
            xx, xy, yy = (
                xx / mass - x * x + PIXEL_VARIANCE,
                xy / mass - x * y,
                yy / mass - y * y + PIXEL_VARIANCE,
            )
            x, y = x + origins[i, 0], y + origins[i, 1] + top + window // 2
            add_energy(precision, information, i, x, y, xx / weight, xy / weight, yy / weight)
    return precision, information, support


@compiled
def _sum_columns(
    response: np.ndarray, columns: tuple[int, int], rows: tuple[int, int], middle: int, sums: np.ndarray
) -> None:
    """Σp, Σpy and Σpy² down each column, with y counted from the `middle` row, eight columns at a time."""
    width = response.shape[1]
    for column in range(columns[0], columns[1], LANES):
        start = min(column, width - LANES)
        p = py = pyy = repeat(np.float32(0))
        for row in range(*rows):
            values, y = load(response, row * width + start), np.float32(row - middle)
            p = multiply_add(values, repeat(np.float32(1)), p)
            py, pyy = multiply_add(values, repeat(y), py), multiply_add(values, repeat(y * y), pyy)
        save(sums, start, p)
        save(sums, width + start, py)
        save(sums, 2 * width + start, pyy)
