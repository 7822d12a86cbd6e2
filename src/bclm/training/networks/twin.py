"""Differentiable copies of the posterior and of the learned local experts. Tests hold them equal to the originals."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from bclm.core.prior import ShapePrior
from bclm.experts.local import CHANNELS, OUTPUTS, STRIDE


class Gaussians(NamedTuple):
    """A mean (B, I, 2) and a covariance (B, I, 2, 2) for each landmark of a batch."""

    mean: Tensor
    covariance: Tensor


def product(first: Tensor, second: Tensor) -> Tensor:
    """The matrix product over a last axis of 2, for which broadcasting beats `@`."""
    return first[..., :, :1] * second[..., :1, :] + first[..., :, 1:] * second[..., 1:, :]


def determinant(blocks: Tensor) -> Tensor:
    return blocks[..., 0, 0] * blocks[..., 1, 1] - blocks[..., 0, 1] * blocks[..., 1, 0]


def inverse(blocks: Tensor) -> Tensor:
    a, b, c, d = blocks.flatten(-2).unbind(-1)
    return (torch.stack([d, -b, -c, a], -1) / (a * d - b * c)[..., None]).unflatten(-1, (2, 2))


def spread(outputs: Tensor) -> Tensor:
    """Covariances from a network's (..., 3) outputs: two log standard deviations, and a correlation."""
    x, y = outputs[..., :2].clamp(-3, 5).exp().unbind(-1)
    both = x * y * outputs[..., 2] / (1.05 * (1 + outputs[..., 2] ** 2).sqrt())
    return _symmetric(x * x, both, y * y)


def _symmetric(xx: Tensor, xy: Tensor, yy: Tensor) -> Tensor:
    return torch.stack([xx, xy, xy, yy], -1).unflatten(-1, (2, 2))


class Posterior(nn.Module):
    """`core.posterior.solve` for a batch."""

    def __init__(self, prior: ShapePrior) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(prior.mean).float())
        self.basis = nn.Buffer(torch.tensor(prior.basis.T).float().unflatten(0, (-1, 2)))
        self.residual = nn.Buffer(torch.tensor(prior.residual).float())

    def prior(self) -> ShapePrior:
        return ShapePrior(self.mean.numpy(), self.basis.flatten(0, 1).T.numpy(), self.residual.numpy())

    def forward(self, *expert_sets: Gaussians) -> Gaussians:
        precisions = [inverse(experts.covariance) for experts in expert_sets]
        offsets = [(experts.mean - self.mean)[..., None] for experts in expert_sets]
        precision = torch.stack(precisions).sum(0)  # A
        pull = torch.stack(list(map(product, precisions, offsets))).sum(0)  # A(c − μ)
        gain = inverse(torch.eye(2).to(pull) + product(self.residual, precision))  # G
        basis = self.basis.flatten(0, 1)  # Λ, (2I, K)
        weighted = torch.einsum("biuv,ivk->biuk", product(precision, gain), self.basis).flatten(1, 2)
        factor = torch.linalg.cholesky(
            torch.bmm(basis.T.expand(len(pull), -1, -1), weighted) + torch.eye(basis.shape[1]).to(pull)
        )
        spread_basis = torch.linalg.solve_triangular(factor.mT, basis, upper=True, left=False)  # ΛL⁻ᵀ
        shift = spread_basis @ (spread_basis.mT @ product(gain.mT, pull).flatten(1, 2))  # Λν
        mean = self.mean + product(gain, shift.unflatten(1, (-1, 2)) + product(self.residual, pull))[..., 0]
        x, y = spread_basis.unflatten(1, (-1, 2)).unbind(2)
        within = _symmetric((x * x).sum(-1), (x * y).sum(-1), (y * y).sum(-1))  # the blocks of ΛSΛᵀ
        within = product(product(gain, within), gain.mT)
        return Gaussians(mean, within + product(gain, self.residual))


class LocalExperts(nn.Module):
    """`experts.local.LocalExperts` for a batch."""

    def __init__(self, count: int, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.filters = nn.Parameter(torch.randn(count, CHANNELS) * 0.05)
        self.readout = nn.Parameter(torch.zeros(count, OUTPUTS, CHANNELS))
        self.biases = nn.Parameter(torch.tensor([0, 0, 0.5, 0.5, 0, -2, 1]).repeat(count, 1))
        self.steps = nn.Buffer(torch.arange(1.0 - reach, reach + 1))
        y, x = (STRIDE * axis.flatten() for axis in torch.meshgrid(self.steps, self.steps, indexing="ij"))
        self.powers = nn.Buffer(torch.stack([x, y, x * x, x * y, x * y, y * y], 1))

    def forward(self, features: Tensor, points: Tensor, landmarks: Tensor | None = None) -> tuple[Gaussians, Tensor]:
        """The energies and the support, from features (B, H, W, C) around points (B, I, 2).

        With `landmarks` (B,), each map has the one point of that landmark.
        """
        filters, readout, biases = (
            part[None] if landmarks is None else part[landmarks, None]
            for part in (self.filters, self.readout, self.biases)
        )
        batch, height, width, _ = features.shape
        features, last = features.flatten(1, 2), points.new_tensor([width - 1, height - 1])
        centres = ((points - (STRIDE - 1) / 2) / STRIDE).nan_to_num().clamp(min=0).minimum(last)
        cells = centres.floor()[..., None] + self.steps  # (B, I, 2, 2R)
        inside = (cells >= 0) & (cells <= last[:, None])
        taper = (1 - ((cells - centres[..., None]) / self.reach) ** 2) ** 2
        taper_x, taper_y = (taper * inside + 1e-30).log().unbind(2)
        x, y = (cells * inside).long().unbind(2)
        index = (y[..., None] * width + x[..., None, :]).flatten(2)

        logits = torch.bmm(filters.to(features).expand(batch, -1, -1), features.mT)
        response = (logits.gather(2, index) + (taper_y[..., None] + taper_x[..., None, :]).flatten(2)).softmax(-1)
        pooled = torch.zeros_like(logits).scatter_add_(2, index, response.to(logits)) @ features
        outputs = torch.einsum("bic,bioc->bio", pooled.float(), readout) + biases
        mean, squares = (response @ self.powers).split([2, 4], -1)
        scatter = squares.unflatten(-1, (2, 2)) - mean[..., None] * mean[..., None, :]
        centre = centres.floor() * STRIDE + (STRIDE - 1) / 2 + mean + outputs[..., :2]
        covariance = spread(outputs[..., 2:5]) + scatter * outputs[..., 5, None, None].clamp(max=5).exp()
        return Gaussians(centre, covariance), outputs[..., 6]
