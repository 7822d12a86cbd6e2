"""Harder photos made from labelled ones."""

import cv2
import numpy as np

from bclm.core.frames import Framing, Region
from bclm.images.crops import cut, to_grey
from bclm.training.data.trials import shrink
from benchmarks.data import Face


def reframed(face, framing, angle=0.0):
    frame = framing.frame(Region.around(face.points)._replace(angle=angle))
    return Face(cut(face.image, frame), frame.from_image(face.points))


def rolled(face, degrees):
    return reframed(face, Framing(300, 300, 2.5), np.radians(degrees))


def shrunk(face, size):
    scale = size / max(face.box[2:])
    return Face(shrink(face.image, scale), (face.points + 0.5) * scale - 0.5)


def mosaic(some, size=40, columns=10):
    """One image of these faces, each `size` pixels across; and each face's labels in it."""
    side = 2 * size
    image, shapes = np.zeros((-(-len(some) // columns) * side, columns * side), np.uint8), []
    for index, face in enumerate(some):
        tile, (top, left) = reframed(face, Framing(side, side, 2)), np.multiply(divmod(index, columns), side)
        image[top : top + side, left : left + side] = tile.image
        shapes.append(tile.points + np.array([left, top]))
    return [Face(image, points) for points in shapes]


def covered(face, random):
    """A third of the face under stripes, checks or noise, which training never shows; and the points under it."""
    image, (x, y, width, height) = to_grey(face.image).copy(), face.box
    start, size = np.array([x, y]), np.array([width, height])
    axis = random.integers(2)
    start[axis] += random.integers(3) * size[axis] / 3
    size[axis] /= 3
    (left, top), (right, bottom) = start.clip(0).astype(int), (start + size + 1).astype(int)
    part = image[top:bottom, left:right]
    cells = random.integers(6, 20)
    rows, columns = np.indices((cells, cells))
    pattern = [(rows + columns) // 2 % 2, (rows + columns) % 2, random.random(rows.shape)][random.integers(3)]
    dark, light = random.uniform(0, 100), random.uniform(155, 255)
    side = max(part.shape)
    texture = cv2.resize(dark + (light - dark) * pattern, (side, side), interpolation=cv2.INTER_NEAREST)
    part[:] = texture[: part.shape[0], : part.shape[1]]
    return Face(image, face.points), ((face.points >= start) & (face.points <= start + size)).all(axis=1)
