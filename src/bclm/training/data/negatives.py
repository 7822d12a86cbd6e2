"""Crops in which the object is absent, or is the wrong way round."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from bclm.core.frames import Framing, Region
from bclm.images.crops import cut
from bclm.training.data.dataset import Dataset
from bclm.training.data.store import Pixels

_MAX_HARD = 3000
Place = tuple[Pixels, Region]


def random_place(backgrounds: Sequence[Pixels], random: Generator, smallest: float = 0.135) -> Place:
    """A square of a background, from the share `smallest` of its shorter side up to all of it."""
    image = backgrounds[int(random.integers(len(backgrounds)))]
    size = min(image.shape) * smallest ** random.random()
    x, y = size / 3 + random.random(2) * (np.array(image.shape[::-1]) - size / 1.5)
    return image, Region(x, y, size, size, random.normal(0, 0.4))


def wrong_pose(dataset: Dataset, random: Generator) -> Place:
    """An object turned by a quarter or a half, or mirrored. Half turns and mirrors are the ones that tempt."""
    index = int(random.integers(len(dataset.samples)))
    mirrored = not dataset.scheme.mirror_pairs and random.random() < 0.6
    turns = random.choice([0, 0, 2, 2, 1, 3] if mirrored else [2, 2, 2, 1, 3])
    sample, angle = dataset.samples[index], dataset.regions[index].angle + turns * np.pi / 2 + random.normal(0, 0.12)
    return sample.pixels, _nudged(Region.around(sample.points, angle)._replace(mirrored=mirrored), random)


@dataclass(eq=False)
class Negatives:
    """Draws places from backgrounds and from small parts of objects, and returns to those that fooled the network.

    `upturned_share` of the backgrounds are training photos upside down. They show hands, hair and clothes,
    and even the faces that nobody labelled are no longer upright.
    """

    backgrounds: Sequence[Pixels]
    dataset: Dataset
    smallest: float = 0.135
    wrong_pose_share: float = 0.0
    upturned_share: float = 0.0
    _hard: list[Place] = field(default_factory=list)

    def draw(self, random: Generator) -> Place:
        if random.random() < min(0.5, len(self._hard) / 200):
            image, region = self._hard[int(random.integers(len(self._hard)))]
            return image, _nudged(region, random)
        if random.random() < self.wrong_pose_share:
            return wrong_pose(self.dataset, random)
        if random.random() < 0.8:
            return self.scene(random, self.smallest)
        sample = self.dataset.samples[int(random.integers(len(self.dataset.samples)))]
        whole = Region.around(sample.points)
        x, y = random.uniform(-0.7, 0.7, 2) * whole.size
        size = whole.size * random.uniform(0.15, 0.4)
        return sample.pixels, Region(whole.x + x, whole.y + y, size, size, random.normal(0, 0.4))

    def scene(self, random: Generator, smallest: float) -> Place:
        """As `random_place`, in a background or an upturned photo."""
        if random.random() >= self.upturned_share:
            return random_place(self.backgrounds, random, smallest)
        sample = self.dataset.samples[int(random.integers(len(self.dataset.samples)))]
        image, region = random_place([sample.pixels], random, smallest)
        return image, region._replace(angle=region.angle + np.pi)

    def remember_tempting(self, places: Sequence[Place], log_odds: Sequence[float]) -> None:
        for place, score in zip(places, log_odds, strict=True):
            if score > -2:
                self.remember(place)

    def remember(self, place: Place) -> None:
        self._hard.append(place)
        del self._hard[:-_MAX_HARD]


def crop_of(place: Place, framing: Framing) -> np.ndarray:
    return cut(np.asarray(place[0]), framing.frame(place[1]))


def _nudged(region: Region, random: Generator) -> Region:
    x, y, zoom, turn = random.normal(0, 0.06, 4)
    width, height = region.width * np.exp(zoom), region.height * np.exp(zoom)
    return Region(region.x + x * width, region.y + y * height, width, height, region.angle + turn, region.mirrored)
