import numpy as np
import pytest
from scipy.stats import multivariate_normal

from bclm.core.blocks import block_diagonal, diagonal_blocks
from bclm.core.energies import Evidence
from bclm.core.posterior import solve
from tests.builders import random_blocks, random_prior


def condition(prior, rows, values, noise):
    """Textbook conditioning on rows @ x + noise = values: the mean, the covariance and the log-evidence."""
    mean, covariance = prior.mean.ravel(), prior.covariance
    predictive = rows @ covariance @ rows.T + noise
    gain = np.linalg.solve(predictive, rows @ covariance).T
    evidence = multivariate_normal(rows @ mean, predictive).logpdf(values)
    return mean + gain @ (values - rows @ mean), covariance - gain @ rows @ covariance, evidence


def assert_equal(posterior, mean, covariance, evidence=None):
    np.testing.assert_allclose(posterior.mean.ravel(), mean, atol=1e-7)
    np.testing.assert_allclose(posterior.covariance_of(np.eye(len(covariance))), covariance, atol=1e-8)
    np.testing.assert_allclose(posterior.covariances(), diagonal_blocks(covariance), atol=1e-8)
    if evidence is not None:
        assert posterior.log_evidence() == pytest.approx(evidence, abs=1e-6)


@pytest.mark.parametrize("residual", [False, True])
def test_equals_dense_conditioning(random, residual):
    count = random.integers(1, 40)
    prior = random_prior(random, count, random.integers(1, 30), residual)
    centres, noise = prior.mean + random.normal(0, 3, (count, 2)), random_blocks(random, count)
    posterior = solve(prior, Evidence.from_precisions(centres, np.linalg.inv(noise)))
    assert_equal(posterior, *condition(prior, np.eye(2 * count), centres.ravel(), block_diagonal(noise)))


def test_without_a_residual_it_is_equation_3(random):
    prior = random_prior(random, 9, 5, residual=False)
    centres, precisions = prior.mean + random.normal(size=(9, 2)), random_blocks(random, 9)
    basis, precision = prior.basis.T, block_diagonal(precisions)
    s = np.linalg.inv(basis.T @ precision @ basis + np.eye(5))
    posterior = solve(prior, Evidence.from_precisions(centres, precisions))
    np.testing.assert_allclose(posterior.coefficients, s @ basis.T @ precision @ (centres - prior.mean).ravel())
    np.testing.assert_allclose(np.linalg.inv(posterior.factor @ posterior.factor.T), s, atol=1e-10)


def test_two_expert_sets_are_two_observations(random):
    prior = random_prior(random, 7, 6)
    centres, noises = prior.mean + random.normal(size=(2, 7, 2)), random_blocks(random, 14)
    first, second = map(Evidence.from_precisions, centres, np.linalg.inv(noises).reshape(2, 7, 2, 2))
    expected = condition(prior, np.tile(np.eye(14), (2, 1)), centres.ravel(), block_diagonal(noises))
    assert_equal(solve(prior, first + second), *expected[:2])


def test_missing_points_and_edges_are_evidence_without_precision(random):
    prior = random_prior(random, 3, 4)
    centres, normal = prior.mean + random.normal(size=(3, 2)), np.array([0.6, 0.8])
    rows = np.array([[1, 0, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0], [0, 0, *normal, 0, 0]])
    expected = condition(prior, rows, rows @ centres.ravel(), np.diag([0.5, 0.5, 0.25]))
    centres[2] = np.nan
    precisions = np.array([2 * np.eye(2), 4 * np.outer(normal, normal), np.zeros((2, 2))])
    assert_equal(solve(prior, Evidence.from_precisions(centres, precisions)), *expected)


def test_evidence_of_another_size_is_refused(random):
    with pytest.raises(ValueError, match="prior's I points"):
        solve(random_prior(random, 5, 2), Evidence.from_precisions(np.zeros((4, 2)), random_blocks(random, 4)))
