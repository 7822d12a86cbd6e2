"""Training the learned detector."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from bclm.core.frames import Region
from bclm.detection.learned import OUTPUTS, PADDING, SIZES, STRIDES, LearnedDetector
from bclm.training.data.dataset import Dataset
from bclm.training.data.mosaics import SIDE, Mosaic, Mosaics
from bclm.training.data.negatives import Negatives
from bclm.training.data.store import Pixels
from bclm.training.designs import DetectorDesign
from bclm.training.networks.export import export_network
from bclm.training.networks.layers import half_precision, hidden_weights, level
from bclm.training.networks.loop import DEVICE, Run, as_tensor, optimise
from bclm.training.networks.optimiser import Optimiser
from bclm.training.networks.quantise import quantised

BATCH = 16
_IGNORED, _NEAR = -1, -2  # Neither kind of cell is scored, but one that is near may win, so it learns the region.
_MIN_CONFIDENCE = 0.4


class DetectorNetwork(nn.Module):
    def __init__(self, fine_width: int) -> None:
        super().__init__()
        self.stem = level(1, 16, 0, size=6, stride=4)
        self.fine, self.coarse = level(16, fine_width, 1), level(fine_width, 48, 2)
        self.heads = nn.ModuleList(nn.Conv2d(channels, OUTPUTS, 1) for channels in (fine_width, 48))
        for head in self.heads:
            nn.init.normal_(head.get_parameter("weight"), std=0.02)
            head.get_parameter("bias").data = torch.tensor([-4, 0, 0, 1, 1, 1, 0.0])

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """From uint8 (B, H, W), each head's (B, 7, H / stride, W / stride)."""
        centred = (pixels[:, None].float() - PADDING).contiguous(memory_format=torch.channels_last)
        with half_precision(self, centred):
            fine = self.fine(self.stem(centred))
            coarse = self.coarse(fine)
        return self.heads[0](fine.float()), self.heads[1](coarse.float())


def train_detector(
    dataset: Dataset, backgrounds: Sequence[Pixels], design: DetectorDesign, run: Run
) -> tuple[LearnedDetector, int]:
    """The detector, and the number of mosaics that it saw."""
    torch.manual_seed(run.seed)
    # Pyramid levels are dense with detail, so the places are large.
    negatives = Negatives(backgrounds, dataset, smallest=0.25, upturned_share=design.upturned_share)
    mosaics = Mosaics(dataset.with_mirror_images(), backgrounds, negatives, design.zoom)
    network = DetectorNetwork(design.fine_width)
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(random: Generator, _: float) -> Tensor:
        batch = [mosaics.draw(random) for _ in range(BATCH)]
        total = torch.zeros((), device=DEVICE)
        for head, outputs in enumerate(network(as_tensor([mosaic.pixels for mosaic in batch]))):
            stride, size = STRIDES[head], SIZES[head] * design.zoom
            total = total + _head_loss(outputs, as_tensor([_targets(mosaic, stride, size) for mosaic in batch]))
            _mine(batch, outputs[:, 0].detach().cpu().numpy(), stride, size, negatives)
        return total

    optimiser = Optimiser(network, hidden_weights(network.fine, network.coarse), rate=1e-2, decay=0.02)
    steps = optimise(network, optimiser, loss, run)
    graph = export_network(network, 64, 64, any_size=True)
    if design.in_8_bits:
        random = np.random.default_rng(run.seed)
        graph = quantised(graph, ("fine", "coarse"), (mosaics.draw(random).pixels[None] for _ in range(100)))
    return LearnedDetector(graph, design.threshold, _MIN_CONFIDENCE), steps * BATCH


def _targets(mosaic: Mosaic, stride: int, size: float) -> np.ndarray:
    """What the head for objects from this size should give, (7, cells, cells); the first map is the kind of cell."""
    targets = np.zeros((OUTPUTS, SIDE // stride, SIDE // stride), np.float32)
    cells = np.arange(SIDE // stride) + 0.5
    for region in (*mosaic.bystanders, *mosaic.objects):
        octave = np.log2(region.size / size)
        x, y = (region.x + 0.5) / stride - cells, (region.y + 0.5) / stride - cells
        distance = np.hypot(x, y[:, None])
        if -0.8 < octave < 1.7:
            targets[0][(distance < max(1.3, 0.4 * region.size / stride)) & (targets[0] == 0)] = _IGNORED
        if -0.2 < octave < 1.2 and region not in mosaic.bystanders:
            rows, columns = np.nonzero((distance < 0.8) | ((distance < 1.3) & (targets[0] != 1)))
            shape = np.log(region.width / stride), np.log(region.height / stride)
            targets[:, rows, columns] = np.array([1, 0, 0, *shape, np.cos(region.angle), np.sin(region.angle)])[:, None]
            targets[0, rows, columns] = np.where(distance[rows, columns] < 0.8, 1, _NEAR)
            targets[1, rows, columns], targets[2, rows, columns] = x[columns], y[rows]
    return targets


def _head_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    there, absent, near = (targets[:, 0] == kind for kind in (1, 0, _NEAR))
    missed, mistaken = functional.softplus(-outputs[:, 0]), functional.softplus(outputs[:, 0])
    weights = outputs.new_tensor([0.7, 0.7, 1.5, 1.5, 0.7, 1.2])[:, None, None]
    misplaced = ((outputs[:, 1:] - targets[:, 1:]).abs() * weights).sum(1)
    return ((missed + misplaced) * there + 0.15 * misplaced * near + 2 * mistaken * absent).sum() / (2 * BATCH)


def _mine(batch: Sequence[Mosaic], scores: np.ndarray, stride: int, size: float, negatives: Negatives) -> None:
    """Remember the places in backgrounds where the head saw an object."""
    for mosaic, cells in zip(batch, scores, strict=True):
        for tile, image, source in mosaic.tiles:
            left, top = (int(np.ceil((edge + stride / 2) / stride)) for edge in tile.box[:2])
            right, bottom = int((tile.x + tile.width / 2) / stride), int((tile.y + tile.height / 2) / stride)
            inner = cells[top:bottom, left:right]
            if inner.size and inner.max() > -2:
                row, column = np.unravel_index(inner.argmax(), inner.shape)
                x, y = (left + column + 0.5) * stride - tile.x, (top + row + 0.5) * stride - tile.y
                place = source.placed(Region(x, y, 2.2 * size, 2.2 * size), source.width / tile.width)
                negatives.remember((image, place))
