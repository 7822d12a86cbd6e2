"""The result of aligning one object."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bclm.core.ellipses import Ellipses, ellipses
from bclm.core.energies import Evidence
from bclm.core.frames import Box, Region
from bclm.core.posterior import solve
from bclm.core.prior import ShapePrior
from bclm.errors import InputError
from bclm.faces.openings import Openings, openings
from bclm.faces.pose import Camera, HeadPose, head_pose
from bclm.faces.scheme import FACE
from bclm.images.inputs import ImageLike, as_image
from bclm.model.cropping import Crop, Cropping

_PIN_PRECISION = 1e9  # over the mean variance of the fit
_AT_ONCE = 256  # standard errors, since their covariance grows as the square of their number
Propagation = Callable[[np.ndarray], np.ndarray]
"""From the slopes (N, 2I) of N quantities to their covariance (N, N). A few cost far less than the joint covariance."""


class Estimate(NamedTuple):
    value: float
    standard_error: float


@dataclass(frozen=True, eq=False)
class Fit:
    """A Gaussian belief about one object's I landmarks, in the pixels of the upright image.

    points: (I, 2) as (x, y), where (0, 0) is the centre of the top-left pixel.
    covariances: (I, 2, 2) in pixels², scaled so that their Gaussian 90% ellipses hold.
    visibility: (I,), the probability that each landmark is in plain sight.
    confidence: the probability that the object is there and that the fit is good.
    box: the (x, y, width, height) that was given or detected.
    image_size: the (width, height) of its image.
    mirrored: whether the object is the mirror image of the model's usual one, as a left wing is of a right one.
    track_id: its lasting number, if it comes from a `Tracker`.
    pins: the points set by `condition`.
    """

    points: np.ndarray = field(repr=False)
    covariances: np.ndarray = field(repr=False)
    visibility: np.ndarray = field(repr=False)
    confidence: float
    box: Box
    degrees_of_freedom: float = field(repr=False)
    _covariance_of: Propagation = field(repr=False)
    image_size: tuple[int, int] | None = field(default=None, repr=False)
    mirrored: bool = field(default=False, repr=False)
    track_id: int | None = None
    pins: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    _unpinned: "Fit | None" = field(default=None, repr=False)

    @cached_property
    def joint_covariance(self) -> np.ndarray:
        """(2I, 2I) over x₀, y₀, x₁, y₁…; its diagonal blocks are `covariances`."""
        joint = self._covariance_of(np.eye(self.points.size))
        return (joint + joint.T) / 2

    def ellipses(self, level: float = 0.9) -> Ellipses:
        """Ellipses that each hold the true point with probability `level`."""
        if not 0 < level < 1:
            raise InputError(f"the level of an ellipse lies between 0 and 1, such as 0.9, not {level}")
        return ellipses(self.points, self.covariances, level, self.degrees_of_freedom)

    def sample(self, count: int, seed: int | None = None) -> np.ndarray:
        """Whole shapes drawn from the joint belief, (count, I, 2)."""
        return self._as_prior.sample(count, seed)

    def condition(self, pins: Mapping[int, tuple[float, float]]) -> "Fit":
        """A new fit with these landmarks at these (x, y), and the others moved to agree.

        Earlier pins stay, unless the same landmark is pinned again.
        """
        pins = {**self.pins, **{self._index(index): _position(index, point) for index, point in pins.items()}}
        start, pinned = self._unpinned or self, list(pins)
        centres, precisions = np.zeros_like(start.points), np.zeros_like(start.covariances)
        centres[pinned] = np.reshape(list(pins.values()), (-1, 2))
        precisions[pinned] = np.eye(2) * _PIN_PRECISION / np.einsum("iaa->ia", start.covariances).mean()
        posterior = solve(start._as_prior, Evidence.from_precisions(centres, precisions))
        points = posterior.mean.copy()
        points[pinned] = centres[pinned]
        return replace(
            start,
            points=points,
            covariances=posterior.covariances(),
            _covariance_of=posterior.covariance_of,
            pins=pins,
            _unpinned=start,
        )

    def pin_values(self) -> np.ndarray:
        """For each landmark, how much pinning it would take off the sum of all variances, (I,) in pixels²."""
        columns = self.joint_covariance.reshape(-1, len(self.points), 2)
        squares = columns.transpose(1, 2, 0) @ columns.transpose(1, 0, 2)
        return (squares * np.linalg.inv(self.covariances + 1e-9 * np.eye(2))).sum(axis=(1, 2))

    def distance(self, first: int, second: int) -> Estimate:
        """The distance between two landmarks, in pixels."""
        offset = self._offset(first, second)
        length = float(np.hypot(*offset))
        direction = offset / length if length else np.array([1.0, 0.0])
        return self._estimate(length, [first, second], [-direction, direction])

    def angle(self, first: int, vertex: int, second: int) -> Estimate:
        """The angle at `vertex` between two other landmarks, in degrees from 0 to 180."""
        (ax, ay), (bx, by) = self._offset(vertex, first), self._offset(vertex, second)
        if not (ax or ay) or not (bx or by):
            raise InputError(f"landmark {vertex} coincides with {first} or {second}, so they make no angle")
        turn = np.degrees(np.arctan2(ax * by - ay * bx, ax * bx + ay * by))
        by_first = np.degrees([ay, -ax]) / (ax**2 + ay**2)
        by_second = np.degrees([-by, bx]) / (bx**2 + by**2)
        return self._estimate(abs(turn), [first, vertex, second], [by_first, -by_first - by_second, by_second])

    def head_pose(self, camera: Camera | None = None) -> tuple[HeadPose, HeadPose]:
        """A face's pose, and its standard errors."""
        values, slopes = head_pose(self._face_points, self.known_image_size, camera or Camera())
        return HeadPose(*values.tolist()), HeadPose(*self.standard_errors(slopes).tolist())

    def openings(self) -> tuple[Openings, Openings]:
        """How far a face's eyes and mouth are open, and the standard errors of that."""
        values, slopes = openings(self._face_points)
        return Openings(*values.tolist()), Openings(*self.standard_errors(slopes).tolist())

    def standard_errors(self, slopes: np.ndarray) -> np.ndarray:
        """Of N quantities, from their slopes (N, 2I) by x₀, y₀, x₁, y₁…"""
        slopes = np.ascontiguousarray(slopes, np.float64)
        if slopes.shape[1:] != (self.points.size,):
            raise InputError(f"the slopes have shape {slopes.shape}; pass (N, {self.points.size})")
        variances = np.empty(len(slopes))
        for start in range(0, len(slopes), _AT_ONCE):
            variances[start : start + _AT_ONCE] = self._covariance_of(slopes[start : start + _AT_ONCE]).diagonal()
        return np.sqrt(np.maximum(variances, 0))

    def crop(
        self,
        image: ImageLike,
        template: str | np.ndarray = "arcface",
        size: int | tuple[int, int] | None = None,
        *,
        weighted: bool = False,
    ) -> Crop:
        """The object cut from its image, and the transform that does it. `bclm.Cropping` explains the settings."""
        cropping = Cropping(template, size, weighted)
        return cropping.cut(as_image(image), cropping.frame(self))

    def scaled(self, scale: float, shift: np.ndarray, image_size: tuple[int, int]) -> "Fit":
        """The same fit in a copy of its image, where each point p lies at `scale` p + `shift`."""
        (x, y), (width, height) = np.multiply(self.box[:2], scale) + shift, np.multiply(self.box[2:], scale)
        return replace(
            self,
            points=self.points * scale + shift,
            covariances=self.covariances * scale**2,
            box=(float(x), float(y), float(width), float(height)),
            _covariance_of=partial(_widened, self._covariance_of, np.full(len(self.points), scale**2)),
            image_size=image_size,
        )

    def steadied(self, points: np.ndarray, factors: np.ndarray, track_id: int) -> "Fit":
        """With the points that other frames suggest, and each landmark's covariance times its factor."""
        return replace(
            self,
            points=points,
            covariances=self.covariances * factors[:, None, None],
            box=Region.around(points).box,
            _covariance_of=partial(_widened, self._covariance_of, factors),
            track_id=track_id,
        )

    @property
    def known_image_size(self) -> tuple[int, int]:
        if self.image_size is None:
            raise InputError("head pose needs a fit that comes from an image")
        return self.image_size

    @property
    def _face_points(self) -> np.ndarray:
        if len(self.points) != len(FACE.names):
            raise InputError(f"this is for faces of {len(FACE.names)} landmarks, but the fit has {len(self.points)}")
        return self.points

    def _estimate(self, value: float, landmarks: list[int], slopes: list[np.ndarray]) -> Estimate:
        """Propagate the joint covariance through a quantity's slope at each of its landmarks."""
        gradient = np.zeros_like(self.points)
        np.add.at(gradient, landmarks, slopes)
        return Estimate(float(value), float(self.standard_errors(gradient.reshape(1, -1))[0]))

    def _offset(self, start: int, end: int) -> np.ndarray:
        return self.points[self._index(end)] - self.points[self._index(start)]

    def _index(self, index: int) -> int:
        if not isinstance(index, int | np.integer) or not 0 <= index < len(self.points):
            raise InputError(f"there is no landmark {index!r}; they are numbered 0 to {len(self.points) - 1}")
        return int(index)

    @cached_property
    def _as_prior(self) -> ShapePrior:
        return ShapePrior.from_covariance(self.points, self.joint_covariance)


def _widened(covariance_of: Propagation, factors: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    return covariance_of(slopes * np.repeat(np.sqrt(factors), 2))


def _position(index: int, point: tuple[float, float]) -> tuple[float, float]:
    if np.shape(point) != (2,) or not np.isfinite(point).all():
        raise InputError(f"the pin for landmark {index} must be a finite (x, y), not {point!r}")
    return float(point[0]), float(point[1])
