import numpy as np
import pytest

from bclm.core.frames import moved
from bclm.core.shapes import turn_by
from bclm.evaluation.morphometrics import ShapeComparison, upright_offsets
from tests.builders import KITE


def test_shrinking_by_a_factor_shows_as_that_slope_and_its_square(random):
    changes, poses = random.normal(0, 0.5, (40, 5, 2)), [turn_by(angle) * (1 + angle) for angle in random.random(40)]
    labels, fits = (np.array(list(map(moved, KITE + share * changes, poses))) for share in (1, 0.8))
    comparison = ShapeComparison.of(labels, fits)
    assert comparison.slopes()[0] == pytest.approx(0.8, abs=0.01)
    assert comparison.variance_ratio == pytest.approx(0.64, abs=0.01)


def test_a_bias_does_not_cancel_between_turned_and_mirrored_objects(random):
    poses = [turn_by(random.uniform(0, 6)) * (side, 1, 1) for side in (1, -1, -1, -1)]
    fits, offsets = (np.array([moved(shape, pose) for pose in poses]) for shape in (KITE, np.tile([1.0, -2], (5, 1))))
    np.testing.assert_allclose(upright_offsets(offsets, fits, KITE / 9), np.tile([1, -2], (4, 5, 1)), atol=1e-9)
