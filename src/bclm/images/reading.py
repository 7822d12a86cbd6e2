"""Reading image files as upright 8-bit arrays."""

import warnings
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from bclm.errors import InputError
from bclm.files import PathLike
from bclm.images.arrays import flatten_alpha, stretch_to_bytes

MAX_PIXELS = 160_000_000
SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "jpg jpeg jpe jfif png webp tif tiff heic heif avif bmp gif jp2 pgm ppm pnm".split()  # noqa: SIM905
)
# Pillow also opens formats that are not photos, some by running another program.
_FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "TIFF", "AVIF", "BMP", "GIF", "JPEG2000", "PPM")

# Our own limit lies between Pillow's warning and its refusal.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_image(path: PathLike) -> np.ndarray:
    """The image as it is shown: upright uint8, RGB (H, W, 3) or grey (H, W).

    Transparency is laid over white, and deep images are scaled so that their brightest value is white.
    """
    _register_heif()
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(image, in_place=True)
            return _to_bytes(image, Path(path))
    except Image.DecompressionBombError:
        cause = f"more than {MAX_PIXELS // 10**6} megapixels; scale it down"
    except UnidentifiedImageError:
        cause = "the file is empty" if Path(path).stat().st_size == 0 else "not an image, or a damaged one"
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, TypeError) as error:
        cause = getattr(error, "strerror", None) or f"the image is damaged or cut off ({error})"
    raise InputError(f"{path}: {cause}")


def _to_bytes(image: Image.Image, path: Path) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        return stretch_to_bytes(np.asarray(image))
    grey = image.mode in ("1", "L", "LA")
    if image.has_transparency_data:
        pixels = flatten_alpha(np.asarray(image.convert("RGBA")))
        return pixels[..., 0].copy() if grey else pixels
    mode = "L" if grey else "RGB"
    return np.array(image if image.mode == mode else image.convert(mode))


@cache
def _register_heif() -> None:
    import pi_heif

    pi_heif.register_heif_opener()
