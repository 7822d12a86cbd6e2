"""The network under the close-up experts, and its training."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from bclm.core.frames import Framing
from bclm.experts.close_up import CENTRE, SIDE, CloseUpExperts
from bclm.experts.local import CHANNELS, STRIDE
from bclm.training.data.dataset import Dataset
from bclm.training.data.patches import Patches
from bclm.training.data.store import Pixels
from bclm.training.networks.export import export_local, export_network
from bclm.training.networks.layers import Residual, convolution, half_precision, hidden_weights, join, level
from bclm.training.networks.loop import DEVICE, Run, as_tensor, optimise
from bclm.training.networks.losses import length, surprise
from bclm.training.networks.optimiser import Optimiser
from bclm.training.networks.twin import LocalExperts

_OBJECTS, _PATCHES_EACH = 16, 4
BATCH = _OBJECTS * _PATCHES_EACH
_WIDTHS = (16, 48, 64)
_REACH = 6


class PatchFeatures(nn.Module):
    """One network serves all landmarks, so that each learns from the others' patches. A code says which is meant."""

    def __init__(self, count: int) -> None:
        super().__init__()
        fine, middle, coarse = _WIDTHS
        self.stem = level(1, fine, 1, size=6, stride=STRIDE)
        self.down = nn.ModuleList([level(fine, middle, 1), level(middle, coarse, 2)])
        self.up, self.merge = convolution(coarse, middle, 1), Residual(middle)
        self.fine, self.coarse = convolution(fine, CHANNELS, 1), convolution(middle, CHANNELS, 1)
        self.codes = nn.Parameter(torch.randn(count, middle, 1, 1) * 0.2)

    def hidden_weights(self) -> list[Tensor]:
        return hidden_weights(self.stem[2:], self.down, self.up, self.merge, self.fine, self.coarse)

    def forward(self, patches: Tensor, landmarks: Tensor | None = None) -> Tensor:
        """From uint8 (B, SIDE, SIDE) of these landmarks, or of all in order: (B, SIDE / 4, SIDE / 4, C)."""
        pixels = functional.instance_norm(patches[:, None].float(), eps=4.0)
        codes = self.codes if landmarks is None else self.codes[landmarks]
        with half_precision(self, pixels):
            quarter = self.stem(pixels.contiguous(memory_format=torch.channels_last))
            eighth = self.down[0](quarter)
            eighth = eighth + codes.to(eighth.dtype)
            merged = self.merge(join(eighth, self.up(self.down[1](eighth))))
            return join(self.fine(quarter), self.coarse(merged)).permute(0, 2, 3, 1)


class CloseUpNetwork(nn.Module):
    def __init__(self, count: int) -> None:
        super().__init__()
        self.features, self.local = PatchFeatures(count), LocalExperts(count, _REACH)

    def export(self) -> CloseUpExperts:
        network = export_network(self.features, SIDE, SIDE, batch=len(self.local.filters))
        return CloseUpExperts(network, export_local(self.local))


def train_close_up(
    dataset: Dataset, textures: Sequence[Pixels], framing: Framing, run: Run
) -> tuple[CloseUpExperts, int]:
    """The experts, and the number of patches that they saw."""
    torch.manual_seed(run.seed)
    patches = Patches(dataset.with_mirror_images(), framing, textures)
    network = CloseUpNetwork(len(dataset.upright))
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    centres = as_tensor(np.full((BATCH, 1, 2), CENTRE))

    def loss(random: Generator, _: float) -> Tensor:
        batch = [patch for _ in range(_OBJECTS) for patch in patches.draw(_PATCHES_EACH, random)]
        pixels, points, visible, landmarks = map(as_tensor, zip(*batch, strict=True))
        energies, support = network.local(network.features(pixels, landmarks), centres, landmarks)
        errors = energies.mean - points
        seen = functional.binary_cross_entropy_with_logits(support[:, 0], visible.float())
        return (length(errors) + surprise(errors, energies.covariance)).mean() + 0.5 * seen

    steps = optimise(network, Optimiser(network, network.features.hidden_weights(), 7e-3, 0.08), loss, run)
    return network.export(), steps * BATCH
