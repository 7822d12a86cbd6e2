import numpy as np
import pytest

from bclm.core.frames import Framing, Region, distinct, overlap
from tests.builders import KITE


def test_the_region_of_a_moved_shape_moves_with_it(random):
    angle, scale = random.uniform(-3, 3), random.uniform(0.5, 4)
    turn = scale * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    points = KITE @ turn + 100
    points[4] = np.nan
    expected = (*(np.array([1, 1]) @ turn + 100), 62 * scale, 42 * scale, angle, False)
    assert Region.of_shape(points, KITE) == pytest.approx(expected)


def test_a_frame_is_centred_on_its_region_and_holds_it():
    frame = Framing(40, 20, 1.25).frame(Region(100, 50, 32, 32, np.pi / 2))
    np.testing.assert_allclose(frame.to_image(np.array([[19.5, 9.5], [20.5, 9.5]])), [[100, 50], [100, 52]])
    np.testing.assert_allclose(frame.from_image(np.array([[84.0, 50]])), [[19.5, 17.5]])


def test_overlap_is_intersection_over_union():
    assert overlap((0, 0, 2, 2), (1, 1, 2, 2)) == pytest.approx(1 / 7)
    assert overlap((0, 0, 2, 2), (5, 5, 2, 2)) == overlap((0, 0, 0, 0), (0, 0, 0, 0)) == 0


def test_a_dropped_box_suppresses_nothing():
    assert distinct([(0, 0, 10, 10), (4, 0, 10, 10), (8, 0, 10, 10)], 0.3) == [0, 2]
