"""CPU time, beside the peers in the same run."""

import sys
import tempfile
import time
from pathlib import Path

import cv2
from PIL import Image

from bclm.core.frames import Framing
from benchmarks import scenes
from benchmarks.data import ROOT, faces, model
from benchmarks.peers import dlib_peer, mediapipe_peer
from benchmarks.processes import timed
from benchmarks.report import table
from benchmarks.variants import paper_with_pixels_only


def run():
    from_a_box()
    whole_photos()
    other_sizes()
    whole_process()


def fastest(jobs, passes, clock=time.process_time):
    """Each job's best time in ms for one item. Passes are interleaved, so that a busy spell slows all alike."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(passes):
        for name, (function, items) in jobs.items():
            start = clock()
            for item in items:
                function(*item)
            best[name] = min(best[name], 1000 * (clock() - start) / len(items))
    return best


def from_a_box():
    some = faces("300w/private")
    aligners = {name: model(name) for name in ("face", "face-precise", "paper")}
    aligners["paper, pixel experts only"] = paper_with_pixels_only()
    jobs = {name: (aligner.align, [(f.image, [f.box]) for f in some]) for name, aligner in aligners.items()}
    jobs["dlib"] = (dlib_peer.predictor(), [(face.image, dlib_peer.rectangle(face.box)) for face in some])
    _compare("One face from a box", fastest(jobs, 9), ["dlib"])


def whole_photos():
    images = [(face.image,) for face in faces("300w/private")]
    times = fastest({name: (model(name).align, images) for name in ("face", "face-precise")}, 4)
    times["MediaPipe"] = 1000 * mediapipe_peer.process([image for (image,) in images], passes=3)[0]
    times |= fastest({"dlib": (dlib_peer.shapes, images)}, 2)
    _compare("A photo of `300w/private`, detection included", times, ["MediaPipe", "dlib"])


def other_sizes():
    some = faces("300w/private")
    images = {
        "a 64 px thumbnail": scenes.reframed(some[0], Framing(64, 64, 1.4)).image,
        "50 faces of 40 px": scenes.mosaic(some[:50])[0].image,
        "24 megapixels": cv2.resize(some[0].image, (6000, 4000)),
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, image in images.items():
            Image.fromarray(image).save(path := Path(folder) / "photo.jpg", quality=90)
            in_python = fastest({name: (model("face").align, [(image,)])}, 5)[name]
            command = fastest({name: (_run, [("-m", "bclm", "align", path)])}, 3, time.perf_counter)[name]
            rows.append([name, len(model("face").align(image)), in_python, f"{command:.0f}"])
    table("`face` on other inputs", ["image", "faces found", "`model.align`, ms", "`bclm align`, ms"], rows)


def whole_process():
    photo = ROOT / "300w/private/indoor_002.jpg"
    jobs = {name: (_run, [("-m", "bclm", "align", photo, "-m", name)]) for name in ("face", "paper")}
    jobs["dlib"] = (_run, [(dlib_peer.__file__, photo)])
    _compare("A whole process for one photo, by the clock", fastest(jobs, 7, time.perf_counter), ["dlib"])


def _run(*arguments):
    timed(sys.executable, *arguments)


def _compare(title, times, peers):
    rows = [[name, ms, *(f"{times[peer] / ms:.2f}x" for peer in peers)] for name, ms in times.items()]
    table(title, ["tool", "ms", *(f"speed against {peer}" for peer in peers)], rows)
