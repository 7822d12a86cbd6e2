"""Whatever a user passes as an image."""

import os

import numpy as np
from PIL import Image

from bclm.errors import InputError
from bclm.files import PathLike
from bclm.images.arrays import from_array
from bclm.images.reading import from_pillow, read_image

ImageLike = np.ndarray | Image.Image | PathLike


def as_image(image: ImageLike) -> np.ndarray:
    """Upright uint8, grey (H, W) or RGB (H, W, 3). An array that is so already is returned as it is."""
    if isinstance(image, np.ndarray):
        return from_array(image)
    if isinstance(image, Image.Image):
        return from_pillow(image)
    if isinstance(image, str | os.PathLike):
        return read_image(image)
    raise InputError(f"{type(image).__name__} is not an image; pass an array, a Pillow image or a path")
