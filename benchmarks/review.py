"""What pins save a person, and how quickly the page answers."""

import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import bclm
from bclm.faces.scheme import FACE
from benchmarks.data import PICTURES, faces, model
from benchmarks.jobs import linked
from benchmarks.objects import cephalogram_sets, trained
from benchmarks.report import table
from tests.review.driving import Page, Server, chromium


def run():
    corrector()
    latency()


def drags(aligner, image, fit, labels, is_done):
    """Pin the worst point to its label until done: with the others left in place, following, and looking again."""
    ways = (
        lambda pins: np.array([pins.get(index, point) for index, point in enumerate(fit.points)]),
        lambda pins: fit.condition(pins).points,
        lambda pins: aligner.refit(image, fit.condition(pins)).points,
    )
    counts = []
    for move in ways:
        points, pins = fit.points, {}
        while not is_done(points, labels):
            worst = int(np.linalg.norm(points - labels, axis=1).argmax())
            pins[worst] = labels[worst]
            points = move(pins)
        counts.append(len(pins))
    return counts


def corrector():
    aligner, (training, test) = model("face"), cephalogram_sets()
    on_faces = [
        drags(aligner, f.image, aligner.align(f.image, [f.box])[0], f.points, lambda *pair: FACE.error(*pair) <= 3)
        for f in faces("300w/challenging")
    ]
    aligner, on_skulls = trained("cephalograms", training)[0], []
    for record in test:
        for fit in aligner.align(image := bclm.read_image(record.image)):
            on_skulls.append(drags(aligner, image, fit, record.points, lambda p, q: np.hypot(*(p - q).T).max() <= 8))
    named = {"`300w/challenging`, until NME ≤ 3": on_faces, "`cephalograms`, until all are within 2 mm": on_skulls}
    rows = [[name, *(means := np.mean(counts, axis=0)), means[2] / means[0]] for name, counts in named.items()]
    table("Drags for each image", ["set", "others stay", "others follow", "and experts look again", "ratio"], rows)


def latency():
    rows, portrait = [], bclm.read_image(bclm.sample_photo())
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        for title, size in (("0.3 megapixels", (512, 600)), ("24 megapixels", (4527, 5305))):
            Image.fromarray(cv2.resize(portrait, size)).save(photo := folder / f"{size[0]}.jpg", quality=90)
            with Server(photo, "-m", "face", "-o", folder / f"{size[0]}.json") as server:
                page = Page(browser, server)
                for landmark in (8, 2, 14):
                    page.drag(landmark, (30, 20), steps=25, pause=40)
                times = page.tab.evaluate("performance.getEntriesByName('drag').map((each) => each.duration)")
                rows.append([title, float(np.median(times)), float(np.quantile(times, 0.95))])
                page.tab.close()
        table("From a drag to the redrawn points, in ms", ["image", "median", "95th percentile"], rows)
        source, start = linked(folder, 10_000), time.perf_counter()
        with Server(source, "-m", "face", "-o", folder / "many.json") as server:
            Page(browser, server)
            table(
                "A folder of 10,000 images",
                ["seconds from the command to the first image"],
                [[time.perf_counter() - start]],
            )


def screenshot():
    portrait = bclm.read_image(bclm.sample_photo())
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        covered = portrait.copy()
        covered[262:345, 262:365] = cv2.resize(portrait[20:130, :150], (103, 83))
        variants = {"covered": covered, "mirrored": portrait[:, ::-1], "plain": portrait, "small": portrait[::3, ::3]}
        for title, image in variants.items():
            Image.fromarray(image).save(Path(name, f"hopper-{title}.png"))
        with Server(name, "-m", "face", "-o", Path(name, "faces.json")) as server:
            page = Page(browser, server)
            page.drag(4, (-2, 2))
            page.tab.wait_for_timeout(1500)
            page.tab.screenshot(path=PICTURES / "review.jpg", quality=88)
