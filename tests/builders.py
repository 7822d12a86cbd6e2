"""Random inputs, and a small labelled data set of a made-up object."""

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


def kite(random):
    """A grey image of a kite with a spot, and its five landmarks."""
    points = KITE * random.uniform(0.9, 1.3) + random.normal(0, 2, KITE.shape) + random.uniform(60, 100, 2)
    image = cv2.resize(random.integers(20, 110, (8, 8), np.uint8), (160, 160))
    fixed = np.rint(points * 16).astype(np.int32)
    cv2.fillConvexPoly(image, fixed[:4], 210, cv2.LINE_AA, 4)
    cv2.circle(image, fixed[4].tolist(), 4 * 16, 30, -1, cv2.LINE_AA, 4)
    return image, points


def write_pts(path, points):
    rows = "\n".join(f"{x + 1} {y + 1}" for x, y in points)
    path.write_text(f"version: 1\nn_points: {len(points)}\n{{\n{rows}\n}}\n")


def write_kites(folder, count):
    random = np.random.default_rng(0)
    for index in range(count):
        image, points = kite(random)
        cv2.imwrite(str(folder / f"kite{index}.png"), image)
        write_pts(folder / f"kite{index}.pts", points)
    return folder
