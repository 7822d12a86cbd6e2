import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import bclm
from bclm.images.reading import image_size


@pytest.fixture
def small(portrait):
    return cv2.resize(portrait, (96, 120), interpolation=cv2.INTER_AREA)


def difference(first, second):
    assert first.shape == second.shape and first.dtype == np.uint8
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a b é 写.JPG", "RGB"),
        ("a.jpg", "CMYK"),
        ("a.png", "RGBA"),
        ("a.png", "P"),
        ("a.webp", "RGB"),
        ("a.tif", "RGB"),
        ("a.avif", "RGB"),
        ("a.bmp", "RGB"),
    ],
)
def test_colour_formats_give_rgb(tmp_path, small, name, mode):
    image = Image.fromarray(small)
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / name)
    assert difference(bclm.read_image(tmp_path / name), small) < 7


def test_heic_is_read_upright():
    image = bclm.read_image(Path(__file__).with_name("red_top_turned.heic"))
    assert image.shape == (64, 48, 3)
    np.testing.assert_allclose([image[8, 24], image[56, 24]], [(255, 0, 0), (0, 0, 255)], atol=12)


_STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
@pytest.mark.parametrize("orientation", _STORED)
def test_every_exif_orientation_comes_upright(tmp_path, small, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(_STORED[orientation](small)).save(path := tmp_path / f"a.{suffix}", exif=exif)
    assert difference(bclm.read_image(path), small) < 7 and image_size(path) == (96, 120)


def test_real_exif_samples_agree(data):
    first, *others = (bclm.read_image(path) for path in (data / "formats/exif").iterdir())
    assert all(difference(first, other) < 10 for other in others)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("channels", [1, slice(None)])
def test_deep_images_use_the_whole_range(tmp_path, small, suffix, bits, channels):
    small[0, 0] = 255
    deep = np.rint(small[..., ::-1][..., channels] * ((2**bits - 1) / 255)).astype(np.uint16)
    cv2.imwrite(str(path := tmp_path / f"a.{suffix}"), deep)
    assert difference(bclm.read_image(path), small[..., channels]) < 0.6


def test_transparency_lies_over_white(tmp_path):
    Image.fromarray(np.array([[[100, 0], [100, 255], [0, 51]]], np.uint8)).save(tmp_path / "a.png")
    assert bclm.read_image(tmp_path / "a.png").tolist() == [[255, 100, 204]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"hello", "not an image"),
        (bclm.sample_photo().read_bytes()[:9000], "cut off"),
        (None, "No such"),
    ],
    ids=["empty", "text", "cut", "absent"],
)
def test_bad_files_are_named_with_their_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(bclm.InputError, match=f"bad.jpg: .*{cause}"):
        bclm.read_image(tmp_path / "bad.jpg")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("side", [13_000, 60_000])
def test_huge_images_are_refused_from_their_header(tmp_path, side):
    Image.new("L", (1, 1)).save(path := tmp_path / "huge.png")
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(bclm.InputError, match="megapixels"):
        bclm.read_image(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif", "gif", "bmp"])
def test_a_corrupted_file_gives_an_image_or_a_clear_error(tmp_path, small, suffix, random):
    Image.fromarray(small).save(path := tmp_path / f"a.{suffix}")
    whole = np.fromfile(path, np.uint8)
    for _ in range(8):
        damaged = whole.copy()
        damaged[random.integers(0, 200, 2)] = random.integers(0, 256, 2)
        damaged.tofile(path)
        try:
            assert bclm.read_image(path).dtype == np.uint8
        except bclm.InputError as error:
            assert str(path) in str(error)
