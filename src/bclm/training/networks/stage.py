"""Training a stage of learned experts, end to end through the closed-form posterior."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from bclm.core.prior import learn_prior
from bclm.model.stage import Stage
from bclm.training.data import damage
from bclm.training.data.dataset import Dataset
from bclm.training.data.negatives import Negatives, crop_of
from bclm.training.data.store import Pixels
from bclm.training.data.views import Views
from bclm.training.designs import StageDesign
from bclm.training.networks.expert_network import ExpertNetwork, Outputs
from bclm.training.networks.export import export_experts
from bclm.training.networks.loop import DEVICE, Run, as_tensor, optimise
from bclm.training.networks.losses import length, surprise
from bclm.training.networks.optimiser import Optimiser
from bclm.training.networks.quantise import quantised

_MAX_MODES = 40


def train_stage(dataset: Dataset, backgrounds: Sequence[Pixels], design: StageDesign, run: Run) -> tuple[Stage, int]:
    """The stage, and the number of crops that it saw."""
    random = np.random.default_rng(run.seed)
    torch.manual_seed(run.seed)
    dataset = dataset.with_blinks(random)
    views = Views(dataset, design.framing, design.jitter, backgrounds, design.bend_share)
    negatives = Negatives(
        backgrounds, dataset, wrong_pose_share=design.wrong_pose_share, upturned_share=design.upturned_share
    )

    def draw(count: int, random: Generator, harshness: float = 1.0) -> tuple[tuple[np.ndarray, ...], ...]:
        return tuple(zip(*views.draw(count, random, harshness), strict=True))

    shapes = [draw(50, random)[1] for _ in range(max(20, len(dataset.upright) * 3 // 2))]
    prior = learn_prior(np.concatenate(shapes), _MAX_MODES)
    network = ExpertNetwork(design.architecture, design.framing, prior)
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    neighbours = as_tensor(np.linalg.norm(prior.mean[:, None] - prior.mean, axis=-1).argsort(axis=1)[:, 1:3])

    def loss(random: Generator, progress: float) -> Tensor:
        # Damage eases off, so that a small network ends by spending its capacity on realistic crops.
        crops, *labels = draw(design.batch, random, harshness=1 - 0.8 * progress)
        places = [negatives.draw(random) for _ in range(design.negatives)]
        empty = [damage.degrade(damage.relight(crop_of(place, design.framing), random), random) for place in places]
        outputs = network(as_tensor([*crops, *empty]))
        total = _landmark_loss(outputs, neighbours, *map(as_tensor, labels))
        if places:
            negatives.remember_tempting(places, outputs.presence[design.batch :].tolist())
            total = total + _presence_loss(outputs, design.batch)
        return total

    steps = optimise(network, Optimiser(network, network.features.hidden_weights(), rate=7e-3, decay=0.04), loss, run)
    experts = export_experts(network, design.framing)
    if design.in_8_bits:
        examples = (np.array([crop]) for crop in draw(200, random, harshness=0.3)[0])
        experts = replace(experts, network=quantised(experts.network, ("down", "merge"), examples))
    return Stage(design.framing, network.posterior.prior(), (experts,), experts.windows), steps * design.batch


def _landmark_loss(outputs: Outputs, neighbours: Tensor, points: Tensor, visible: Tensor, labelled: Tensor) -> Tensor:
    batch = len(points)
    errors = outputs.fit.mean[:batch] - points
    costs = (
        length(errors)
        + 0.3 * surprise(errors, outputs.fit.covariance[:batch])
        # Gaps between neighbours, such as an eye's opening, are small beside the error of their position.
        + 0.3 * (length(errors[:, :, None] - errors[:, neighbours]) * labelled[:, neighbours]).mean(-1)
        # The global experts must place the windows, and each set must make sense alone.
        + 0.25 * length(outputs.whole.mean[:batch] - points)
        + 0.05 * length(outputs.wide.mean[:batch] - points)
        + 0.05 * length(outputs.narrow.mean[:batch] - points)
        + 0.5 * cross_entropy(outputs.support[:batch], visible.float(), reduction="none")
    )
    return (costs * labelled).sum() / labelled.sum()


def _presence_loss(outputs: Outputs, batch: int) -> Tensor:
    there, absent, unseen = outputs.presence[:batch], outputs.presence[batch:], outputs.support[batch:]
    return (
        0.3 * cross_entropy(there, torch.ones_like(there))
        + 0.15 * cross_entropy(absent, torch.zeros_like(absent))
        + 0.02 * cross_entropy(unseen, torch.zeros_like(unseen))
    )
