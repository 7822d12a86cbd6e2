"""Random inputs, and a small labelled data set of a made-up object."""

from dataclasses import replace

import cv2
import numpy as np

from bclm.core.prior import ShapePrior

KITE = np.array([[-30.0, 0], [-8, -20], [32, -4], [-4, 22], [4, 2]])


def random_blocks(random, count):
    roots = random.normal(size=(count, 2, 2))
    return roots @ roots.swapaxes(1, 2) + 0.05 * np.eye(2)


def random_prior(random, count, modes, residual=True):
    blocks = random_blocks(random, count) * residual
    return ShapePrior(random.uniform(20, 80, (count, 2)), random.normal(size=(modes, 2 * count)), blocks)


def kite(random, zoom=1, spread=20):
    """A grey image of a kite with a spot, and its five landmarks."""
    points = (
        KITE * random.uniform(0.9, 1.3) + random.normal(0, 2, KITE.shape) + random.uniform(80 - spread, 80 + spread, 2)
    )
    image = cv2.resize(random.integers(20, 110, (8, 8), np.uint8), (160 * zoom, 160 * zoom))
    points = points * zoom
    fixed = np.rint(points * 16).astype(np.int32)
    cv2.fillConvexPoly(image, fixed[:4], 210, cv2.LINE_AA, 4)
    cv2.circle(image, fixed[4].tolist(), 4 * 16 * zoom, 30, -1, cv2.LINE_AA, 4)
    return image, points


def write_pts(path, points):
    rows = "\n".join(f"{x + 1} {y + 1}" for x, y in points)
    path.write_text(f"version: 1\nn_points: {len(points)}\n{{\n{rows}\n}}\n")


def write_kites(folder, count, zoom=1, spread=20):
    random = np.random.default_rng(0)
    for index in range(count):
        image, points = kite(random, zoom, spread)
        cv2.imwrite(str(folder / f"kite{index}.png"), image)
        write_pts(folder / f"kite{index}.pts", points)
    return folder


def with_swaps(records, count, random):
    """The records with a landmark and its nearest neighbour swapped in some; and those, as (origin, pair)."""
    records, swaps = list(records), set()
    for index in random.choice(len(records), count, replace=False):
        points, first = records[index].points.copy(), int(random.integers(len(records[index].points)))
        second = int(np.linalg.norm(points - points[first], axis=1).argsort()[1])
        points[[first, second]] = points[[second, first]]
        records[index] = replace(records[index], points=points)
        swaps.add((records[index].origin, (min(first, second), max(first, second))))
    return records, swaps
