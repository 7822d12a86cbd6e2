"""Random patches around single landmarks, as the close-up experts will meet them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bclm.core.frames import Framing
from bclm.experts.close_up import patch_frame
from bclm.images.crops import cut
from bclm.training.data import damage
from bclm.training.data.dataset import Dataset
from bclm.training.data.store import Pixels

_FARTHEST = 17  # patch pixels from the centre, which the experts' window must reach


class Patch(NamedTuple):
    pixels: np.ndarray
    point: np.ndarray
    visible: bool
    landmark: int


@dataclass(frozen=True, eq=False)
class Patches:
    dataset: Dataset
    framing: Framing
    textures: Sequence[Pixels]

    def draw(self, count: int, random: Generator) -> Iterator[Patch]:
        """Patches of one random object."""
        index = int(random.integers(len(self.dataset.samples)))
        sample, region = self.dataset.samples[index], self.dataset.regions[index]
        image, axes = sample.image, self.framing.frame(region).matrix[:, :2]
        for landmark in random.choice(np.flatnonzero(sample.labelled), count).tolist():
            zoom, turn, stretch, shear = random.normal(0, (0.08, 0.1, 0.05, 0.05))
            linear = axes @ np.array([[1 + zoom + stretch, shear - turn], [shear + turn, 1 + zoom - stretch]])
            miss = random.normal(0, random.choice([3, 7]), 2).clip(-_FARTHEST, _FARTHEST)
            frame = patch_frame(linear, sample.points[landmark] + linear @ miss)
            pixels, point, visible = cut(image, frame), frame.from_image(sample.points[landmark, None]), True
            if random.random() < 0.4:
                pixels, point = damage.bend(pixels, point, random)
            if random.random() < 0.12:
                pixels, mask = damage.cover(pixels, self.textures, random)
                visible = bool(damage.uncovered(mask, point)[0])
            pixels = damage.relight(pixels, random)
            if random.random() < 0.6:
                pixels = damage.degrade(pixels, random, lowest_resolution=0.35)
            yield Patch(pixels, point, visible, landmark)
