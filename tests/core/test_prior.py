import numpy as np
import pytest
from scipy.stats import multivariate_normal

from bclm.core.prior import ShapePrior, learn_prior
from tests.builders import random_prior


def truth(random, modes):
    return ShapePrior(np.zeros((12, 2)), 3 * random.normal(size=(modes, 24)), np.tile(0.2 * np.eye(2), (12, 1, 1)))


def test_draws_have_the_priors_moments(random):
    prior = random_prior(random, 3, 2)
    draws = prior.sample(40_000, seed=1).reshape(-1, 6)
    np.testing.assert_allclose(draws.mean(axis=0), prior.mean.ravel(), atol=0.1)
    np.testing.assert_allclose(np.cov(draws.T), prior.covariance, atol=0.03 * prior.covariance.max())


def test_the_evidence_finds_the_true_number_of_modes(random):
    source = truth(random, modes := random.integers(1, 7))
    learned = learn_prior(source.sample(2000, seed=0), max_modes=15)
    assert len(learned.basis) == modes
    np.testing.assert_allclose(learned.residual.mean(axis=0), source.residual[0], atol=0.02)


def test_the_predictive_prior_explains_new_shapes_better_when_there_are_few(random):
    shapes = truth(random, 4).sample(516, seed=0)

    def score(predictive):
        prior = learn_prior(shapes[:16], 10, predictive=predictive)
        return multivariate_normal(prior.mean.ravel(), prior.covariance).logpdf(shapes[16:].reshape(500, -1)).mean()

    assert score(True) > score(False) + 1


def test_identical_shapes_give_a_finite_prior():
    assert np.abs(learn_prior(np.ones((5, 4, 2)), 3).covariance).max() < 1e-9


def test_two_shapes_are_too_few():
    with pytest.raises(ValueError, match="at least 3"):
        learn_prior(np.ones((2, 4, 2)), 3)
