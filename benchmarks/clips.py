"""Clips with known landmarks, made by moving labelled photos. Each has sensor noise and H.264 compression."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from bclm.core.frames import Frame, Region
from bclm.core.shapes import turn_by
from bclm.images.crops import cut
from bclm.video.movie import movie_writer
from bclm.video.sources import Video

RATE, WIDTH, HEIGHT, FACE_SIZE = 30, 480, 320, 120


def placed(face, x, y, angle=0.0, size=FACE_SIZE):
    """The photo as a frame with its face at (x, y), and the labels there."""
    region = Region.around(face.points)
    linear = turn_by(-angle)[:, :2] * region.size / size
    frame = Frame(np.c_[linear, region[:2] - linear @ (x, y)], WIDTH, HEIGHT)
    return cut(face.image, frame), frame.from_image(face.points)


def alone(face, *pose):
    """The same, with all but the head left grey."""
    return pasted(np.full((HEIGHT, WIDTH), 110, np.uint8), face, *pose)


def pasted(scene, face, *pose):
    image, points = placed(face, *pose)
    region, mask = Region.around(points), np.zeros_like(scene)
    cv2.ellipse(mask, ((region.x, region.y - 0.12 * region.size), (1.25 * region.size, 1.6 * region.size), 0), 255, -1)
    return np.where(mask > 0, image, scene), points


def filmed(frames, random, noise=6):
    with tempfile.TemporaryDirectory() as folder:
        with movie_writer(path := Path(folder) / "clip.mp4", quality=18) as add:
            for index, frame in enumerate(frames):
                noisy = cv2.add(frame, random.standard_normal(frame.shape, np.float32) * noise, dtype=cv2.CV_8U)
                add(cv2.cvtColor(noisy, cv2.COLOR_GRAY2RGB), index / RATE)
        return [frame.grey for frame in Video(path).frames()]


def still(face, random, count=90):
    image, points = placed(face, WIDTH / 2, HEIGHT / 2)
    return filmed([image] * count, random), [points] * count


def shaking(face, random, count=60, speed=1.0):
    """At full speed, up to a quarter of the face's size and 5° from one frame to the next."""
    x, y, angle, zoom = np.sin(np.outer((9, 7, 8, 5), np.arange(count) * speed / RATE) + random.uniform(0, 6, (4, 1)))
    poses = zip(WIDTH / 2 + 100 * x, HEIGHT / 2 + 50 * y, 0.3 * angle, FACE_SIZE * (1 + 0.2 * zoom), strict=True)
    frames, labels = zip(*(placed(face, *pose) for pose in poses), strict=True)
    return filmed(frames, random), labels


def crossing(behind, front, random, count=60):
    frames, labels = [], []
    for x in np.linspace(90, WIDTH - 90, count):
        scene, first = alone(behind, x, HEIGHT / 2)
        scene, second = pasted(scene, front, WIDTH - x, HEIGHT / 2 + 8)
        frames.append(scene)
        labels.append((first, second))
    return filmed(frames, random), labels


def hidden(face, cover, random, count=40, during=range(15, 25)):
    """A drifting face, over which a picture without one passes."""
    frames, labels = map(list, zip(*(alone(face, 200 + 2 * n, HEIGHT / 2) for n in range(count)), strict=True))
    for n in during:
        frames[n][50:260, 100 + 3 * n - 20 : 330 + 3 * n - 20] = cv2.resize(cover, (230, 210))
    return filmed(frames, random), labels
