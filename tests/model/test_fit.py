import numpy as np
import pytest

import bclm
from bclm.core.blocks import diagonal_blocks


def test_the_joint_covariance_is_positive_and_holds_the_marginals(model, portrait):
    fit = model.align(portrait)[0]
    np.testing.assert_allclose(diagonal_blocks(fit.joint_covariance), fit.covariances, atol=1e-8)
    assert np.linalg.eigvalsh(fit.joint_covariance).min() > 0


def test_pins_are_gaussian_conditioning(fit, random):
    chosen = random.choice(68, 5, replace=False)
    places = fit.points[chosen] + random.normal(0, 3, (5, 2))
    pinned = fit.condition(dict(zip(chosen, places, strict=True)))
    rows, joint = (2 * chosen[:, None] + np.arange(2)).ravel(), fit.joint_covariance
    gain = np.linalg.solve(joint[np.ix_(rows, rows)], joint[rows]).T
    np.testing.assert_array_equal(pinned.points[chosen], places)
    np.testing.assert_allclose(
        (pinned.points - fit.points).ravel(), gain @ (places - fit.points[chosen]).ravel(), atol=1e-3
    )
    np.testing.assert_allclose(pinned.joint_covariance, joint - gain @ joint[rows], atol=1e-3)
    np.testing.assert_allclose(pinned.covariances, diagonal_blocks(pinned.joint_covariance), atol=1e-8)


def test_the_order_of_pins_is_irrelevant_and_a_second_replaces_the_first(fit):
    once = fit.condition({30: (260, 240), 8: (262, 340)})
    stepwise = fit.condition({30: (0, 0)}).condition({8: (262, 340)}).condition({30: (260, 240)})
    np.testing.assert_array_equal(stepwise.points, once.points)
    assert stepwise.pins == once.pins and not fit.pins


@pytest.mark.parametrize("pins", [{68: (1, 1)}, {-1: (1, 1)}, {"nose": (1, 1)}, {3: (1, np.nan)}, {3: (1, 2, 3)}])
def test_bad_pins_are_refused(fit, pins):
    with pytest.raises(bclm.InputError, match="landmark"):
        fit.condition(pins)


def test_samples_are_seeded_and_fill_the_90_percent_ellipses(fit):
    samples, ellipses = fit.sample(2000, seed=0), fit.ellipses(0.9)
    np.testing.assert_array_equal(samples, fit.sample(2000, seed=0))
    assert np.mean([ellipses.contain(shape) for shape in samples]) == pytest.approx(0.9, abs=0.01)
    assert np.ptp(fit.condition({5: (190, 300)}).sample(50, seed=0)[:, 5], axis=0).max() < 0.01


def test_standard_errors_are_the_spread_over_samples(fit):
    samples = fit.sample(20_000, seed=0) @ (1, 1j)
    distances = np.abs(samples[:, 48] - samples[:, 54])
    angles = np.abs(np.angle((samples[:, 36] - samples[:, 30]) / (samples[:, 45] - samples[:, 30]), deg=True))
    assert fit.distance(48, 54) == pytest.approx((distances.mean(), distances.std()), rel=0.02)
    assert fit.angle(36, 30, 45) == pytest.approx((angles.mean(), angles.std()), rel=0.02)
    assert fit.distance(3, 3) == (0, 0)


def test_standard_errors_agree_with_the_joint_covariance(fit, random):
    slopes, factors = random.normal(size=(300, 136)), random.uniform(0.5, 1, 68)
    for each in (fit, fit.steadied(fit.points, factors, 0), fit.scaled(2, np.zeros(2), (9, 9))):
        np.testing.assert_allclose(diagonal_blocks(each.joint_covariance), each.covariances, atol=1e-8)
        np.testing.assert_allclose(
            each.standard_errors(slopes) ** 2, np.diag(slopes @ each.joint_covariance @ slopes.T)
        )
    with pytest.raises(bclm.InputError, match=r"pass \(N, 136\)"):
        fit.standard_errors(slopes[:, :68])


def test_a_level_is_a_probability(fit):
    with pytest.raises(bclm.InputError, match="between 0 and 1"):
        fit.ellipses(90)
