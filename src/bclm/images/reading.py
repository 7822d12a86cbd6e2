"""Reading image files as upright 8-bit arrays."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from bclm.errors import InputError
from bclm.files import PathLike
from bclm.images.arrays import as_image, flatten_alpha, stretch_to_bytes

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
    with _opened(path) as image:
        if _is_deep_colour(image):
            return _read_deep_colour(path, image.has_transparency_data)
        ImageOps.exif_transpose(image, in_place=True)
        return _to_bytes(image)


def image_size(path: PathLike) -> tuple[int, int]:
    """The upright (width, height), from the header."""
    with _opened(path) as image:
        # Pillow already gives a TIFF's size upright; and to find a PNG's late EXIF it would decode the pixels.
        has_exif = image.format != "TIFF" and (image.format != "PNG" or "exif" in image.info)
        turned = has_exif and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if turned else image.size


@contextmanager
def _opened(path: PathLike) -> Iterator[ImageFile.ImageFile]:
    _register_heif()
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
        return
    except Image.DecompressionBombError:
        cause = f"more than {MAX_PIXELS // 10**6} megapixels; scale it down"
    except UnidentifiedImageError:
        cause = "the file is empty" if Path(path).stat().st_size == 0 else "not an image, or a damaged one"
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, TypeError, cv2.error) as error:
        cause = getattr(error, "strerror", None) or f"the image is damaged or cut off ({error})"
    raise InputError(f"{path}: {cause}")


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    return image.format in ("PNG", "TIFF") and image.mode in ("RGB", "RGBA") and ";16" in str(image.tile[0].args)


def _read_deep_colour(path: PathLike, has_alpha: bool) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit camera 16 levels."""
    flags = cv2.IMREAD_UNCHANGED if has_alpha else cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if pixels is None:
        raise ValueError("its pixels cannot be decoded")
    return as_image(cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA if pixels.shape[-1] == 4 else cv2.COLOR_BGR2RGB))


def _to_bytes(image: Image.Image) -> np.ndarray:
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
