"""Training a stage of learned experts, end to end through the closed-form posterior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from bclm.core.frames import Framing
from bclm.core.prior import ShapePrior, learn_prior
from bclm.training import damage
from bclm.training.dataset import Dataset
from bclm.training.expert_network import Architecture, ExpertNetwork, Outputs
from bclm.training.loop import DEVICE, Run, as_tensor, optimise
from bclm.training.negatives import Negatives, crop_of
from bclm.training.optimiser import Optimiser
from bclm.training.twin import determinant, inverse, product
from bclm.training.views import ANY_BOX, FROM_FIT, Jitter, Views

BATCH = 40
_MAX_MODES = 40


@dataclass(frozen=True)
class StageDesign:
    """`negatives` is the number of crops without the object that join each batch."""

    framing: Framing
    architecture: Architecture
    jitter: Jitter
    negatives: int


FIRST = StageDesign(Framing(96, 96, 1.2), Architecture((16, 32, 64, 96), (1, 1, 2, 1)), ANY_BOX, negatives=3)
SECOND = StageDesign(Framing(128, 128, 1.15), Architecture((16, 48, 80, 112), (1, 1, 2, 1)), FROM_FIT, negatives=0)


def train_network(
    dataset: Dataset, backgrounds: Sequence[np.ndarray], design: StageDesign, run: Run
) -> tuple[ExpertNetwork, ShapePrior, int]:
    """The trained network, its prior, and the number of steps taken."""
    random = np.random.default_rng(run.seed)
    torch.manual_seed(run.seed)
    dataset = dataset.with_blinks(random)
    views, weights = Views(dataset, design.framing, design.jitter, backgrounds), dataset.sampling_weights()
    negatives = Negatives(backgrounds, dataset.samples)

    def draw(count: int, random: Generator, harshness: float = 1.0) -> tuple[tuple[np.ndarray, ...], ...]:
        chosen = random.choice(len(weights), count, p=weights)
        return tuple(zip(*(views.of(dataset.samples[index], random, harshness) for index in chosen), strict=True))

    prior = learn_prior(np.array(draw(min(5000, 20 * len(weights)), random)[1]), _MAX_MODES)
    network = ExpertNetwork(design.architecture, design.framing, prior)
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    neighbours = as_tensor(np.linalg.norm(prior.mean[:, None] - prior.mean, axis=-1).argsort(axis=1)[:, 1:3])

    def loss(random: Generator, progress: float) -> Tensor:
        # Damage eases off, so that a small network ends by spending its capacity on realistic crops.
        crops, points, visible = draw(BATCH, random, harshness=1 - 0.65 * progress)
        places = [negatives.draw(random) for _ in range(design.negatives)]
        empty = [damage.degrade(damage.relight(crop_of(place, design.framing), random), random) for place in places]
        outputs = network(as_tensor([*crops, *empty]))
        total = _landmark_loss(outputs, as_tensor(points), as_tensor(visible), neighbours)
        if places:
            for place, presence in zip(places, outputs.presence[BATCH:].tolist(), strict=True):
                if presence > -2:
                    negatives.remember(place)
            total = total + _presence_loss(outputs)
        return total

    optimiser = Optimiser(network, network.features.hidden_weights(), rate=7e-3, decay=0.04)
    return network, prior, optimise(network, optimiser, loss, run)


def _landmark_loss(outputs: Outputs, labels: Tensor, visible: Tensor, neighbours: Tensor) -> Tensor:
    errors, covariances = outputs.fit.mean[:BATCH] - labels, outputs.fit.covariance[:BATCH]
    squared = product(errors[..., None, :], product(inverse(covariances), errors[..., None]))[..., 0, 0]
    surprise = (3 * squared + 1e-3).sqrt() + determinant(covariances).log() / 2  # under a Laplace density
    return (
        _length(errors)
        + 0.3 * surprise.mean()
        # Gaps between neighbours, such as an eye's opening, are small beside the error of their position.
        + 0.3 * _length(errors[:, :, None] - errors[:, neighbours])
        # The global experts must place the windows, and each set must make sense alone.
        + 0.25 * _length(outputs.whole.mean[:BATCH] - labels)
        + 0.05 * _length(outputs.wide.mean[:BATCH] - labels)
        + 0.05 * _length(outputs.narrow.mean[:BATCH] - labels)
        + 0.5 * cross_entropy(outputs.support[:BATCH], visible.float())
    )


def _presence_loss(outputs: Outputs) -> Tensor:
    there, absent, unseen = outputs.presence[:BATCH], outputs.presence[BATCH:], outputs.support[BATCH:]
    return (
        0.3 * cross_entropy(there, torch.ones_like(there))
        + 0.15 * cross_entropy(absent, torch.zeros_like(absent))
        + 0.02 * cross_entropy(unseen, torch.zeros_like(unseen))
    )


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 0.01).sqrt().mean()
