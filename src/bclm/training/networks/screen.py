"""Training the screen, on the proposals of the detector that it stands behind."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from bclm.core.frames import Framing, Region
from bclm.detection.learned import SMALLEST, LearnedDetector
from bclm.detection.screened import FRAMING, OUTPUTS, ScreenedDetector, correction
from bclm.images.pyramid import Pyramid
from bclm.training.data import damage
from bclm.training.data.dataset import Dataset
from bclm.training.data.negatives import Negatives, Place, crop_of
from bclm.training.data.store import Pixels
from bclm.training.data.views import FROM_PROPOSAL, Views
from bclm.training.networks.export import export_network
from bclm.training.networks.layers import half_precision, hidden_weights, level
from bclm.training.networks.loop import DEVICE, Run, as_tensor, optimise
from bclm.training.networks.optimiser import Optimiser
from bclm.training.networks.quantise import quantised

_OBJECTS, _PROPOSED, _DRAWN = 64, 48, 32  # crops in a batch; the last two kinds are without the object
_SCENE = Framing(128, 128, 1)
_LOWEST_RESOLUTION = 0.5
_THRESHOLD = -1.0  # log-odds


class ScreenNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = level(1, 16, 0, size=4, stride=2)
        summarise = nn.Flatten(), nn.Linear(48 * 4 * 4, 96, bias=False), nn.BatchNorm1d(96), nn.ReLU()
        self.body = nn.Sequential(level(16, 32, 1), level(32, 48, 1), *summarise)
        self.head = nn.Linear(96, OUTPUTS)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.scale = nn.Buffer(torch.tensor([1, 0.05, 0.05, 0.05, 0.05, 0.1]))

    def forward(self, crops: Tensor) -> Tensor:
        """From uint8 (B, 32, 32), (B, 6)."""
        pixels = functional.instance_norm(crops[:, None].float(), eps=4.0)
        with half_precision(self, pixels):
            summary = self.body(self.stem(pixels.contiguous(memory_format=torch.channels_last)))
        return self.head(summary.float()) * self.scale


def train_screen(
    proposer: LearnedDetector, dataset: Dataset, backgrounds: Sequence[Pixels], run: Run
) -> ScreenedDetector:
    torch.manual_seed(run.seed)
    views = Views(
        dataset,
        FRAMING,
        FROM_PROPOSAL,
        backgrounds,
        bend_share=0,
        cover_share=0.5,
        lowest_resolution=_LOWEST_RESOLUTION,
    )
    negatives = Negatives(backgrounds, dataset, upturned_share=0.5)
    eager = replace(proposer, threshold=proposer.threshold - 1.5)
    network = ScreenNetwork().to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(random: Generator, _: float) -> Tensor:
        shown = views.draw(_OBJECTS, random)
        wanted = as_tensor([correction(Region.of_shape(view.points, dataset.upright)) for view in shown])
        places = list(islice(_false_proposals(eager, negatives, random), _PROPOSED))
        places += [negatives.draw(random) for _ in range(_DRAWN)]
        empty = [damage.relight(crop_of(place, FRAMING), random) for place in places]
        empty = [damage.degrade(crop, random, _LOWEST_RESOLUTION) for crop in empty]
        outputs = network(as_tensor([*(view.crop for view in shown), *empty]))
        there, absent = outputs[:_OBJECTS], outputs[_OBJECTS:, 0]
        negatives.remember_tempting(places, absent.tolist())
        misplaced = ((there[:, 1:] - wanted).abs() / network.scale[1:]).mean()
        return functional.softplus(-there[:, 0]).mean() + functional.softplus(absent).mean() + 0.5 * misplaced

    optimise(network, Optimiser(network, hidden_weights(network.body), rate=5e-3, decay=0.03), loss, run)
    graph = export_network(network, FRAMING.width, FRAMING.height, any_batch=True)
    random = np.random.default_rng(run.seed)
    examples = (np.array([view.crop for view in views.draw(_OBJECTS, random)]) for _ in range(8))
    return ScreenedDetector(proposer, quantised(graph, ("body",), examples), _THRESHOLD)


def _false_proposals(proposer: LearnedDetector, negatives: Negatives, random: Generator) -> Iterator[Place]:
    """Without end. A scene that tempts the proposer nowhere counts as one place itself."""
    while True:
        image, scene = negatives.scene(random, smallest=0.6)
        found, centre = proposer.scored(Pyramid(crop_of((image, scene), _SCENE)), SMALLEST), (_SCENE.width - 1) / 2
        for _, region in found or [(0, Region(centre, centre, 32, 32))]:
            yield image, scene.placed(region._replace(x=region.x - centre, y=region.y - centre), _SCENE.scale(scene))
