"""Learning how a user's objects lie in their images."""

import numpy as np

from bclm.core.frames import Region, moved
from bclm.core.shapes import similarity
from bclm.detection.habits import Habits, orientation
from bclm.training.data.dataset import Dataset


def learn_habits(dataset: Dataset, unusual: float) -> Habits:
    """`unusual` is the weight of the orientations that no training object had."""
    orientations, regions = np.full((2, 4), unusual), []
    if dataset.scheme.mirror_pairs:
        orientations[1] = 0  # A mirror image is then an object like any other.
    for sample in dataset.samples:
        record = sample.record
        candidates = [sample.points, sample.points * (-1, 1)]  # The sample may have been mirrored to match the others.
        placed = [moved(points, similarity(points, record.points)) for points in candidates]
        mirrored = bool(
            np.nansum((placed[1] - record.points) ** 2) + 1e-6 < np.nansum((placed[0] - record.points) ** 2)
        )
        region = Region.of_shape(placed[mirrored], dataset.upright, mirrored)
        orientations[orientation(region)] = 1
        width, height = record.known_size() or (1, 1)
        longer = max(width, height)
        regions.append(
            (region.x / width, region.y / height, region.width / longer, region.height / longer, *region[4:])
        )
    table = np.array(regions)
    smallest = 0.5 * float(np.quantile(table[:, 2:4].max(axis=1), 0.05))
    if any(len(sample.neighbours) for sample in dataset.samples):
        return Habits(orientations, smallest, None)
    usual = table[table[:, 5] == (table[:, 5].mean() > 0.5)]
    x, y, across, down = np.median(usual[:, :4], axis=0).tolist()
    angle = float(np.angle(np.exp(1j * usual[:, 4]).sum()))
    return Habits(orientations, smallest, (x, y, across, down, angle, bool(usual[0, 5])))
