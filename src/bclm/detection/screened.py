"""A learned detector with a screen behind it: a tiny network that takes a closer look at each proposal.

The screen costs a tenth of a fit. It turns away most false proposals and corrects the regions of the others,
so the proposer can be generous and work on a smaller image, and a fit seldom has to start again.
"""

import math
from dataclasses import dataclass

import numpy as np

from bclm.core.frames import Framing, Region
from bclm.detection.learned import LearnedDetector, best_first
from bclm.experts.network import Network
from bclm.images.pyramid import Pyramid

FRAMING = Framing(32, 32, 1.35)
ZOOM = 0.75
"""The proposer sees objects this much smaller than one without a screen does."""
OUTPUTS = 6
"""For each crop: the log-odds; the centre (2) and the log width and height, in the proposal's sizes; the turn."""
_LEEWAY = 0.8  # of `min_size`; an object's size is only estimated
_SECOND_CHANCE = 0.7  # log-odds. The coarse head misses one clear face in a hundred, which the fine one sees.
_BATCH = 64


@dataclass(frozen=True, eq=False)
class ScreenedDetector:
    """`threshold` is the screen's, in log-odds."""

    proposer: LearnedDetector
    network: Network
    threshold: float

    @property
    def min_confidence(self) -> float:
        return self.proposer.min_confidence

    def detect(self, image: np.ndarray, min_size: float) -> list[Region]:
        return [region for _, region in self.scored(Pyramid(image), min_size)]

    def scored(self, pyramid: Pyramid, min_size: float) -> list[tuple[float, Region]]:
        """The proposals that pass, corrected and with the screen's log-odds, the best first."""
        proposals = [region for _, region in self.proposer.scored(pyramid, min_size / ZOOM, _SECOND_CHANCE)]
        passed = []
        for start in range(0, len(proposals), _BATCH):
            batch = proposals[start : start + _BATCH]
            (outputs,) = self.network(np.array([pyramid.cut(region, FRAMING) for region in batch]))
            for region, (score, *change) in zip(batch, outputs.tolist(), strict=True):
                if score > self.threshold and (region := corrected(region, *change)).size >= _LEEWAY * min_size:
                    passed.append((score, *region[:5]))
        return best_first(np.reshape(passed, (-1, 6)))


def corrected(region: Region, x: float, y: float, log_width: float, log_height: float, turn: float) -> Region:
    return region.placed(Region(x, y, math.exp(log_width), math.exp(log_height), turn), region.size)


def correction(found: Region) -> tuple[float, ...]:
    """What the screen should say of a crop in whose pixels the object lies at `found`."""
    unit, centre = FRAMING.width / FRAMING.margin, (FRAMING.width - 1) / 2
    x, y, width, height = (side / unit for side in (found.x - centre, found.y - centre, found.width, found.height))
    return x, y, math.log(width), math.log(height), found.angle
