"""The labelled photos, from the folder that BCLM_DATA names."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import bclm
from bclm.core.frames import Region
from bclm.evaluation.evaluate import Case, Evaluation
from bclm.evaluation.matching import Target
from bclm.faces.scheme import FACE

ROOT = Path(os.environ["BCLM_DATA"])
PICTURES = Path(__file__).parent.parent / "docs" / "pictures"
model = cache(bclm.load)


class Face(NamedTuple):
    image: np.ndarray
    points: np.ndarray

    @property
    def box(self):
        return Region.around(self.points).box

    @property
    def target(self):
        return Target.of(bclm.Record(None, self.points), FACE)

    def case(self, fit):
        return Case.scored(bclm.Record(None, self.points), self.target, fit)

    def pick(self, fits):
        index = self.target.match([fit.points for fit in fits])
        return None if index is None else fits[index]

    def error_among(self, shapes):
        """The NME of the shape that is this face, or infinity."""
        index = self.target.match(shapes)
        return np.inf if index is None else self.target.error(shapes[index])


@cache
def faces(name):
    return [Face(bclm.read_image(record.image), record.points) for record in bclm.read_annotations(ROOT / name)]


def all_test_faces():
    return faces("300w/common") + faces("300w/challenging") + faces("300w/private")


@cache
def backgrounds():
    """Those whose number ends in 0 or 5, which the shipped models never see."""
    return [bclm.read_image(path) for path in sorted((ROOT / "backgrounds").glob("*[05].jpg"))]


def from_boxes(aligner, some):
    return Evaluation([face.case(aligner.align(face.image, [face.box])[0]) for face in some])


def detected(aligner, some):
    return Evaluation([face.case(face.pick(aligner.align(face.image))) for face in some])
