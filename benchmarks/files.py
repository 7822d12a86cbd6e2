"""The features that no other section times: formats, start-up, crops and the other commands."""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import bclm
from benchmarks.data import ROOT, faces, model
from benchmarks.processes import BCLM, timed
from benchmarks.report import table
from benchmarks.speed import fastest

_RECORDS = 100_000
_NAMES = {"tps": "a.tps", "csv": "a.csv", "coco": "a.json", "dlib": "a.xml", "cvat": "b.xml", "deeplabcut": "b.csv"}
_NAMES |= {"excel": "a.xlsx", "pts": "pts", "labelme": "labelme", "yolo": "yolo"}


def run():
    formats()
    commands()
    methods()


def formats(count=_RECORDS):
    points, rows = np.random.default_rng(0).uniform(0, 400, (count, 12, 2)).round(2), []
    with tempfile.TemporaryDirectory() as folder:
        records = [
            bclm.Record(Path(folder, f"{n}.jpg"), each, id=str(n), size=(640, 480)) for n, each in enumerate(points)
        ]
        for format, name in _NAMES.items():
            start = time.perf_counter()
            bclm.write_annotations(Path(folder, name), records, format)
            middle = time.perf_counter()
            assert len(bclm.read_annotations(Path(folder, name))) == count
            rows.append([format, middle - start, time.perf_counter() - middle])
    table(f"{count:,} records of 12 landmarks, in seconds", ["format", "write", "read"], rows)


def commands():
    photo, wings = bclm.sample_photo(), ROOT / "wings/wings.tps"
    with tempfile.TemporaryDirectory() as folder:
        rows = [["`bclm align` of one photo, the first time", timed(*BCLM, "align", photo, NUMBA_CACHE_DIR=folder)]]
        jobs = {
            "`import bclm`": (sys.executable, "-c", "import bclm"),
            "`bclm --help`": (*BCLM, "--help"),
            "`bclm align` of one photo": (*BCLM, "align", photo),
            "`bclm convert` of 58 wings": (*BCLM, "convert", wings, f"{folder}/wings.json"),
            "`bclm check` of 58 wings": (*BCLM, "check", wings),
            "`bclm check` of 3,109 faces": (*BCLM, "check", ROOT / "300w/train"),
            "`bclm evaluate` on 203 photos": (*BCLM, "evaluate", ROOT / "300w/private"),
            "`bclm track` of 4,800 frames": (*BCLM, "track", ROOT / "video/franck.mp4", "-o", f"{folder}/out.csv"),
        }
        rows += [[name, min(timed(*command) for _ in range(2))] for name, command in jobs.items()]
    table("Whole commands, by the clock", ["command", "seconds"], rows)


def methods():
    small = faces("300w/private")[0].image
    images, rows = [small, cv2.resize(small, None, fx=(scale := (72e6 / small.size) ** 0.5), fy=scale)], {}
    for image in images:
        fit, pillow = model("face").align(image)[0], Image.fromarray(image)
        jobs = {f"`crop`, {name}": (fit.crop, [(image, name)]) for name in ("arcface", "dlib", "ffhq")}
        jobs["`condition`, then `refit`"] = (
            lambda f, i: model("face").refit(i, f.condition({8: (9, 9)})),
            [(fit, image)],
        )
        jobs["`align` of a Pillow image"] = (model("face").align, [(pillow,)])
        for name, milliseconds in fastest(jobs, 5).items():
            rows.setdefault(name, [name]).append(milliseconds)
    table("In Python, in ms", ["call", "a photo of `300w/private`", "the same at 24 megapixels"], rows.values())
