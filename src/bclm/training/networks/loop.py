"""The optimisation loop: it keeps to a time budget, saves checkpoints, and resumes from them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from bclm.files import atomic_path
from bclm.training.budget import now
from bclm.training.networks.optimiser import Optimiser

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
_SAVE_INTERVAL, _LONGEST_STEP = 30.0, 5.0  # seconds


@dataclass(frozen=True)
class Run:
    """One network's training. Given more or fewer `seconds` on resuming, it spends the same share of them."""

    seconds: float
    checkpoint: Path
    seed: int = 0


def optimise(network: nn.Module, optimiser: Optimiser, loss: Callable[[Generator, float], Tensor], run: Run) -> int:
    """Minimise `loss`, which is told the progress. Leaves the network on the CPU, and returns the steps taken."""
    progress, steps = 0.0, 0
    if run.checkpoint.exists():
        state = torch.load(run.checkpoint, map_location=DEVICE, weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.restore(state["optimiser"])
        progress, steps = state["progress"], state["steps"]
    random = np.random.default_rng([run.seed, steps])
    torch.set_flush_denormal(True)  # Tiny gradients would otherwise slow the processor several times over.
    network.train()
    saved = clock = now()
    while progress < 1:
        loss(random, progress).backward()
        optimiser.step(progress)
        earlier, clock = clock, now()
        # A step is capped, so that a laptop's sleep does not use up the budget.
        progress, steps = progress + min(clock - earlier, _LONGEST_STEP) / run.seconds, steps + 1
        if progress >= 1 or clock - saved > _SAVE_INTERVAL:
            state = {"network": network.state_dict(), "optimiser": optimiser.state()}
            with atomic_path(run.checkpoint) as scratch:
                torch.save(state | {"progress": progress, "steps": steps}, scratch)
            saved = clock
    torch.set_flush_denormal(False)
    network.cpu().eval()
    return steps


def as_tensor(arrays: object) -> Tensor:
    """A batch of arrays on the training device, with floats in single precision."""
    tensor = torch.from_numpy(np.array(arrays))
    return tensor.to(DEVICE, torch.float32 if tensor.is_floating_point() else None)
