import numpy as np
import pytest

from bclm.core.energies import Responses


def test_moments_equal_a_plain_loop(random):
    height, width = random.integers(3, 30, 2)
    maps, origins = random.random((20, height, width)) ** 6, random.integers(-50, 50, (20, 2))
    points, window = origins + random.random((20, 2)) * (width - 1, height - 1), 2 * random.integers(1, 11) + 1
    evidence = Responses(maps, origins, weight=0.5).evidence(points, window)
    for i, response in enumerate(maps):
        pixels, weights = [], []
        for (row, column), p in np.ndenumerate(response):
            if np.abs(origins[i] + (column, row) - np.round(points[i])).max() <= window // 2:
                pixels.append(origins[i] + (column, row))
                weights.append(p)
        covariance = np.cov(np.transpose(pixels), aweights=weights, bias=True) + np.eye(2) / 12
        np.testing.assert_allclose(0.5 * np.linalg.inv(evidence.precision[i]), covariance, atol=1e-4)
        centre = np.linalg.solve(evidence.precision[i], evidence.information[i])
        np.testing.assert_allclose(centre, np.average(pixels, axis=0, weights=weights), atol=1e-4)
        assert evidence.support[i] == pytest.approx(np.log(sum(weights)), abs=1e-3)


def test_a_one_pixel_peak_has_a_pixels_variance():
    maps = np.zeros((1, 9, 9))
    maps[0, 2, 6] = 1
    evidence = Responses(maps, np.zeros((1, 2))).evidence(np.array([[4.0, 4.0]]), 9)
    np.testing.assert_allclose(evidence.precision[0], 12 * np.eye(2), atol=1e-6)
    np.testing.assert_allclose(evidence.information[0], [72, 24])


@pytest.mark.parametrize("point", [(-30.0, 4.0), (4.0, 500.0), (1e9, -1e9)])
def test_a_window_off_the_map_says_nothing(point):
    evidence = Responses(np.ones((1, 9, 9)), np.zeros((1, 2))).evidence(np.array([point]), 5)
    assert not evidence.precision.any() and not evidence.information.any()
