"""Muon (Jordan et al., 2024) for hidden layers, and AdamW for the rest."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn


class Optimiser:
    """PyTorch's own Muon takes no convolutions and works in bfloat16, which most processors emulate slowly."""

    def __init__(self, network: nn.Module, hidden: Iterable[Tensor], rate: float, decay: float) -> None:
        self._hidden = list(hidden)
        self._momenta = [torch.zeros_like(weight) for weight in self._hidden]
        self._all = list(network.parameters())
        rest = [weight for weight in self._all if not any(weight is other for other in self._hidden)]
        self._adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
        self._rate, self._decay = rate, decay

    @torch.no_grad()
    def step(self, progress: float) -> None:
        """Apply and clear the gradients. The rate warms up, holds, and falls to 0 as `progress` nears 1."""
        rate = self._rate * min(0.05 + progress / 0.01, 1, (1 - progress) / 0.75 + 0.003)
        if nn.utils.clip_grad_norm_(self._all, 10.0).isfinite():
            self._adam.param_groups[0]["lr"] = rate
            self._adam.step()
            for weight, momentum in zip(self._hidden, self._momenta, strict=True):
                assert weight.grad is not None
                momentum.lerp_(weight.grad, 0.08)
                update = _orthogonalise(weight.grad.lerp(momentum, 0.92).flatten(1))
                # This factor gives the update the size of Adam's, so that the two share a rate.
                size = 0.2 * max(update.shape) ** 0.5
                weight.mul_(1 - rate * self._decay).sub_(update.reshape(weight.shape), alpha=rate * size)
        for weight in self._all:
            weight.grad = None

    def state(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "momenta": self._momenta}

    def restore(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        self._momenta = state["momenta"]


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Push all singular values towards 1, by Newton–Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-9)
    # Iterating on the small Gram matrix spares most products with the wide one.
    gram, transform = matrix @ matrix.T, torch.eye(len(matrix)).to(matrix)
    identity = transform
    for _ in range(5):
        step = 3.4445 * identity + torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        gram, transform = step @ gram @ step, step @ transform
    return transform @ matrix
