"""Aligned crops of a fitted object."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bclm.core.frames import Frame
from bclm.core.shapes import inverted
from bclm.errors import InputError
from bclm.faces.scheme import FACE
from bclm.faces.templates import FIVE_POINTS, NAMED, fitted
from bclm.images.warping import warp, warp_with_blurred_padding

if TYPE_CHECKING:
    from bclm.model.fit import Fit

MAX_SIDE = 8192


class Crop(NamedTuple):
    """`transform` is the (2, 3) matrix from the image to the crop, as `cv2.warpAffine` takes it."""

    image: np.ndarray
    transform: np.ndarray


@dataclass(frozen=True, eq=False)
class Cropping:
    """template: "arcface", "dlib" or "ffhq"; or where the landmarks should lie in the crop, (I, 2) with NaN for
        those that do not count, or for faces (5, 2) in ArcFace's order.
    size: the crop's side; or for a template of your own, also (width, height).
    weighted: let sure landmarks count for more.
    """

    template: str | np.ndarray = "arcface"
    size: int | tuple[int, int] | None = None
    weighted: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.template, str):
            if self.template not in NAMED:
                raise InputError(f"there is no template {self.template!r}; choose {', '.join(NAMED)}, or give points")
            if self.shape[0] != self.shape[1] or (self.weighted and self.template == "ffhq"):
                raise InputError("named templates are square, and FFHQ's is not a fit that could be weighted")
        else:
            object.__setattr__(self, "template", points := np.array(self.template, np.float64))
            if points.shape[1:] != (2,) or len(np.unique(points[np.isfinite(points).all(axis=1)], axis=0)) < 2:
                raise InputError("a template is an array (I, 2) with at least two distinct points")
        if not all(isinstance(side, int | np.integer) and 2 <= side <= MAX_SIDE for side in self.shape):
            raise InputError(f"a crop needs a size from 2 to {MAX_SIDE} pixels, not {self.size}")

    @property
    def shape(self) -> tuple[int, int]:
        """(width, height)"""
        size = NAMED[self.template][1] if self.size is None and isinstance(self.template, str) else self.size or 0
        return (size[0], size[1]) if isinstance(size, tuple | list) else (size, size)

    def check_landmarks(self, count: int) -> None:
        own = 5 if isinstance(self.template, str) else len(self.template)
        if not ((own, count) == (5, len(FACE.names)) or (own == count and not isinstance(self.template, str))):
            raise InputError(f"this template does not suit {count} landmarks; give one with a point for each")

    def frame(self, fit: "Fit") -> Frame:
        self.check_landmarks(len(fit.points))
        points, variances = fit.points, np.einsum("iaa->i", fit.covariances)
        variances = np.maximum(variances, 1e-3 * np.median(variances)) if self.weighted else np.ones(len(points))
        if isinstance(self.template, str):
            return Frame(NAMED[self.template][0](points, self.shape[0], variances), *self.shape)
        if len(self.template) != len(points):
            points, variances = FIVE_POINTS @ points, FIVE_POINTS @ variances
        flip = np.array([-1 if fit.mirrored else 1, 1])
        return Frame(flip[:, None] * fitted(points * flip, self.template, variances), *self.shape)

    def cut(self, image: np.ndarray, frame: Frame) -> Crop:
        is_ffhq = isinstance(self.template, str) and self.template == "ffhq"
        pixels = warp_with_blurred_padding(image, frame) if is_ffhq else warp(image, frame)
        return Crop(pixels, inverted(frame.matrix))
