"""An object as the page shows it, and how it answers to pins."""

import secrets
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from bclm.core.frames import Region
from bclm.formats.record import Record
from bclm.model.fit import Fit
from bclm.model.model import Model

Point = list[float] | None
_LOST = 0.15  # of the object's size: pins this far from their fitted points say that the whole fit is wrong


@dataclass(frozen=True)
class Shape:
    """Its fields are stored as JSON, so renaming one changes the format.

    points: None where a landmark has no place yet.
    pinned: the landmarks that a person placed. missing: those that they marked as not there.
    start: the points from which the experts look, so that the result depends on the pins and not on their order.
    ellipses: each landmark's semi-axes and angle. suggestion: the landmark whose pin would help most.
    source: which of the image's records in the opened file it is, if any.
    """

    points: list[Point]
    pinned: list[int] = field(default_factory=list)
    missing: list[int] = field(default_factory=list)
    start: list[list[float]] | None = None
    mirrored: bool = False
    ellipses: list[list[float]] | None = None
    suggestion: int | None = None
    confidence: float | None = None
    source: int | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(4))

    @classmethod
    def of_fit(cls, fit: Fit, source: int | None = None) -> "Shape":
        return cls([], start=fit.points.round(3).tolist(), mirrored=fit.mirrored, source=source).showing(fit)

    @classmethod
    def of_record(cls, record: Record, source: int) -> "Shape":
        """A person's labels are all pins, so that moving one moves no other."""
        points = [
            point if there else None for point, there in zip(record.points.tolist(), record.labelled, strict=True)
        ]
        shape = cls(points, source=source, id=f"record-{source}")
        return shape if record.accepted is False or not record.labelled.any() else shape.settled()

    @property
    def array(self) -> np.ndarray:
        """(I, 2), with NaN where a point is missing or has no place."""
        points = np.array([point or (np.nan, np.nan) for point in self.points], float).reshape(-1, 2)
        points[self.missing] = np.nan
        return points

    @property
    def doubt(self) -> float:
        if self.confidence is None or not self.ellipses:
            return 1.0
        return 1 - self.confidence + float(np.mean(self.ellipses, axis=0)[0]) / max(Region.around(self.array).size, 1)

    def as_json(self) -> dict[str, Any]:
        return dict(vars(self))

    def settled(self) -> "Shape":
        """As a person has accepted it."""
        there = ~np.isnan(self.array[:, 0])
        pinned, missing = np.flatnonzero(there).tolist(), np.flatnonzero(~there).tolist()
        return replace(self, pinned=pinned, missing=missing, ellipses=None, suggestion=None, confidence=None)

    def marked(self, landmark: int, *, pinned: bool, missing: bool = False, point: Point = None) -> "Shape":
        """One past the last landmark adds a landmark."""
        points = [*self.points, None][: max(len(self.points), landmark + 1)]
        points[landmark] = point or points[landmark]
        return replace(
            self,
            points=points,
            pinned=sorted({*self.pinned, landmark} if pinned else {*self.pinned} - {landmark}),
            missing=sorted({*self.missing, landmark} if missing else {*self.missing} - {landmark}),
        )

    def showing(self, fit: Fit) -> "Shape":
        _, axes, angles = fit.ellipses(0.9)
        free = [index for index in range(len(axes)) if index not in self.pinned and index not in self.missing]
        return replace(
            self,
            points=[
                self.points[i] if i in self.pinned else point for i, point in enumerate(fit.points.round(3).tolist())
            ],
            ellipses=np.c_[axes, angles].round(3).tolist(),
            suggestion=max(free, key=fit.pin_values().__getitem__, default=None),
            confidence=round(fit.confidence, 3),
        )


class Refitter:
    """For one model and one grey image."""

    def __init__(self, model: Model, image: np.ndarray) -> None:
        self._model, self._image = model, image
        self._first_fit = lru_cache(8)(self._fit_from)

    def __call__(self, shape: Shape) -> Shape:
        """The shape with its free points moved to agree with its pins."""
        pins = {index: (point[0], point[1]) for index in shape.pinned if (point := shape.points[index])}
        fits = [self._first_fit(np.array(shape.start).tobytes(), shape.mirrored)] if shape.start else []
        known = shape.array if not fits else np.array([pins.get(i, (np.nan, np.nan)) for i in range(len(shape.points))])
        if (not fits or (len(pins) > 2 and _misfit(fits[0], pins) > _LOST)) and np.nan_to_num(_extent(known)) >= 2:
            guess = self._model.complete(known)
            fits.append(self._first_fit(guess.points.tobytes(), guess.mirrored))
        if not fits:
            return shape
        best = min(fits, key=lambda fit: _misfit(fit, pins))
        return shape.showing(self._model.refit(self._image, best.condition(pins)) if pins else best)

    def _fit_from(self, points: bytes, mirrored: bool) -> Fit:
        region = self._model.region_for(np.frombuffer(points).reshape(-1, 2).copy(), mirrored)
        return self._model.fit_region(self._image, region)


def _extent(points: np.ndarray) -> float:
    return Region.around(points).size


def _misfit(fit: Fit, pins: dict[int, tuple[float, float]]) -> float:
    distances = [np.hypot(*(fit.points[index] - point)) for index, point in pins.items()]
    return float(np.median(distances or [0])) / max(_extent(fit.points), 1)
