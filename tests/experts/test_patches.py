import numpy as np
import pytest
from scipy.special import expit

from bclm.experts.features import FEATURES
from bclm.experts.patches import PatchExperts


@pytest.mark.parametrize(("feature", "size", "spacing"), [("pixels", 9, 1), ("gradients", 5, 3)])
def test_responses_equal_equation_6(random, feature, size, spacing):
    crop = random.integers(0, 256, (60, 75), np.uint8)
    features = np.pad(FEATURES[feature](crop), ((0, 0), (60, 60), (60, 60)))
    experts = PatchExperts(
        feature, random.normal(0, 0.2, (4, len(features), size, size)), random.normal(size=4), spacing
    )
    points = np.r_[[[35.2, 30.7]], random.uniform(-15, 85, (3, 2))]
    responses = experts.look(crop, points)
    offsets = (np.arange(size) - size // 2) * spacing + 60
    for (i, row, column), response in np.ndenumerate(responses.maps[:, ::5, ::3]):
        x, y = responses.origins[i].astype(int) + np.array([3 * column, 5 * row])
        patch = features[:, y + offsets[:, None], x + offsets]
        assert response == pytest.approx(expit((experts.filters[i] * patch).sum() + experts.biases[i]), rel=2e-4)
    assert np.abs(responses.origins + 11.5 - points).max() <= 0.5


@pytest.mark.parametrize("feature", FEATURES)
def test_features_ignore_added_brightness(random, feature):
    crop = random.integers(0, 150, (30, 30), np.uint8)
    np.testing.assert_allclose(FEATURES[feature](crop), FEATURES[feature](crop + 100), atol=1e-6)


@pytest.mark.parametrize(("channel", "direction"), [(0, (1, 0)), (1, (1, 1)), (2, (0, 1)), (3, (1, -1))])
def test_each_gradient_channel_sees_its_own_direction(channel, direction):
    y, x = np.indices((30, 30)) - 15
    ramp = (128 + 4 * (x * direction[0] + y * direction[1])).astype(np.uint8)
    seen = FEATURES["gradients"](ramp)[:, 15, 15]
    assert seen[channel] > 0.5 and (np.delete(seen, channel) == -1).all()
