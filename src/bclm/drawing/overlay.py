"""Fits drawn on their image."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from bclm.errors import InputError
from bclm.files import PathLike, atomic_path
from bclm.images.inputs import ImageLike, as_image
from bclm.model.fit import Fit

SEEN, HIDDEN = (60, 255, 120), (255, 90, 60)
_LEGIBLE = 360  # A smaller object is enlarged towards this many pixels,
_MAX_SIDE = 2000  # while the picture stays within this many.
_FRACTION_BITS = 4  # OpenCV draws between pixels in fixed point.


def draw(image: ImageLike, fits: Sequence[Fit], level: float = 0.9, *, zoom: float | None = None) -> np.ndarray:
    """An RGB copy of the image with each landmark and its error ellipse: green if seen, red if hidden.

    By default an image whose objects are small is enlarged, so that the ellipses can be read.
    """
    image = as_image(image)
    if zoom is None:
        largest = max((max(fit.box[2:]) for fit in fits), default=_LEGIBLE)
        zoom = max(1, min(_LEGIBLE / largest, _MAX_SIDE / max(image.shape)))
    picture = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA)
    if picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    unit = 2**_FRACTION_BITS
    for fit in fits:
        stroke = max(1.0, zoom * max(fit.box[2:]) / 400)
        for centre, axes, angle, visibility in zip(*fit.ellipses(level), fit.visibility, strict=True):
            colour = SEEN if visibility >= 0.5 else HIDDEN
            at = np.rint(((centre + 0.5) * zoom - 0.5) * unit).astype(int).tolist()
            radii = np.rint(np.minimum(axes * zoom, 10_000) * unit).astype(int).tolist()
            cv2.ellipse(
                picture,
                at,
                radii,
                np.degrees(angle),
                0,
                360,
                colour,
                int(stroke),
                cv2.LINE_AA,
                _FRACTION_BITS,
            )
            cv2.circle(picture, at, int(1.5 * stroke * unit), colour, -1, cv2.LINE_AA, _FRACTION_BITS)
        if fit.track_id is not None:
            corner = np.rint(fit.points.min(axis=0) * zoom - (0, 8 * stroke)).astype(int).tolist()
            cv2.putText(picture, str(fit.track_id), corner, cv2.FONT_HERSHEY_SIMPLEX, stroke / 2, SEEN, int(stroke))
    return picture


def save_picture(picture: np.ndarray, path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{path}: pictures are written as .png or .jpg")
    with atomic_path(path) as scratch:
        Image.fromarray(picture).save(scratch, quality=92, subsampling=0)
