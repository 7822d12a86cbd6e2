import cv2
import numpy as np
import pytest

from bclm.core.frames import Framing, Region
from bclm.images.crops import cut


@pytest.mark.parametrize("shrink", [0.6, 1.4, 2.7, 5.5, 13, 21])
def test_a_spot_lands_where_the_frame_says(random, shrink):
    side = int(70 * shrink)
    spot, (y, x) = side / 2 + random.normal(0, 3 * shrink, 2), np.indices((side, side))
    image = (255 * np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / (18 * shrink**2)) + 0.5).astype(np.uint8)
    frame = Framing(48, 40, 1).frame(Region(side / 2, side / 2, 48 * shrink, 1, random.uniform(-3, 3)))
    crop = cut(np.dstack([image] * 3), frame)
    centre = (np.indices(crop.shape) * crop).sum(axis=(1, 2))[::-1] / crop.sum()
    np.testing.assert_allclose(centre, frame.from_image(spot), atol=0.03)


def test_fine_stripes_shrink_to_grey():
    stripes = np.tile(np.array([0, 255], np.uint8), (400, 200))
    assert np.ptp(cut(stripes, Framing(50, 50, 1).frame(Region(200, 200, 310, 310)))) <= 2


@pytest.mark.parametrize("region", [Region(-500, 5, 20, 20), Region(5, 900, 20, 20), Region(5, 5, 1e5, 1e5)])
def test_beyond_the_image_its_edge_repeats(region):
    assert (cut(np.full((9, 11), 77, np.uint8), Framing(8, 8, 1).frame(region)) == 77).all()


def test_a_crop_is_the_same_from_colour_from_grey_and_from_a_view(random):
    colour = cv2.resize(random.integers(0, 256, (30, 30, 3), np.uint8), (400, 300))
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    frame = Framing(64, 64, 1).frame(Region(*random.uniform(-20, 350, 2), *random.uniform(20, 95, 2), random.normal()))
    for other in (colour, np.asfortranarray(grey)):
        np.testing.assert_array_equal(cut(other, frame), cut(grey, frame))
