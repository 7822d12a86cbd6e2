import numpy as np
import pytest
import torch

from bclm.core.energies import Evidence
from bclm.core.frames import Framing
from bclm.core.posterior import solve
from bclm.experts.close_up import CENTRE, SIDE
from bclm.model.stage import Stage
from bclm.training.designs import Architecture
from bclm.training.networks import twin
from bclm.training.networks.close_up import CloseUpNetwork
from bclm.training.networks.expert_network import ExpertNetwork
from bclm.training.networks.export import export_experts
from tests.builders import random_blocks, random_prior


def test_the_differentiable_posterior_equals_the_fast_one(random):
    prior = random_prior(random, 11, 7)
    sets = [(prior.mean + random.normal(size=(11, 2)), random_blocks(random, 11)) for _ in range(2)]
    first, second = (Evidence.from_precisions(mean, np.linalg.inv(covariance)) for mean, covariance in sets)
    fast = solve(prior, first + second)
    slow = twin.Posterior(prior)(*(twin.Gaussians(*(torch.tensor(a[None]).float() for a in each)) for each in sets))
    np.testing.assert_allclose(slow.mean[0], fast.mean, atol=1e-3)
    np.testing.assert_allclose(slow.covariance[0], fast.covariances(), atol=1e-3)


def test_an_exported_stage_computes_what_was_trained(random):
    torch.manual_seed(int(random.integers(100)))
    framing, prior = Framing(96, 64, 1), random_prior(random, 12, 5)  # Some landmarks lie beyond the crop.
    network = ExpertNetwork(Architecture((8, 8, 8, 8), (1, 1, 1, 1)), framing, prior).eval().requires_grad_(False)
    for weight in network.parameters():
        weight += 0.1 * torch.randn_like(weight)
    crop, experts = random.integers(0, 256, (64, 96), np.uint8), export_experts(network, framing)
    slow = network(torch.tensor(crop[None]))
    *_, fast = Stage(framing, prior, (experts,), experts.windows).steps(crop)
    np.testing.assert_allclose(slow.fit.mean[0], fast.mean, atol=5e-3)
    np.testing.assert_allclose(slow.fit.covariance[0], fast.covariances(), rtol=5e-3, atol=1e-3)
    np.testing.assert_allclose(slow.support[0], fast.evidence.support, atol=5e-3)
    assert slow.presence.item() == pytest.approx(fast.evidence.presence, abs=1e-3)


def test_exported_close_up_experts_compute_what_was_trained(random):
    torch.manual_seed(int(random.integers(100)))
    network = CloseUpNetwork(3).eval().requires_grad_(False)
    for weight in network.parameters():
        weight += 0.03 * torch.randn_like(weight)
    patches, order = random.integers(0, 256, (3, SIDE, SIDE), np.uint8), torch.tensor([2, 0, 1])
    features = network.features(torch.tensor(patches)[order], order)
    slow, _ = network.local(features, torch.full((3, 1, 2), CENTRE), order)
    fast = network.export().evidence(patches)
    covariances = np.linalg.inv(fast.precision)
    np.testing.assert_allclose(slow.covariance[:, 0], covariances[order], rtol=5e-3, atol=1e-3)
    np.testing.assert_allclose(
        slow.mean[:, 0] - CENTRE, (covariances @ fast.information[..., None])[order, :, 0], atol=5e-3
    )
