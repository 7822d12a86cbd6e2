"""Which landmarks mirror each other: as the user says, as their names say, or as shapes and images both show."""

import re
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from bclm.core.frames import Framing, moved, roll
from bclm.core.scheme import mirror_order
from bclm.core.shapes import turn_by
from bclm.errors import InputError
from bclm.images.thumbnails import Thumbnails
from bclm.training.data.dataset import Sample

Pairs = tuple[tuple[int, int], ...]
Mirror = Sequence[tuple[int | str, int | str]] | None
"""Pairs of landmarks, by name or by index; none, to forbid mirroring; or None, to let the data decide."""

_PLAUSIBLE, _EVIDENT = 0.3, 0.07  # asymmetry of the mean shape
_SIDE = re.compile(r"left|right|(?<![a-z])[lr](?![a-z])")
_OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l"}
_FRAMING = Framing(64, 64, 1.1)


def mirror_pairs(given: Mirror, names: Sequence[str], mean: np.ndarray, samples: Sequence[Sample]) -> Pairs:
    if given is not None:
        pairs = tuple((_index(first, names), _index(second, names)) for first, second in given)
        if len({index for pair in pairs for index in pair}) != 2 * len(pairs):
            raise InputError("a landmark occurs twice in the mirror pairs")
        if pairs and asymmetry(mean, mirror_order(pairs, len(names))) > _PLAUSIBLE:
            raise InputError("the mean shape is far from symmetric under these mirror pairs; list every pair, or none")
        return pairs
    if (named := _by_name(names)) and asymmetry(mean, mirror_order(named, len(names))) < _PLAUSIBLE:
        return named
    order = _by_shape(mean)
    pairs = tuple((index, other) for index, other in enumerate(order.tolist()) if index < other)
    return pairs if pairs and _images_agree(mean, order, samples) else ()


def asymmetry(mean: np.ndarray, order: np.ndarray) -> float:
    """The root-mean-square distance from a shape of radius 1 to its relabelled mirror image."""
    upright = moved(mean - mean.mean(axis=0), turn_by(to_vertical_axis(mean, order)))
    return float(np.sqrt(2 * np.mean((upright - (upright * (-1, 1))[order]) ** 2)))


def to_vertical_axis(mean: np.ndarray, order: np.ndarray) -> float:
    """The turn after which the shape's axis of symmetry is vertical."""
    return -roll(mean, (mean * (-1, 1))[order]) / 2


def _index(landmark: int | str, names: Sequence[str]) -> int:
    if isinstance(landmark, int) and 0 <= landmark < len(names):
        return landmark
    if landmark not in names:
        raise InputError(f"there is no landmark {landmark!r} to mirror; they are {names[0]} to {names[-1]}")
    return names.index(landmark)


def _by_name(names: Sequence[str]) -> Pairs:
    indices = {name.lower(): index for index, name in enumerate(names)}
    others = {i: indices.get(_SIDE.sub(lambda side: _OTHER_SIDE[side[0]], name), i) for name, i in indices.items()}
    return tuple((index, other) for index, other in others.items() if index < other)


def _by_shape(mean: np.ndarray) -> np.ndarray:
    """The relabelling under which the shape is most nearly its own mirror image; none, if it is not near."""
    in_place = np.arange(len(mean))
    best, least = in_place, _EVIDENT
    for angle in np.linspace(0, np.pi, 36, endpoint=False):
        turned = moved(mean, turn_by(angle))
        order = linear_sum_assignment(np.linalg.norm(turned[:, None] - turned * (-1, 1), axis=-1) ** 2)[1]
        if (order[order] == in_place).all() and (distance := asymmetry(mean, order)) < least:
            best, least = order, distance
    return best


def _images_agree(mean: np.ndarray, order: np.ndarray, samples: Sequence[Sample]) -> bool:
    """Whether the mean image of half the objects is about as like the other half's mirrored as it is unmirrored."""
    thumbnails = Thumbnails(_FRAMING, moved(mean, turn_by(to_vertical_axis(mean, order))))
    crops = [thumbnails.of(sample.image, sample.points) for sample in samples[:: 1 + len(samples) // 100]]
    first, second = (np.mean(crops[half::2], axis=0) for half in range(2))
    first, second = (cv2.blur(image, (3, 3)) - cv2.blur(image, (15, 15)) for image in (first, second))  # less lighting
    return bool((first * second[:, ::-1]).sum() > 0.85 * (first * second).sum() > 0)
