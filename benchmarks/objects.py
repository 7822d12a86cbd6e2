"""Training on other objects with the default settings, beside dlib's trainer. It takes 45 minutes.

Models are kept in build/, so a part can be run again without training; delete them to train anew.
"""

import json
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import bclm
from bclm.evaluation.morphometrics import ShapeComparison
from benchmarks.data import PICTURES, ROOT
from benchmarks.peers import dlib_trainer
from benchmarks.processes import BCLM, measured, timed
from benchmarks.report import percent, table
from tests.builders import with_swaps

KEPT = Path(__file__).parents[1] / "build" / "benchmarks"


def run():
    wings()
    cephalograms()
    poses()
    missing_labels()
    learning_curve()
    swaps()
    memory()


def trained(name, records, *options):
    """The model that `bclm train` makes of them, and the seconds that it took."""
    path, clock = KEPT / f"{name}.bclm", KEPT / f"{name}.seconds"
    if not clock.exists():
        bclm.write_annotations(labels := KEPT / f"{name}.json", records)
        clock.write_text(json.dumps(timed(*BCLM, "train", labels, "-o", path, *options)))
    return bclm.load(path), json.loads(clock.read_text())


def wing_fold(fold):
    records = bclm.read_annotations(ROOT / "wings/wings.tps")
    return [record for index, record in enumerate(records) if index % 4 != fold], records[fold::4]


def cephalogram_sets():
    return [bclm.read_annotations(ROOT / "cephalograms" / part / "landmarks.csv") for part in ("train", "test")]


def wings():
    splits = [wing_fold(fold) for fold in range(4)]
    _compare("`wings`, four folds, in pixels", [(f"wings-{n}", *split) for n, split in enumerate(splits)], 1.0)


def cephalograms():
    _compare("`cephalograms`, in mm", [("cephalograms", *cephalogram_sets())], 0.25)


def _compare(title, splits, scale):
    fits, theirs, labels, seconds, fitting = [], [], [], [], []
    for name, training, test in splits:
        model, took = trained(name, training)
        for image in (bclm.read_image(record.image) for record in test):
            start = time.process_time()
            fits.append(next(iter(model.align(image)), None))
            fitting.append(time.process_time() - start)
        start = time.perf_counter()
        theirs += list(dlib_trainer.predictions(training, test))
        seconds.append((took, time.perf_counter() - start))
        labels += [record.points for record in test]
    found = [fit is not None for fit in fits]
    fits, theirs, labels = [fit for fit in fits if fit], np.array(theirs)[found], np.array(labels)[found]
    ours, rows = np.array([fit.points for fit in fits]), []
    for tool, points, took in zip(("bclm", "dlib"), (ours, theirs), np.max(seconds, axis=0), strict=True):
        errors, ratio = (
            scale * np.linalg.norm(points - labels, axis=-1),
            ShapeComparison.of(labels, points).variance_ratio,
        )
        rows.append([tool, errors.mean(), float(np.median(errors)), percent(errors <= 2), ratio, took / 60])
    table(title, ["tool", "mean error", "median", "within 2", "Procrustes variance ratio", "minutes to train"], rows)
    errors, widths = np.linalg.norm(ours - labels, axis=-1), np.array([fit.ellipses().semi_axes[:, 0] for fit in fits])
    inside = [fit.ellipses(0.9).contain(points) for fit, points in zip(fits, labels, strict=True)]
    flagged = (widths >= np.quantile(widths, 0.9))[errors >= np.quantile(errors, 0.95)]
    header = ["found", "in the 90% ellipse", "worst 5% of errors among the widest 10% of ellipses", "ms an image"]
    row = [f"{sum(found)} of {len(found)}", percent(inside), percent(flagged), round(1000 * np.median(fitting))]
    table("Its uncertainty", header, [row])


def poses():
    training, test = wing_fold(3)
    model, rows = trained("wings-3", training)[0], []
    for name, signs in {"mirrored": (-1, 1), "flipped top to bottom": (1, -1), "upside down": (-1, -1)}.items():
        right = doubted = 0
        for record in test:
            fits = model.align(bclm.read_image(record.image)[:: signs[1], :: signs[0]])
            labels = np.where(np.array(signs) < 0, np.subtract(record.known_size(), 1) - record.points, record.points)
            is_right = bool(fits) and np.linalg.norm(fits[0].points - labels, axis=1).mean() < 5
            right, doubted = right + is_right, doubted + (not is_right and not (fits and fits[0].confidence >= 0.5))
        rows.append([name, len(test), right, doubted])
    others = sorted((ROOT / "backgrounds").glob("*.jpg"))[::9]
    doubted = sum(all(fit.confidence < 0.5 for fit in model.align(path)) for path in others)
    rows.append(["photos of other things", len(others), "", doubted])
    table(
        "Wings as training never showed them", ["image", "images", "fitted within 5 px", "else confidence < 0.5"], rows
    )


def _error(model, test):
    return bclm.evaluate(model, test).summary()["mean_error"]


def missing_labels():
    (training, test), random = wing_fold(3), np.random.default_rng(0)
    gapped = [replace(r, points=np.where(random.random((12, 1)) < 0.2, np.nan, r.points)) for r in training]
    whole, fewer = _error(trained("wings-3", training)[0], test), _error(trained("wings-gapped", gapped)[0], test)
    table(
        "The last fold of `wings`, in pixels",
        ["all labels", "20% removed", "change"],
        [[whole, fewer, f"{fewer / whole - 1:+.0%}"]],
    )


def learning_curve():
    (training, test), rows = wing_fold(3), []
    labels = np.array([record.points for record in test])
    for count in (10, 20, 40):
        some = [training[index] for index in np.random.default_rng(0).permutation(len(training))[:count]]
        theirs = np.linalg.norm(dlib_trainer.predictions(some, test) - labels, axis=-1).mean()
        rows.append([count, _error(trained(f"wings-of-{count}", some, "--minutes", 2)[0], test), theirs])
    table(
        "Mean error on the last fold of `wings` in pixels, with `--minutes 2`", ["training wings", "bclm", "dlib"], rows
    )
    axes, (counts, *errors) = Figure((5, 3.2), layout="constrained").add_subplot(), np.transpose(rows)
    for tool, each in zip(("bclm", "dlib"), errors, strict=True):
        axes.plot(counts, each, "o-", label=tool)
    axes.set(xlabel="training wings", ylabel="mean error, px", xticks=counts, ylim=(0, None))
    axes.legend()
    axes.figure.savefig(PICTURES / "learning_curve.png", dpi=100)


def swaps():
    records, random, found = bclm.read_annotations(ROOT / "wings/wings.tps"), np.random.default_rng(1000), []
    for _ in range(20):
        planted, truth = with_swaps(records, 5, random)
        found.append(truth <= {(each.record.origin, each.landmarks) for each in bclm.check(planted, images=False)[:10]})
    header = ["trials with all 5 planted swaps in the first 10", "alarms on the clean file"]
    table("`check` on `wings`", header, [[f"{sum(found)} of {len(found)}", len(bclm.check(records))]])


def memory():
    records, rows = cephalogram_sets()[0], []
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            some = [
                replace(r, image=Path(shutil.copy(r.image, f"{folder}/{n}.jpg")))
                for n, r in enumerate(records[:55] * copies)
            ]
            bclm.write_annotations(labels := Path(folder, "labels.json"), some)
            rows.append(
                [len(some), round(measured(*BCLM, "train", labels, "-o", f"{folder}/m.bclm", "--minutes", 1).megabytes)]
            )
    table("Peak memory of training on `cephalograms` for a minute", ["images", "MB, all processes"], rows)
