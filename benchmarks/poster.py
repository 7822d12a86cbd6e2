"""The poster's comparison: BCLM, CQF and an AAM, trained on the same faces and started from the same boxes.

Each baseline takes the setting with the least median error on the validation faces.
"""

from itertools import product

import numpy as np
from matplotlib.figure import Figure

import bclm
from bclm.core.scheme import FAILURE
from bclm.detection.viola_jones import ViolaJones
from bclm.faces.scheme import FACE
from bclm.images.crops import cut
from bclm.training.data.loading import load_dataset
from bclm.training.paper import detected_region, framed
from benchmarks.baselines.aam import Appearance, Fitter
from benchmarks.baselines.cqf import cqf_stage
from benchmarks.data import PICTURES, ROOT, faces, model
from benchmarks.report import percent, table

_ITERATIONS = 15  # of the AAM, at each of its two blurs


def run():
    stage, random = model("paper").stages[0], np.random.default_rng(0)
    training, validation = load_dataset(bclm.read_annotations(ROOT / "300w/train")).folds()[0]
    crops, shapes, _ = framed(training, detected_region, random)
    held_out = list(zip(*framed(validation, detected_region, random)[:2], strict=True))[::2]
    methods = {
        "BCLM": ("as shipped", _last_step(stage)),
        "CQF": _tuned(_cqf_settings(stage, shapes), held_out),
        "AAM": _tuned(_aam_settings(crops, shapes), held_out),
        "mean shape": ("", lambda crop: stage.prior.mean),
    }
    table("Settings chosen on validation faces", ["method", "setting"], [[n, methods[n][0]] for n in ("CQF", "AAM")])

    figure, rows = Figure((9, 3.8), layout="constrained"), []
    for axes, name in zip(figure.subplots(1, 2), ("lfw", "bioid"), strict=True):
        starts = [start for face in faces(name) if (start := _start(face, stage))]
        for method, (_, fit) in methods.items():
            errors = np.array([face.target.error(frame.to_image(fit(crop))) for face, frame, crop in starts])
            found = f"{len(starts)} of {len(faces(name))}"
            rows.append([name, found, method, errors.mean(), float(np.median(errors)), percent(errors > FAILURE)])
            axes.ecdf(errors, label=method)
        axes.set(title=name, xlim=(0, 20), xlabel="error, % of the distance between the eyes", ylabel="share of faces")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    table("The poster's comparison", ["set", "faces", "method", "mean NME", "median", "above 8"], rows)
    figure.savefig(PICTURES / "poster.png", dpi=100)


def _start(face, stage):
    """The face with the frame and crop of its Viola-Jones box, chosen without regard to any method's fit."""
    frames = [stage.framing.frame(region) for region in ViolaJones().detect(face.image, 60)]
    index = face.target.match([frame.to_image(stage.prior.mean) for frame in frames])
    return None if index is None else (face, frames[index], cut(face.image, frames[index]))


def _last_step(stage):
    return lambda crop: list(stage.steps(crop))[-1].mean


def _cqf_settings(stage, shapes):
    schedules = (stage.windows, (15, 13, 11, 9, 7, 7, 5, 5), (11, 11, 9, 9, 7, 7, 5, 5))
    for modes, power, windows in product((8, 14, 20), (0.05, 0.25, 1.0), schedules):
        setting = f"{modes} modes, cost −p^{power}, windows {windows[0]} to {windows[-1]}"
        yield setting, _last_step(cqf_stage(stage, shapes, modes, power, windows))


def _aam_settings(crops, shapes):
    start = shapes.mean(axis=0)
    for feature in ("grey", "pixels", "gradients"):
        levels = [Appearance(crops, shapes, feature, blur) for blur in (2.5, 1.0)]
        for modes, textures in product(((1, 4), (3, 10), (6, 16)), (25, 100)):
            coarse, fine = (Fitter(level, count, textures) for level, count in zip(levels, modes, strict=True))

            def fit(crop, coarse=coarse, fine=fine):
                return fine.fit(crop, coarse.fit(crop, start, _ITERATIONS), _ITERATIONS)

            yield f"{feature}, {modes[0]} then {modes[1]} shape modes, {textures} texture modes", fit


def _tuned(settings, held_out):
    return min(settings, key=lambda pair: np.median([FACE.error(pair[1](crop), shape) for crop, shape in held_out]))
