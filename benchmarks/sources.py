"""Whether ellipses hold on a collection of photos that training never saw. It uses only the training set."""

import numpy as np

import bclm
from bclm.core.blocks import squared_distances
from bclm.core.ellipses import ANCHOR, ANCHOR_LEVEL
from bclm.training.learned import OTHER_COLLECTIONS
from benchmarks.data import ROOT, Face
from benchmarks.report import percent, table

_SOURCES = ("afw", "helen", "lfpw")


def run():
    records, rows = bclm.read_annotations(ROOT / "300w/train"), []
    for taught in (("helen",), ("afw", "lfpw")):
        some = [record for record in records if record.image.name.startswith(taught)]
        model = bclm.train(some, minutes=6, backgrounds=[ROOT / "backgrounds/*[1-46-9].jpg"])
        for source in (source for source in _SOURCES if source not in taught):
            distances = np.array([_distances(model, each) for each in records if each.image.name.startswith(source)])
            needed = np.quantile(distances, ANCHOR_LEVEL) / ANCHOR
            rows.append([" and ".join(taught), source, len(distances), percent(distances.ravel() <= ANCHOR), needed])
    header = ["trained on", "scored on", "faces", "in the 90% ellipse", "factor on covariances that makes it 90%"]
    table("From one collection of `300w/train` to another, before any widening for that", header, rows)


def _distances(model, record):
    face = Face(bclm.read_image(record.image), record.points)
    (fit,) = model.align(face.image, [face.box])
    return squared_distances(fit.points - face.points, fit.covariances / OTHER_COLLECTIONS)
