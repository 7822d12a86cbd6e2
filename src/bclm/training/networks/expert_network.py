"""The network under the learned experts, and their fit through the posterior."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from bclm.core.frames import Framing
from bclm.core.prior import ShapePrior
from bclm.experts.local import CHANNELS, STRIDE
from bclm.training.designs import Architecture
from bclm.training.networks.layers import convolution, half_precision, hidden_weights, join, level, residuals
from bclm.training.networks.twin import Gaussians, LocalExperts, Posterior, spread

_SUMMARY = 128  # features that describe the whole crop


class Features(nn.Module):
    """A U-shaped network. It is the part that runs on ONNX Runtime."""

    def __init__(self, architecture: Architecture, framing: Framing, prior: ShapePrior) -> None:
        super().__init__()
        widths, depths = architecture.widths, architecture.depths
        self.stem = level(1, widths[0], depths[0], size=6, stride=STRIDE)
        self.down = nn.ModuleList(level(*pair, depth) for pair, depth in zip(pairwise(widths), depths[1:], strict=True))
        self.up = nn.ModuleList([convolution(widths[2], widths[1], 1), convolution(widths[3], widths[2], 1)])
        self.merge = nn.ModuleList(map(residuals, widths[1:3], architecture.merges))
        self.fine, self.coarse = convolution(widths[0], CHANNELS, 1), convolution(widths[1], CHANNELS, 1)
        cells = framing.width * framing.height // 32**2
        self.summarise = nn.Sequential(
            nn.Flatten(),
            nn.Linear(widths[3] * cells, _SUMMARY, bias=False),
            nn.BatchNorm1d(_SUMMARY),
            nn.ReLU(),
        )
        self.whole = nn.Linear(_SUMMARY, 5 * len(prior.mean) + 1)
        nn.init.zeros_(self.whole.weight)
        nn.init.zeros_(self.whole.bias)
        # Outputs start at the prior, and are scaled so that one learning rate suits them all.
        count = len(prior.mean)
        start = torch.cat([torch.tensor(prior.mean).float(), torch.tensor([[1.5, 1.5, 0]]).expand(count, 3)], 1)
        self.start = nn.Buffer(functional.pad(start.flatten(), (0, 1)))
        self.scale = nn.Buffer(torch.tensor([4, 4, 0.3, 0.3, 0.3] * count + [1]))

    def hidden_weights(self) -> list[Tensor]:
        return hidden_weights(self.stem[2:], self.down, self.up, self.merge, self.fine, self.coarse, self.summarise)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """From uint8 (B, H, W): features (B, H/4, W/4, C), and the global experts' outputs (B, 5I + 1)."""
        pixels = functional.instance_norm(crops[:, None].float(), eps=4.0)
        with half_precision(self, pixels):
            quarter = self.stem(pixels.contiguous(memory_format=torch.channels_last))
            eighth = self.down[0](quarter)
            sixteenth = self.down[1](eighth)
            deepest = self.down[2](sixteenth)
            merged = self.merge[1](join(sixteenth, self.up[1](deepest)))
            merged = self.merge[0](join(eighth, self.up[0](merged)))
            features, summary = join(self.fine(quarter), self.coarse(merged)), self.summarise(deepest)
        return features.permute(0, 2, 3, 1), self.whole(summary.float()) * self.scale + self.start


class Outputs(NamedTuple):
    fit: Gaussians
    whole: Gaussians
    wide: Gaussians
    narrow: Gaussians
    support: Tensor
    presence: Tensor


class ExpertNetwork(nn.Module):
    """What `LearnedExperts` and a stage's loop compute, differentiably."""

    def __init__(self, architecture: Architecture, framing: Framing, prior: ShapePrior) -> None:
        super().__init__()
        self.features = Features(architecture, framing, prior)
        self.wide, self.narrow = (
            LocalExperts(len(prior.mean), reach=3),
            LocalExperts(len(prior.mean), reach=2),
        )
        self.posterior = Posterior(prior)

    def forward(self, crops: Tensor) -> Outputs:
        features, outputs = self.features(crops)
        each = outputs[:, :-1].unflatten(1, (-1, 5))
        whole = Gaussians(each[..., :2], spread(each[..., 2:]))
        wide, wide_support = self.wide(features, whole.mean.detach())
        with torch.no_grad():
            believed = self.posterior(whole, wide).mean
        narrow, narrow_support = self.narrow(features, believed)
        fit = self.posterior(whole, wide, narrow)
        return Outputs(fit, whole, wide, narrow, wide_support + narrow_support, outputs[:, -1])
