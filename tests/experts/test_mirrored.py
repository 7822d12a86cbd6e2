import numpy as np

from bclm.core.energies import Responses
from bclm.experts.mirrored import BothWays


class Brightness:
    def look(self, crop, points):
        return Responses(np.tile(crop, (len(points), 1, 1)), np.zeros_like(points))


def test_experts_that_are_symmetric_already_gain_nothing_from_the_mirror(random):
    crop, points = random.integers(0, 256, (20, 31), np.uint8), random.uniform(3, 17, (3, 2))
    crop, points = np.pad(crop, 6), points + 6  # so that a shift loses nothing
    plain = Brightness().look(crop, points).evidence(points, 7)
    both = BothWays(Brightness(), np.array([2, 1, 0])).look(crop, points).evidence(points, 7)
    for name in ("precision", "information", "support"):
        np.testing.assert_allclose(getattr(both, name), getattr(plain, name), atol=1e-6)
