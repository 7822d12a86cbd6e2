import numpy as np
import pytest
from scipy.stats import chi2, f, multivariate_t

from bclm.core.blocks import squared_distances
from bclm.core.ellipses import ellipses, log_density, squared_radius
from tests.builders import random_blocks


def test_without_a_heavy_tail_radii_are_gaussian():
    for level in (0.2, 0.5, 0.9, 0.99):
        assert squared_radius(level, 1e9) == pytest.approx(chi2.ppf(level, 2))


def test_ellipses_hold_their_share_of_student_t_errors(random):
    covariance = random_blocks(random, 1)[0]
    source = multivariate_t(shape=covariance * chi2.ppf(0.9, 2) / (2 * f.ppf(0.9, 2, 5)), df=5, seed=0)
    errors, covariances = source.rvs(20_000), np.tile(covariance, (20_000, 1, 1))
    for level in (0.5, 0.9, 0.95):
        inside = ellipses(np.zeros_like(errors), covariances, level, 5).contain(errors)
        assert inside.mean() == pytest.approx(level, abs=0.012)
    np.testing.assert_allclose(
        log_density(squared_distances(errors, covariances), covariances, 5), source.logpdf(errors)
    )
