"""The sizes and settings of learned stages: fixed for faces, and taken from the data for other objects."""

from dataclasses import dataclass, replace

import numpy as np

from bclm.core.frames import Framing
from bclm.detection.screened import ZOOM
from bclm.faces.scheme import FACE
from bclm.training.data.dataset import Dataset
from bclm.training.data.views import ANY_BOX, FROM_FIT, Jitter

_AREA = 20_000  # pixels in the frame of a user's object
_CELL = 32  # A frame's sides are multiples of the network's coarsest cell.
_MARGIN = 1.25


@dataclass(frozen=True)
class Architecture:
    """Channels and residual layers at 1/4, 1/8, 1/16 and 1/32 of the crop's resolution.

    `merges` are the residual layers on the way back up, at 1/8 and 1/16.
    """

    widths: tuple[int, int, int, int]
    depths: tuple[int, int, int, int] = (1, 1, 2, 1)
    merges: tuple[int, int] = (1, 0)


@dataclass(frozen=True)
class StageDesign:
    """`negatives` is the number of crops without the object that join each batch."""

    framing: Framing
    architecture: Architecture
    jitter: Jitter
    negatives: int
    batch: int = 40
    bend_share: float = 0.5
    wrong_pose_share: float = 0.0
    upturned_share: float = 0.0
    in_8_bits: bool = False


@dataclass(frozen=True)
class DetectorDesign:
    """`zoom` scales the sizes of the objects that it learns. `threshold` is in log-odds."""

    fine_width: int
    zoom: float
    threshold: float
    upturned_share: float
    in_8_bits: bool


ALONE = DetectorDesign(24, zoom=1, threshold=-2.5, upturned_share=0, in_8_bits=False)
PROPOSER = DetectorDesign(32, zoom=ZOOM, threshold=-3.2, upturned_share=0.35, in_8_bits=True)
"""For a face detector that has a screen behind it."""
# For the same time, a thin network on a fine crop beats a wide or a deep one on a coarse crop.
FIRST = StageDesign(
    Framing(128, 128, 1.16),
    Architecture((16, 32, 48, 80), (0, 1, 2, 1), (1, 1)),
    ANY_BOX,
    negatives=3,
    upturned_share=0.3,
    in_8_bits=True,
)
SECOND = StageDesign(
    Framing(128, 128, 1.15), Architecture((16, 48, 80, 112)), FROM_FIT, negatives=0, bend_share=0.9, in_8_bits=True
)


def first_design(dataset: Dataset) -> StageDesign:
    """A frame of the object's aspect, and not much finer than its images. Few objects are bent into more."""
    if dataset.scheme == FACE:
        return FIRST
    sides = np.maximum(dataset.usual_size, 0.3 * dataset.usual_size.max())
    sides *= min(np.sqrt(_AREA / sides.prod()), 1.2 * _MARGIN)
    width, height = (_CELL * np.rint(sides / _CELL).clip(2).astype(int)).tolist()
    jitter = replace(ANY_BOX, shift=0.03, angle=0.1, raised_share=0.0)
    architecture = Architecture((16, 32, 64, 96))
    return StageDesign(Framing(width, height, _MARGIN), architecture, jitter, 3, 16, 0.9, wrong_pose_share=0.6)
