import numpy as np

from bclm.faces.eyelids import lower_eyelids
from bclm.faces.scheme import FACE, eye_aspect_ratios
from bclm.images.crops import to_grey


def test_the_mirror_pairs_map_a_frontal_face_onto_itself(fit):
    mirrored = FACE.mirrored(fit.points, 0)
    mirrored += fit.points.mean(axis=0) - mirrored.mean(axis=0)
    assert np.linalg.norm(mirrored - fit.points, axis=1).max() < 0.2 * fit.distance(36, 45).value


def test_lowering_the_lids_changes_only_the_eyes(portrait, fit):
    grey = to_grey(portrait)
    image, points = lower_eyelids(grey, fit.points, 0.75)
    np.testing.assert_allclose(eye_aspect_ratios(points), eye_aspect_ratios(fit.points) / 4, atol=0.03)
    assert np.flatnonzero((points != fit.points).any(axis=1)).tolist() == [37, 38, 43, 44]
    rows = np.flatnonzero((image != grey).any(axis=1))
    assert fit.points[17:27, 1].min() < rows.min() < rows.max() < fit.points[30, 1]
