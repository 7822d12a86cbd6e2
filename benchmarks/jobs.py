"""`bclm align` on folders, by the clock, beside scripts that use the same cores."""

import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
from PIL import Image

from bclm.workers import cores
from benchmarks.data import ROOT, faces
from benchmarks.peers import mediapipe_peer
from benchmarks.processes import BCLM, measured, timed
from benchmarks.report import table

SCRIPT = Path(mediapipe_peer.__file__).with_name("folder_script.py")


def run():
    against_peers()
    growth()
    large_photos()


def linked(folder, count, photos=None):
    """A folder of `count` photos, a thousand to a subfolder."""
    photos = photos or sorted((ROOT / "300w/private").glob("*.jpg"))
    for index in range(count):
        (inner := Path(folder) / f"{count}" / f"{index // 1000}").mkdir(parents=True, exist_ok=True)
        os.symlink(photos[index % len(photos)], inner / f"{index}.jpg")  # noqa: PTH211
    return Path(folder) / f"{count}"


def against_peers():
    with tempfile.TemporaryDirectory() as folder:
        out, all_cores = Path(folder) / "out", cores()
        many, some, few = (linked(folder, count) for count in (12_180, 4060, 1015))
        align = (*BCLM, "align", many, "-o", f"{out}.parquet", "--overwrite")
        timed(*BCLM, "align", few, "-o", f"{out}.parquet")  # so that nothing is left to compile
        rates = {
            "`bclm align` to Parquet": 12_180 / timed(*align),
            "the same on one core": 12_180 / timed(*align, "-j", 1),
            "the same on a local Ray": 12_180 / timed(*align, "--ray", "local"),
            "to CSV, with ArcFace crops": 4060 / timed(*BCLM, "align", some, "--crops", out),
            "MediaPipe script": 4060 / timed(mediapipe_peer.PYTHON, SCRIPT, "mediapipe", some, out, all_cores),
            "dlib script": 1015 / timed(sys.executable, SCRIPT, "dlib", few, out, all_cores),
        }
    rows = [[name, round(rate), f"{rates['`bclm align` to Parquet'] / rate:.2f}x"] for name, rate in rates.items()]
    table(
        f"Photos of `300w/private` a second on {all_cores} cores",
        ["job", "photos a second", "the first against it"],
        rows,
    )


def growth():
    rows, photos = [], sorted((ROOT / "lfw").glob("*.jpg"))
    with tempfile.TemporaryDirectory() as folder:
        for count in (5000, 50_000):
            cost = measured(*BCLM, "align", linked(folder, count, photos), "-o", Path(folder) / f"{count}.parquet")
            rows.append([f"{count:,}", cost.seconds, round(cost.megabytes)])
    table(
        "A small and a large folder of `lfw` photos",
        ["photos", "seconds", "MB, all processes"],
        rows,
    )


def large_photos():
    with tempfile.TemporaryDirectory() as folder:
        photos = [Path(folder) / f"{index}.jpg" for index in range(20)]
        for photo, face in zip(photos, faces("300w/private")[::10], strict=False):
            image = cv2.resize(face.image, None, fx=(scale := (12e6 * 3 / face.image.size) ** 0.5), fy=scale)
            cv2.randn(noise := image.astype("int16"), (0,) * 3, (3,) * 3)  # An enlarged photo is too smooth to be real.
            Image.fromarray(cv2.add(image, noise, dtype=cv2.CV_8U)).save(photo, quality=90)
        source, start = linked(folder, 300, photos), time.perf_counter()
        for photo in source.rglob("*.jpg"):
            Image.open(photo).load()
        decoding = time.perf_counter() - start
        job = timed(*BCLM, "align", source, "-o", Path(folder) / "out.parquet", "-j", 1)
    table(
        "300 JPEGs of 12 megapixels on one core, in seconds",
        ["the whole job", "decoding them with Pillow"],
        [[job, decoding]],
    )
