"""Crops in which the object is absent."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from bclm.core.frames import Framing, Region
from bclm.images.crops import cut
from bclm.training.dataset import Sample

_MAX_HARD = 3000
Place = tuple[np.ndarray, Region]


def random_place(backgrounds: Sequence[np.ndarray], random: Generator, smallest: float = 0.135) -> Place:
    """A square of a background, from the share `smallest` of its shorter side up to all of it."""
    image = backgrounds[int(random.integers(len(backgrounds)))]
    size = min(image.shape) * smallest ** random.random()
    x, y = size / 3 + random.random(2) * (np.array(image.shape[::-1]) - size / 1.5)
    return image, Region(x, y, size, size, random.normal(0, 0.4))


@dataclass(eq=False)
class Negatives:
    """Draws places from backgrounds and from small parts of objects, and returns to those that fooled the network."""

    backgrounds: Sequence[np.ndarray]
    samples: Sequence[Sample]
    smallest: float = 0.135
    _hard: list[Place] = field(default_factory=list)

    def draw(self, random: Generator) -> Place:
        if random.random() < min(0.5, len(self._hard) / 200):
            image, region = self._hard[int(random.integers(len(self._hard)))]
            x, y, zoom, turn = random.normal(0, 0.06, 4)
            size = region.size * np.exp(zoom)
            return image, Region(region.x + x * size, region.y + y * size, size, size, region.angle + turn)
        if random.random() < 0.8:
            return random_place(self.backgrounds, random, self.smallest)
        sample = self.samples[int(random.integers(len(self.samples)))]
        whole = Region.around(sample.points)
        x, y = random.uniform(-0.7, 0.7, 2) * whole.size
        size = whole.size * random.uniform(0.15, 0.4)
        return sample.image, Region(whole.x + x, whole.y + y, size, size, random.normal(0, 0.4))

    def remember(self, place: Place) -> None:
        self._hard.append(place)
        del self._hard[:-_MAX_HARD]


def painted_out(sample: Sample) -> np.ndarray:
    """A background made from a sample, for users who have no others: its image, with the object painted over."""
    image = sample.image.copy()
    hull = cv2.convexHull(sample.points.round().astype(np.int32))
    return cv2.fillConvexPoly(image, hull, (float(image.mean()),))


def crop_of(place: Place, framing: Framing) -> np.ndarray:
    return cut(place[0], framing.frame(place[1]))
