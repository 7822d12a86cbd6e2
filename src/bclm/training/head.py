"""Deriving the 3-D face of `faces/head.csv` from labelled photos: python -m bclm.training.head ANNOTATIONS

Each photo is a scaled view of one symmetric shape. The views and the shape are fitted in turn.
"""

import sys

import numpy as np

from bclm.faces.pose import HEAD_FILE, INNER, fit_view
from bclm.faces.scheme import FACE
from bclm.faces.templates import FIVE_POINTS
from bclm.formats.annotations import read_annotations

_ROUNDS = 60
_HEADER = "Landmarks 17 to 67 of a mean face: x, y, z in eye distances; then the weight of its x and of its y.\n"
_HEADER += "Derived from 300-W, which is for non-commercial research only."


def derive_head(faces: np.ndarray) -> np.ndarray:
    """From (N, 68, 2) labels, the table (51, 5)."""
    faces = np.ascontiguousarray(np.r_[faces, (faces * (-1, 1))[:, FACE.mirror_order]][:, INNER:])
    centred = faces - faces.mean(axis=1, keepdims=True)
    flat = (centred / centred.std(axis=(1, 2), keepdims=True)).mean(axis=0)
    # Photos cannot tell a face from its hollow mask, so the start says that the middle is nearer.
    shape, weights = np.c_[flat, 0.3 * np.abs(flat[:, 0])], np.ones_like(flat)
    for _ in range(_ROUNDS):
        rotations, views = map(np.array, zip(*(fit_view(face, shape, weights)[:2] for face in faces), strict=True))
        rolls = np.exp(-1j * np.arctan2(rotations[:, 1, 0], rotations[:, 0, 0]))[:, None]
        seen = (faces - views[:, None, :2]) @ (1, 1j) * rolls / np.exp(views[:, 2:])
        axes = (rotations[:, 0] + 1j * rotations[:, 1]) * rolls
        shape = np.linalg.lstsq(np.r_[axes.real, axes.imag], np.r_[seen.real, seen.imag])[0].T.copy()
        errors = seen - axes @ shape.T
        variances = np.c_[errors.real.var(axis=0), errors.imag.var(axis=0)]
        weights = 1 / (variances + np.median(variances))  # Lips and brows move, so they count for less.
    # The mean photo is taken to be level.
    left, _, right = np.linalg.svd(rotations.mean(axis=0))
    shape = shape @ (left @ right).T
    shape = (shape + (shape * (-1, 1, 1))[FACE.mirror_order[INNER:] - INNER]) / 2
    eyes = FIVE_POINTS[:2, INNER:] @ shape
    shape = shape / np.linalg.norm(eyes[0] - eyes[1])
    centre = (0, shape[30 - INNER, 1], shape[36 - INNER, 2])
    return np.c_[shape - centre, weights / weights.mean()]


if __name__ == "__main__":
    table = derive_head(np.array([record.points for record in read_annotations(sys.argv[1])]))
    np.savetxt(HEAD_FILE, table, "%.4f", ",", header=_HEADER)
