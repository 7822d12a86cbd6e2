"""Where recognition and generation networks expect a face to lie in their crop."""

from collections.abc import Callable

import numpy as np

from bclm.core.shapes import inverted, similarity
from bclm.faces.scheme import SMALLER_SCHEMES, predictors

_ARCFACE = np.array(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)
FIVE_POINTS = predictors(SMALLER_SCHEMES[5])
"""(5, 68): the eyes' centres, the nose's tip and the mouth's corners."""

# dlib's mean face in a unit square, at the landmarks that it aligns by: no brows, and no lower lip.
_DLIB_LANDMARKS = [*range(27, 55), *range(60, 65)]
_DLIB = np.loadtxt(
    [
        "0.490127 0.490127 0.490127 0.490127 0.36688 0.426036 0.490127 0.554217 0.613373 0.121737 0.187122 "
        "0.265825 0.334606 0.260918 0.182743 0.645647 0.714428 0.793132 0.858516 0.79751 0.719335 0.254149 "
        "0.340985 0.428858 0.490127 0.551395 0.639268 0.726104 0.290379 0.428096 0.490127 0.552157 0.689874",
        "0.203352 0.307009 0.409805 0.515625 0.587326 0.609345 0.628106 0.609345 0.587326 0.216423 0.178758 "
        "0.179852 0.231733 0.245099 0.244077 0.231733 0.179852 0.178758 0.216423 0.244077 0.245099 0.780233 "
        "0.745405 0.727388 0.742578 0.727388 0.745405 0.780233 0.784792 0.778746 0.785343 0.778746 0.784792",
    ]
).T
_DLIB_PADDING = 0.25

Place = Callable[[np.ndarray, int, np.ndarray], np.ndarray]
"""From 68 points, the crop's side and each point's variance, the (2, 3) matrix from the crop to the image."""


def fitted(points: np.ndarray, template: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The inverse of the similarity that best takes the points to the template, as InsightFace fits it."""
    return inverted(similarity(points, template, 1 / variances))


def _arcface(points: np.ndarray, side: int, variances: np.ndarray) -> np.ndarray:
    return fitted(FIVE_POINTS @ points, _ARCFACE * side / 112, FIVE_POINTS @ variances)


def _dlib(points: np.ndarray, side: int, variances: np.ndarray) -> np.ndarray:
    template = (_DLIB + _DLIB_PADDING) / (1 + 2 * _DLIB_PADDING) * side
    matrix = similarity(template, points[_DLIB_LANDMARKS], 1 / variances[_DLIB_LANDMARKS])
    # dlib lays the chip's outer pixels on the outer pixels of a rectangle about its centre.
    scale, centre = np.hypot(*matrix[0, :2]), matrix @ (side / 2, side / 2, 1)
    linear = matrix[:, :2] * (side - 1 / scale) / (side - 1)
    return np.c_[linear, centre - linear.sum(axis=1) * (side - 1) / 2]


def _ffhq(points: np.ndarray, side: int, _: np.ndarray) -> np.ndarray:
    right, left, _, *corners = FIVE_POINTS @ points
    across, down = left - right, np.mean(corners, axis=0) - (left + right) / 2
    axis = across + np.array([down[1], -down[0]])
    x, y = axis * max(2 * np.hypot(*across), 1.8 * np.hypot(*down)) / np.hypot(*axis) / (side / 2)
    linear = np.array([[x, -y], [y, x]])
    return np.c_[linear, (left + right) / 2 + 0.1 * down - linear.sum(axis=1) * (side - 1) / 2]


NAMED: dict[str, tuple[Place, int]] = {"arcface": (_arcface, 112), "dlib": (_dlib, 150), "ffhq": (_ffhq, 1024)}
"""Each convention, and its own size."""
