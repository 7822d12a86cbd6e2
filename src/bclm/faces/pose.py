"""Head pose, from the 51 inner landmarks and a symmetric 3-D face.

The axes are the camera's and OpenFace's: x to the right, y down, z away. The head's rotation is
R = Rx(pitch) · Ry(yaw) · Rz(roll), and is none when it stands upright and parallel to the image.
"""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bclm.core.compiled import compiled
from bclm.core.frames import roll
from bclm.core.linear import cholesky_solve
from bclm.errors import InputError

INNER = 17
"""The first inner landmark. The jaw line slides over the face as it turns, so it says nothing reliable."""
HEAD_FILE = Path(__file__).with_name("head.csv")
_STEPS, _NUDGE = 12, 1e-6


@dataclass(frozen=True)
class Camera:
    """focal_length: in pixels; by default OpenFace's guess, 500 for 640 × 480 and in proportion.
    eye_distance: between the centres of the eyes, in millimetres.
    """

    focal_length: float | None = None
    eye_distance: float = 63.0

    def __post_init__(self) -> None:
        if not (0 < self.eye_distance < math.inf and (self.focal_length is None or 0 < self.focal_length < math.inf)):
            raise InputError("the focal length and the eye distance must be more than 0")


class HeadPose(NamedTuple):
    """The head's centre in millimetres from the camera, and its angles in radians.

    Pitch is positive as it nods down, yaw as it turns to the image's left, and roll as it tilts clockwise.
    """

    x: float
    y: float
    z: float
    pitch: float
    yaw: float
    roll: float


def head_pose(points: np.ndarray, image_size: tuple[int, int], camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """The six values of a `HeadPose`, and their slopes (6, 136) by the 68 points' coordinates."""
    width, height = image_size
    focal = camera.focal_length or 250 * (width / 640 + height / 480)
    rotation, view, slopes = fit_view(points[INNER:], *_head())
    values, by_view = _pose(rotation, view, (width - 1) / 2, (height - 1) / 2, float(focal), float(camera.eye_distance))
    return values, np.concatenate([np.zeros((6, 2 * INNER)), by_view @ slopes], axis=1)


@cache
def _head() -> tuple[np.ndarray, np.ndarray]:
    table = np.loadtxt(HEAD_FILE, delimiter=",")
    return table[:, :3].copy(), table[:, 3:].copy()


# These are plain loops, since numba takes seconds to compile array expressions, and every first run would wait.


@compiled
def fit_view(points: np.ndarray, shape: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gauss–Newton for points (N, 2) ≈ s R shape + t, with `weights` (N, 2) along the face's own x and y.

    Gives R; the view (t, log s); and the slopes (6, 2N) of a small turn and of that view by the points.
    """
    count, angle, view = len(points), roll(points, shape), np.zeros(3)
    first, last = 36 - INNER, 45 - INNER
    view[0], view[1] = points[30 - INNER, 0], points[30 - INNER, 1]
    width = math.hypot(points[first, 0] - points[last, 0], points[first, 1] - points[last, 1])
    view[2] = math.log((width + 1e-9) / (shape[last, 0] - shape[first, 0]))
    cos, sin, rotation = math.cos(angle), math.sin(angle), _rotation(0.0, 0.0, angle)
    rows, pulls, errors = np.zeros((2 * count, 6)), np.zeros((6, 2 * count)), np.zeros((2 * count, 1))
    turned = np.zeros((count, 3))
    for _ in range(_STEPS):
        scale = math.exp(view[2])
        for i in range(count):
            x, y, z = _turned(rotation, scale * shape[i, 0], scale * shape[i, 1], scale * shape[i, 2])
            turned[i, 0], turned[i, 1], turned[i, 2] = x, y, z
            errors[2 * i, 0], errors[2 * i + 1, 0] = points[i, 0] - x - view[0], points[i, 1] - y - view[1]
            for k in range(6):
                rows[2 * i, k], rows[2 * i + 1, k] = u, v = (0.0, z, -y, 1.0, 0.0, x)[k], (-z, 0.0, x, 0.0, 1.0, y)[k]
                along, across = (cos * u + sin * v) * weights[i, 0], (cos * v - sin * u) * weights[i, 1]
                pulls[k, 2 * i], pulls[k, 2 * i + 1] = cos * along - sin * across, sin * along + cos * across
        inverse = _inverse(_product(pulls, rows))
        step = _product(inverse, _product(pulls, errors))
        turn = max(abs(step[0, 0]), abs(step[1, 0]), abs(step[2, 0]))
        share = 1 / max(1.0, 2 * turn, 2 * abs(step[5, 0]))
        rotation = _product(_rotation(share * step[0, 0], share * step[1, 0], share * step[2, 0]), rotation)
        for k in range(3):
            view[k] += share * step[3 + k, 0]
        if turn < 1e-4:
            break
    exact = _inverse(_curvature(pulls, rows, errors, turned))
    # It has no inverse if the steps did not reach a minimum, as on points that are no face.
    return rotation, view, _product(inverse if math.isnan(exact[0, 0]) else exact, pulls)


@compiled
def _curvature(pulls: np.ndarray, rows: np.ndarray, errors: np.ndarray, turned: np.ndarray) -> np.ndarray:
    """The Hessian at the minimum, with the errors' term that Gauss–Newton drops.

    A turn shows little in a frontal face, so without it the slopes of pitch and yaw can be off by a third.
    """
    hessian = _product(pulls, rows)
    for i in range(len(turned)):
        for axis in range(2):  # The pulls on the shift are the weights themselves.
            weighted = pulls[3 + axis, 2 * i] * errors[2 * i, 0] + pulls[3 + axis, 2 * i + 1] * errors[2 * i + 1, 0]
            for k in range(3):
                hessian[axis, k] -= weighted * turned[i, k] / 2
                hessian[k, axis] -= weighted * turned[i, k] / 2
    return hessian


@compiled
def _pose(
    rotation: np.ndarray, view: np.ndarray, cx: float, cy: float, focal: float, eyes: float
) -> tuple[np.ndarray, np.ndarray]:
    """The pose, and its slopes by the view. The view is along the ray to the face, so no focal length distorts it."""
    values, slopes = np.zeros(6), np.zeros((6, 6))
    for k in range(-1, 6):  # first as it is, and then with each part nudged
        turned = _product(_rotation(_NUDGE * (k == 0), _NUDGE * (k == 1), _NUDGE * (k == 2)), rotation)
        x, y = (view[0] + _NUDGE * (k == 3) - cx) / focal, (view[1] + _NUDGE * (k == 4) - cy) / focal
        depth = focal * eyes / math.exp(view[2] + _NUDGE * (k == 5))
        r = _product(_rotation(-math.atan(y), math.atan2(x, math.hypot(y, 1.0)), 0.0), turned)
        yaw = math.asin(min(max(r[0, 2], -1.0), 1.0))
        pose = x * depth, y * depth, depth, math.atan2(-r[1, 2], r[2, 2]), yaw, math.atan2(-r[0, 1], r[0, 0])
        for n in range(6):
            if k < 0:
                values[n] = pose[n]
            else:
                slopes[n, k] = (pose[n] - values[n]) / _NUDGE
    return values, slopes


@compiled
def _rotation(pitch: float, yaw: float, tilt: float) -> np.ndarray:
    a, b, c, d, e, f = math.cos(pitch), math.sin(pitch), math.cos(yaw), math.sin(yaw), math.cos(tilt), math.sin(tilt)
    r = np.zeros((3, 3))
    r[0, 0], r[0, 1], r[0, 2] = c * e, -c * f, d
    r[1, 0], r[1, 1], r[1, 2] = a * f + b * d * e, a * e - b * d * f, -b * c
    r[2, 0], r[2, 1], r[2, 2] = b * f - a * d * e, b * e + a * d * f, a * c
    return r


@compiled
def _turned(r: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        r[0, 0] * x + r[0, 1] * y + r[0, 2] * z,
        r[1, 0] * x + r[1, 1] * y + r[1, 2] * z,
        r[2, 0] * x + r[2, 1] * y + r[2, 2] * z,
    )


@compiled
def _product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`@` would load SciPy's BLAS, which takes longer than all these small products ever do."""
    result = np.zeros((first.shape[0], second.shape[1]))
    for i in range(first.shape[0]):
        for j in range(second.shape[1]):
            total = 0.0
            for k in range(first.shape[1]):
                total += first[i, k] * second[k, j]
            result[i, j] = total
    return result


@compiled
def _inverse(matrix: np.ndarray) -> np.ndarray:
    result = np.zeros(matrix.shape)
    for k in range(len(matrix)):
        matrix[k, k] += 1e-9
    for k in range(len(matrix)):
        result[k, k] = 1
        cholesky_solve(matrix.copy(), result[k])
    return result
