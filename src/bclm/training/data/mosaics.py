"""Training images for the detector: mosaics of objects and of backgrounds, at all scales.

Backgrounds are cut and pasted just as objects are, so that a seam says nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bclm.core.frames import Frame, Framing, Region
from bclm.detection.learned import PADDING, SIZES
from bclm.images.crops import cut
from bclm.training.data import damage
from bclm.training.data.dataset import Dataset
from bclm.training.data.negatives import Negatives
from bclm.training.data.store import Pixels

SIDE = 128


class Mosaic(NamedTuple):
    """`tiles` hold each background tile: its place in the mosaic, its source image, and its place there.

    `bystanders` are objects that a tile happens to show, at any size and angle, and those that are cut off.
    """

    pixels: np.ndarray
    objects: list[Region]
    bystanders: list[Region]
    tiles: list[tuple[Region, Pixels, Region]]


@dataclass(frozen=True, eq=False)
class Mosaics:
    dataset: Dataset
    backgrounds: Sequence[Pixels]
    negatives: Negatives
    zoom: float

    def draw(self, random: Generator) -> Mosaic:
        mosaic = Mosaic(np.empty((SIDE, SIDE), np.uint8), [], [], [])
        self._fill(mosaic, 0, 0, SIDE, SIDE, random)
        if random.random() >= 0.25:
            return mosaic
        right, bottom = SIDE - random.integers(1, 16, 2)  # the edges of a photo
        mosaic.pixels[bottom:] = mosaic.pixels[:, right:] = PADDING
        cut_off = [each for each in mosaic.objects if min(right - each.x, bottom - each.y) < 0.15 * each.size]
        return mosaic._replace(bystanders=mosaic.bystanders + cut_off)

    def _fill(self, mosaic: Mosaic, left: int, top: int, width: int, height: int, random: Generator) -> None:
        longer = max(width, height)
        if longer > 52 * self.zoom and random.random() < (0.93 if longer > 100 * self.zoom else 0.38):
            part = round(longer * random.uniform(0.38, 0.62))
            if width >= height:
                self._fill(mosaic, left, top, part, height, random)
                self._fill(mosaic, left + part, top, width - part, height, random)
            else:
                self._fill(mosaic, left, top, width, part, random)
                self._fill(mosaic, left, top + part, width, height - part, random)
            return
        tile = Region(left + (width - 1) / 2, top + (height - 1) / 2, width, height)
        paste = self._object if random.random() < 0.55 else self._background
        pixels = damage.degrade(damage.relight(paste(mosaic, tile, random), random), random, 0.5 / self.zoom)
        mosaic.pixels[top : top + height, left : left + width] = pixels

    def _object(self, mosaic: Mosaic, tile: Region, random: Generator) -> np.ndarray:
        index = int(np.searchsorted(self._cumulative_weights, random.random()))
        sample, region = self.dataset.samples[index], self.dataset.regions[index]
        room, (least, most) = min(tile.width, tile.height), np.multiply(SIZES, self.zoom)
        size = np.clip(room * np.exp(random.uniform(-0.9, 0.08)), 0.85 * least, 2.3 * most)
        if room < 3.3 * least and random.random() < 0.35:  # The smallest are the hardest to find.
            size = least * random.uniform(0.9, 1.35)
        angle = random.normal(0, 0.2) if random.random() < 0.7 else random.uniform(-1.05, 1.05)
        x, y = random.uniform(-0.5, 0.5, 2) * (np.maximum(np.array(tile[2:4]) - size, 0) + 0.3 * size)
        scale, turn = region.size / size, region.angle - angle
        source = region._replace(angle=turn).placed(Region(-x, -y, tile.width, tile.height), scale)
        pixels = _cut_tile(sample.pixels, tile, source)
        for points in sample.neighbours:
            other = Region.around(_tile_frame(tile, source).from_image(points) + tile.box[:2] + 0.5)
            if abs(other.x - tile.x) < tile.width / 2 and abs(other.y - tile.y) < tile.height / 2:
                mosaic.bystanders.append(other)
        if random.random() < 0.2:
            covered, mask = damage.cover(pixels, self.backgrounds, random)
            left, top = (
                int(max(tile.width / 2 + x - size / 2, 0)),
                int(max(tile.height / 2 + y - size / 2, 0)),
            )
            if mask[top : top + int(size), left : left + int(size)].mean() < 0.45 * 255:
                pixels = covered
        mosaic.objects.append(Region(tile.x + x, tile.y + y, region.width / scale, region.height / scale, angle))
        return pixels

    def _background(self, mosaic: Mosaic, tile: Region, random: Generator) -> np.ndarray:
        image, region = self.negatives.draw(random)
        scale = region.size / min(tile.width, tile.height)
        region = region._replace(width=scale * tile.width, height=scale * tile.height)
        mosaic.tiles.append((tile, image, region))
        return _cut_tile(image, tile, region)

    @cached_property
    def _cumulative_weights(self) -> np.ndarray:
        return self.dataset.sampling_weights().cumsum()[:-1]


def _cut_tile(image: Pixels, tile: Region, region: Region) -> np.ndarray:
    return cut(np.asarray(image), _tile_frame(tile, region))


def _tile_frame(tile: Region, region: Region) -> Frame:
    return Framing(int(tile.width), int(tile.height), 1).frame(region)
