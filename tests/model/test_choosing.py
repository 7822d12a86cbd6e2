from dataclasses import replace

import pytest

from bclm.faces.scheme import FACE
from bclm.model.choosing import best_fits


def test_an_object_that_fits_two_ways_round_is_in_doubt_unless_one_is_unusual(fit):
    first, turned = (
        replace(fit, confidence=0.98),
        replace(fit, points=2 * fit.points.mean(axis=0) - fit.points, confidence=0.98),
    )
    assert [each.confidence for each in best_fits([first, first, turned], FACE, [1, 1, 1], True)] == [0.49]
    (best,) = best_fits([turned, first], FACE, [0.05, 1], True)
    assert best.points is first.points and best.confidence == pytest.approx(0.98 / 1.05)


def test_a_doubtful_small_fit_inside_another_is_a_part_of_it(fit):
    small = replace(fit, points=(fit.points + 2 * fit.points[36]) / 3)
    assert [len(best_fits([replace(small, confidence=each), fit], FACE, None, False)) for each in (0.5, 0.95)] == [1, 2]
