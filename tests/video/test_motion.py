import numpy as np

from bclm.core.energies import Evidence
from bclm.core.posterior import solve
from bclm.core.prior import ShapePrior
from bclm.video import motion


def test_the_rigid_update_is_the_posterior_of_place_and_speed(random):
    """One landmark stands for the pair (place, speed), and the evidence sees only the first."""
    root, noise, step = random.normal(size=(2, 2)), random.uniform(0.01, 0.3), random.uniform(0.01, 0.5)
    (place, both), (_, speed) = belief = root @ root.T
    state = np.array([noise, 5, place, both, speed, 0])
    gains = motion._rigid_gains(0.0, step, state)

    noise, forward = noise * motion._RIGID_NOISE, np.array([[1, step], [0, 1]])
    widening = motion._CALM_ACCELERATION * noise * np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])
    prior = ShapePrior.from_covariance(np.zeros((1, 2)), forward @ belief @ forward.T + widening)
    posterior = solve(prior, Evidence.from_precisions(np.array([[1.0, 0]]), np.diag([1 / noise, 0])[None]))
    np.testing.assert_allclose(gains, posterior.mean[0], rtol=1e-6)
    np.testing.assert_allclose(state[2:5], posterior.covariances().ravel()[[0, 1, 3]], rtol=1e-6)


def test_a_landmarks_update_is_the_posterior_of_its_random_walk(random):
    variances, noise, step = random.uniform(0.001, 0.1, 6), random.uniform(0.01, 0.3), random.uniform(0.01, 0.5)
    deformation = np.array([variances, np.zeros(6)])
    gains = motion._deformation_gains(np.zeros(6), step, noise, deformation, np.arange(6)[:, None])

    widened = variances + motion._CALM_DEFORMATION * noise * step
    prior = ShapePrior.from_covariance(np.zeros((6, 2)), np.diag(widened.repeat(2)))
    posterior = solve(prior, Evidence.from_precisions(np.ones((6, 2)), np.tile(np.eye(2) / noise, (6, 1, 1))))
    np.testing.assert_allclose(gains, posterior.mean[:, 0], rtol=1e-6)
    np.testing.assert_allclose(deformation[0], posterior.covariances()[:, 0, 0], rtol=1e-6)
