"""The 68-point iBUG scheme, and how the labels of smaller schemes map onto it.

Left and right are the person's own, so the right eye is on the left of an ordinary photo.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from bclm.core.scheme import Scheme
from bclm.faces.openings import openings

REGIONS = {
    "jaw": range(17),
    "right_brow": range(17, 22),
    "left_brow": range(22, 27),
    "nose_bridge": range(27, 31),
    "nose_base": range(31, 36),
    "right_eye": range(36, 42),
    "left_eye": range(42, 48),
    "outer_lip": range(48, 60),
    "inner_lip": range(60, 68),
}
_NAMES = tuple(f"{region}_{index - points.start}" for region, points in REGIONS.items() for index in points)
_MIRROR_PAIRS = (
    *((index, 16 - index) for index in range(8)),
    *((17 + index, 26 - index) for index in range(5)),
    *((31, 35), (32, 34)),
    *((36, 45), (37, 44), (38, 43), (39, 42), (40, 47), (41, 46)),
    *((48, 54), (49, 53), (50, 52), (55, 59), (56, 58), (60, 64), (61, 63), (65, 67)),
)
FACE = Scheme(_NAMES, (36, 45), _MIRROR_PAIRS)
EYES = (REGIONS["right_eye"], REGIONS["left_eye"])

_BIOID = {2: 48, 3: 54, 4: 17, 5: 21, 6: 22, 7: 26, 9: 36, 10: 39, 11: 42, 12: 45, 17: 51, 18: 57}
_PUPILS = {0: tuple(EYES[0]), 1: tuple(EYES[1])}
SMALLER_SCHEMES = {
    20: _PUPILS | {label: (point,) for label, point in _BIOID.items()},
    5: _PUPILS | {2: (30,), 3: (48,), 4: (54,)},
}
"""BioID's and LFW's, by size: for each label that is scored, the points of the 68 whose mean predicts it."""


def predictors(sources: Mapping[int, Sequence[int]]) -> np.ndarray:
    """The (L, 68) weights that give a smaller scheme's points."""
    return np.array([np.isin(range(len(_NAMES)), points) / len(points) for points in sources.values()])


def eye_aspect_ratios(points: np.ndarray) -> np.ndarray:
    """Each eye's mean gap between its lids over its width, (2,): about 0.3 open, and below 0.1 shut."""
    return openings(points)[0][:2]
