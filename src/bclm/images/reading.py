"""Reading image files as upright 8-bit arrays."""

import io
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from bclm.errors import InputError
from bclm.files import PathLike
from bclm.images.arrays import flatten_alpha, from_array, stretch_to_bytes

MAX_PIXELS = 160_000_000
SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "jpg jpeg jpe jfif png webp tif tiff heic heif avif bmp gif jp2 pgm ppm pnm".split()  # noqa: SIM905
)
# Pillow also opens formats that are not photos, some by running another program.
_FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "TIFF", "AVIF", "BMP", "GIF", "JPEG2000", "PPM")
_DAMAGE = (
    OSError,
    SyntaxError,
    ValueError,
    EOFError,
    RuntimeError,
    TypeError,
    LookupError,
    ArithmeticError,
    struct.error,
    cv2.error,
)

# Our own limit lies between Pillow's warning and its refusal.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Its remarks on odd metadata name no file, and the pixels are either read or refused all the same.
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")


class Decoded(NamedTuple):
    """Pixel p of `image` lies at `reduction` p + `shift` in the full upright image, of (width, height) `size`.

    The pixels may be read-only, which spares a copy.
    """

    image: np.ndarray
    reduction: int
    shift: np.ndarray
    size: tuple[int, int]


def read_image(path: PathLike) -> np.ndarray:
    """The image as it is shown: upright uint8, RGB (H, W, 3) or grey (H, W).

    Transparency is laid over white, and deep images are scaled so that their brightest value is white.
    """
    return np.require(read_reduced(path, str(path), lambda _: 1).image, requirements="W")


def read_reduced(
    source: PathLike | bytes, name: str, allowed: Callable[[tuple[int, int]], float], grey_above: float = np.inf
) -> Decoded:
    """A file or its bytes. A JPEG is decoded up to as many times smaller as is `allowed` for its stored size.

    One of more than `grey_above` pixels is decoded without its colour.
    """
    with _opened(source, name) as image:
        stored, reduction = np.array(image.size), 1
        if image.format in ("JPEG", "MPO"):
            reduction = 2 ** int(np.log2(max(min(allowed(image.size), 8, *image.size), 1)))
            drafted = image.draft(
                "L" if stored.prod() > grey_above else None, (image.width // reduction, image.height // reduction)
            )
            reduction = round(stored[0] / drafted[1][2]) if drafted else 1
        if reduction == 1:
            pixels = (
                _read_deep_colour(source, image.has_transparency_data) if _is_deep_colour(image) else _upright(image)
            )
            return Decoded(pixels, 1, np.zeros(2), (pixels.shape[1], pixels.shape[0]))
        orientation, pixels = image.getexif().get(ExifTags.Base.Orientation), _upright(image)
    width, height = (stored[::-1] if orientation in (5, 6, 7, 8) else stored).tolist()
    # The stored image's last row and column may be partial. Turning it upright can make them the first.
    overhang = np.array(
        [-width % reduction * (orientation in (2, 3, 6, 7)), -height % reduction * (orientation in (3, 4, 7, 8))]
    )
    return Decoded(pixels, reduction, (reduction - 1) / 2 - overhang, (width, height))


def from_pillow(image: Image.Image) -> np.ndarray:
    try:
        is_turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
        return _to_bytes(ImageOps.exif_transpose(image) if is_turned else image)
    except _DAMAGE as error:
        raise InputError(f"the image is damaged or cut off ({error})") from None


def image_size(path: PathLike) -> tuple[int, int]:
    """The upright (width, height), from the header."""
    with _opened(path, str(path)) as image:
        # Pillow already gives a TIFF's size upright; and to find a PNG's late EXIF it would decode the pixels.
        has_exif = image.format != "TIFF" and (image.format != "PNG" or "exif" in image.info)
        turned = has_exif and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if turned else image.size


@contextmanager
def _opened(source: PathLike | bytes, name: str) -> Iterator[ImageFile.ImageFile]:
    _register_heif()
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
        return
    except Image.DecompressionBombError:
        cause = f"more than {MAX_PIXELS // 10**6} megapixels; scale it down"
    except UnidentifiedImageError:
        size = len(source) if isinstance(source, bytes) else Path(source).stat().st_size
        cause = "the file is empty" if size == 0 else "not an image, or a damaged one"
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"the image is damaged or cut off ({error})"
    raise InputError(f"{name}: {cause}")


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    return image.format in ("PNG", "TIFF") and image.mode in ("RGB", "RGBA") and ";16" in str(image.tile[0].args)


def _read_deep_colour(source: PathLike | bytes, has_alpha: bool) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit camera 16 levels."""
    flags = cv2.IMREAD_UNCHANGED if has_alpha else cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
    pixels = cv2.imdecode(
        np.frombuffer(source if isinstance(source, bytes) else Path(source).read_bytes(), np.uint8), flags
    )
    if pixels is None:
        raise ValueError("its pixels cannot be decoded")
    return from_array(cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA if pixels.shape[-1] == 4 else cv2.COLOR_BGR2RGB))


def _upright(image: Image.Image) -> np.ndarray:
    ImageOps.exif_transpose(image, in_place=True)
    return _to_bytes(image)


def _to_bytes(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        return stretch_to_bytes(np.asarray(image))
    grey = image.mode in ("1", "L", "LA")
    if image.has_transparency_data:
        pixels = flatten_alpha(np.asarray(image.convert("RGBA")))
        return pixels[..., 0].copy() if grey else pixels
    mode = "L" if grey else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


@cache
def _register_heif() -> None:
    import pi_heif

    pi_heif.register_heif_opener()
