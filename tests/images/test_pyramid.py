import cv2
import numpy as np

from bclm.core.frames import Framing, Region
from bclm.images.crops import cut
from bclm.images.pyramid import Pyramid


def test_a_crop_is_that_of_the_full_image(random):
    image, framing = cv2.resize(random.integers(0, 256, (9, 9, 3), np.uint8), (1001, 777)), Framing(32, 32, 1.2)
    pyramid = Pyramid(image)
    for size in (20, 45, 90, 170, 400):
        region = Region(*random.uniform(350, 420, 2), size, size, random.normal())
        assert np.abs(pyramid.cut(region, framing) - cut(image, framing.frame(region)).astype(int)).mean() < 1


def test_levels_end_before_the_image_does():
    pyramid = Pyramid(np.zeros((5, 900), np.uint8))
    assert [pyramid.level(shrink)[1] for shrink in (0.1, 1.99, 2, 3.9, 4, 1e6)] == [1, 1, 2, 2, 4, 4]
