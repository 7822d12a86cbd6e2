"""Kills, damaged files and files past the limits."""

import resource
import subprocess
import tempfile
import time
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np

import bclm
from benchmarks.jobs import linked
from benchmarks.processes import BCLM, timed
from benchmarks.report import table
from tests.corruptions import outcomes, png_that_claims


def run():
    kills()
    corruptions()
    limits()


def kills():
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        source, (whole, broken) = linked(folder, 5000), (Path(folder, name) for name in ("whole.csv", "broken.csv"))
        timed(*BCLM, "align", source, "-o", whole)
        killed = 0
        for _ in range(20):
            process = subprocess.Popen([*BCLM, "align", source, "-o", broken], stderr=subprocess.DEVNULL)
            time.sleep(random.uniform(0.5, 2.5))
            killed += process.poll() is None
            process.kill()
            process.wait()
        timed(*BCLM, "align", source, "-o", broken)
        row = [killed, "yes" if whole.read_bytes() == broken.read_bytes() else "no"]
    table("A job of 5,000 photos, killed and resumed", ["kills", "the bytes of an unbroken run"], [row])


def corruptions():
    with tempfile.TemporaryDirectory() as folder:
        counts = Counter(outcomes(Path(folder), 1000, seed=1))
    table("1,000 damaged files", ["outcome", "files"], counts.items())


def limits():
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "huge.png").write_bytes(png_that_claims(60_000, 60_000))
        with zipfile.ZipFile(Path(folder, "bomb.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("huge.png", bytes(400_000_000))
        timed(*BCLM, "align", bclm.sample_photo())
        for name in ("huge.png", "bomb.zip"):
            start = time.perf_counter()
            result = subprocess.run([*BCLM, "align", name], cwd=folder, capture_output=True, text=True, preexec_fn=cap)
            rows.append([name, time.perf_counter() - start, result.returncode, result.stderr.strip()])
    table("Past the limits, under a cap of 1 GB", ["file", "seconds, start-up included", "status", "message"], rows)
