import numpy as np
import pytest
from PIL import Image

import bclm


def test_figures_follow_their_definitions_and_count_the_missed(face, fit, tmp_path):
    Image.new("L", (600, 600)).save(tmp_path / "blank.png")
    step = np.array([fit.distance(36, 45).value / 100, 0])
    records = [bclm.Record(bclm.sample_photo(), fit.points + error * step) for error in (0, 2, 19)]
    figures = bclm.evaluate(face, [*records, bclm.Record(tmp_path / "blank.png", fit.points)]).summary()
    inside = np.mean([fit.ellipses(0.9).contain(record.points) for record in records])
    expected = {"objects": 4, "missed": 1, "mean_nme": 7, "median_nme": 2, "auc": 1.75 / 4, "failure_rate": 0.5}
    assert {key: figures[key] for key in expected} == pytest.approx(expected)
    assert figures["coverage_90"] == pytest.approx(inside)


def test_five_points_are_scored_by_the_eye_centres(face, fit):
    labels = np.array([fit.points[36:42].mean(axis=0), fit.points[42:48].mean(axis=0), *fit.points[[30, 48, 54]]])
    labels[2, 1] += np.linalg.norm(labels[0] - labels[1]) / 10
    assert bclm.evaluate(face, [bclm.Record(bclm.sample_photo(), labels)]).errors == pytest.approx([2])


def test_labels_of_another_scheme_are_refused(face):
    with pytest.raises(bclm.InputError, match="19 landmarks, but the model has 68"):
        bclm.evaluate(face, [bclm.Record(bclm.sample_photo(), np.zeros((19, 2)))])
