"""Finding faces, and not finding them where there are none."""

import numpy as np

from bclm.core.frames import Framing
from benchmarks import scenes
from benchmarks.data import backgrounds, detected, faces, model
from benchmarks.report import mean_of_found, percent, table


def run():
    measure(model("face"), faces("300w/private"), backgrounds())


def measure(aligner, some, empty):
    crowds = [scenes.mosaic(some[start : start + 50]) for start in range(0, len(some) - 49, 50)]
    errors = []
    for crowd in crowds:
        shapes = [fit.points for fit in aligner.align(crowd[0].image)]
        errors += [face.error_among(shapes) for face in crowd]
    results = {f"{len(crowds)} mosaics of 50 faces of 40 px": np.array(errors)}
    variants = {
        "rolled by 45°": [scenes.rolled(face, 45 if index % 2 else -45) for index, face in enumerate(some)],
        "filling a 400 px image": [scenes.reframed(face, Framing(400, 400, 1.0)) for face in some],
        "filling a 48 px thumbnail": [scenes.reframed(face, Framing(48, 48, 1.2)) for face in some],
    }
    results |= {name: detected(aligner, changed).errors for name, changed in variants.items()}
    rows = [[name, percent(np.isfinite(each)), mean_of_found(each)] for name, each in results.items()]
    table("`face` on harder scenes, made from `300w/private`", ["faces", "found", "NME"], rows)

    false = sum(len(aligner.align(image)) for image in empty)
    megapixels = sum(image.shape[0] * image.shape[1] for image in empty) / 1e6
    row = [len(empty), false, 100 * false / len(empty), false / megapixels]
    table("False faces on held-out backgrounds", ["images", "false faces", "in 100 images", "a megapixel"], [row])

    upturned = sum(len(aligner.align(face.image[::-1])) for face in some)
    table("Upright faces reported in photos that are upside down", ["photos", "faces"], [[len(some), upturned]])
