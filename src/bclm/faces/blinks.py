"""Blinks, from the opening of each tracked face's eyes as its frames come."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bclm.faces.measures import LEFT_EYE, RIGHT_EYE
from bclm.formats.rows import Layout

_CLOSING, _OPEN_AGAIN = 0.65, 0.8  # of the usual opening
_LONGEST = 1.0  # seconds; eyes that stay narrow for longer are looking down, squinting or shut
_RISE, _FALL = 0.3, 1.5  # seconds in which the usual opening follows the eyes


class Blink(NamedTuple):
    """From the first frame in which the eyes are closing to the first in which they are open again.

    depth: 1 less the least opening over the usual one.
    """

    face_id: int
    start_frame: int
    end_frame: int
    start_time: float
    duration: float
    depth: float


BLINK_LAYOUT = Layout((), dict(zip(Blink._fields, ["%d"] * 3 + ["%.3f"] * 3, strict=True)))


@dataclass
class _Eyes:
    usual: float
    time: float
    start: tuple[int, float] | None = None
    least: float = math.inf


class Blinks:
    def __init__(self) -> None:
        self._faces: dict[int, _Eyes] = {}

    def update(self, face: int, frame: int, time: float, measured: Sequence[float] | np.ndarray) -> Blink | None:
        """The blink that ends in this frame, if any. `measured` are the face's `measures.COLUMNS`."""
        opening = (measured[RIGHT_EYE] + measured[LEFT_EYE]) / 2
        if face not in self._faces or time - self._faces[face].time > _LONGEST:
            self._faces = {key: eyes for key, eyes in self._faces.items() if time - eyes.time <= _LONGEST}
            self._faces[face] = _Eyes(opening, time)
        eyes = self._faces[face]
        step, eyes.time = time - eyes.time, time
        if eyes.start is None and opening >= _CLOSING * eyes.usual:
            eyes.usual -= (opening - eyes.usual) * math.expm1(-step / (_RISE if opening > eyes.usual else _FALL))
            return None
        eyes.start, eyes.least = eyes.start or (frame, time), min(eyes.least, opening)
        first, began = eyes.start
        if time - began > _LONGEST:
            self._faces[face] = _Eyes(opening, time)
        elif opening > _OPEN_AGAIN * eyes.usual:
            self._faces[face] = _Eyes(eyes.usual, time)
            return Blink(face, first, frame, began, time - began, 1 - eyes.least / eyes.usual)
        return None
