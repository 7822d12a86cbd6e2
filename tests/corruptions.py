"""Good files of every kind that we read, damaged at random."""

import io
import struct
import tarfile
import zipfile
import zlib
from functools import cache

import numpy as np
from PIL import Image

import bclm
from bclm.video.movie import movie_writer
from tests.builders import KITE


def png_that_claims(width, height):
    Image.new("L", (1, 1)).save(buffer := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + buffer.getvalue()[24:29]
    return buffer.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + buffer.getvalue()[33:]


def outcomes(folder, count, seed):
    """For each damaged file, "read" or "refused". Anything else that happens is raised."""
    random, readers = np.random.default_rng(seed), _samples(folder)
    for index in range(count):
        source, read = list(readers.items())[index % len(readers)]
        (damaged := folder / f"damaged-{source.name}").write_bytes(_damaged(source.read_bytes(), random))
        try:
            read(damaged)
            yield "read"
        except bclm.InputError as error:
            assert damaged.name in str(error), error
            yield "refused with its name and cause"


def _samples(folder):
    face = cache(bclm.load)()
    image = Image.open(bclm.sample_photo()).reduce(5)
    readers = {}
    for suffix in ("jpg", "png", "webp", "tif", "avif", "bmp", "gif"):
        exif = Image.Exif()
        exif[274] = 1
        image.save(path := folder / f"photo.{suffix}", exif=exif)
        readers[path] = face.align
    with zipfile.ZipFile(folder / "shard.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(folder / "photo.jpg", "a.jpg")
    for name, mode in (("shard.tar", "w"), ("shard.tgz", "w:gz")):
        with tarfile.open(folder / name, mode) as archive:
            archive.add(folder / "photo.jpg", "a.jpg")
    readers |= {folder / f"shard.{end}": lambda path: bclm.align_files(face, path) for end in ("zip", "tar", "tgz")}
    for name in ("clip.mp4", "clip.mkv"):
        with movie_writer(folder / name) as add:
            for index in range(6):
                add(np.asarray(image), index / 30)
        readers[folder / name] = lambda path: bclm.track_video(face, path)
    for name in ("face", "paper"):
        bclm.save(bclm.load(name), folder / f"{name}.bclm")
        readers[folder / f"{name}.bclm"] = lambda path: bclm.load(path).align(image)
    records = [bclm.Record(folder / "photo.jpg", KITE + 40 + n, tuple("abcde"), str(n), scale=0.5) for n in range(2)]
    formats = {"a.tps": None, "a.json": None, "a.xml": None, "a.csv": None, "a.xlsx": None, "b.xml": "cvat"}
    for name, format in (formats | {"b.csv": "deeplabcut", "b.json": "labelme", "a.pts": None}).items():
        bclm.write_annotations(folder / name, records[:1] if name == "a.pts" else records, format)
        readers[folder / name] = bclm.read_annotations
    return readers


def _damaged(content, random):
    content, at = bytearray(content), int(len(content) * random.random() ** 2)
    match random.integers(4):
        case 0:
            del content[at:]
        case 1:
            del content[at : at + int(random.integers(1, 30))]
        case 2:
            content[at:at] = (
                random.choice(list(b'09-.,e"\n=<{[\xff\0'), random.integers(1, 6)).astype(np.uint8).tobytes()
            )
        case _:
            for place in (len(content) * random.random(random.integers(1, 6)) ** 2).astype(int):
                content[place] = int(random.integers(256))
    return bytes(content)
