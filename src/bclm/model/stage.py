"""A stage: the paper's shrinking-window loop, in one frame."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bclm.core.frames import Frame, Framing, Region
from bclm.core.posterior import Posterior, solve
from bclm.core.prior import ShapePrior
from bclm.experts.protocol import ExpertSet
from bclm.images.crops import cut


class Belief(NamedTuple):
    """A posterior, and the frame whose pixels it is measured in.

    `presence` is the log-odds that the object is there, summed over the stages so far.
    """

    posterior: Posterior
    frame: Frame
    presence: float

    @property
    def points(self) -> np.ndarray:
        """The posterior mean, in the image."""
        return self.frame.to_image(self.posterior.mean)


@dataclass(frozen=True, eq=False)
class Stage:
    """`windows` are the sizes L that the experts search, in turn."""

    framing: Framing
    prior: ShapePrior
    expert_sets: tuple[ExpertSet, ...]
    windows: tuple[int, ...]

    def __post_init__(self) -> None:
        if not self.expert_sets or not self.windows:
            raise ValueError("a stage needs at least one expert set and one window")

    def fit(self, image: np.ndarray, region: Region, give_up: float = -math.inf) -> Belief:
        """It stops early if the log-odds that the object is there fall below `give_up`."""
        frame = self.framing.frame(region)
        for posterior in self.steps(cut(image, frame)):
            if posterior.evidence.presence < give_up:
                break
        return Belief(posterior, frame, posterior.evidence.presence)

    def fit_around(self, image: np.ndarray, region: Region, points: np.ndarray) -> Belief:
        """With the last window on these points of the image, which come from knowledge that the experts lack."""
        frame = self.framing.frame(region)
        crop, points = cut(image, frame), frame.from_image(points)
        first, *others = [experts.look(crop, points).evidence(points, self.windows[-1]) for experts in self.expert_sets]
        posterior = solve(self.prior, sum(others, first))
        return Belief(posterior, frame, posterior.evidence.presence)

    def steps(self, crop: np.ndarray) -> Iterator[Posterior]:
        """The posterior after each window. Each window's evidence replaces the last's."""
        points = self.prior.mean  # ν = 0
        first, *others = [experts.look(crop, points) for experts in self.expert_sets]
        for window in self.windows:
            evidence = first.evidence(points, window)
            for search in others:
                evidence += search.evidence(points, window)
            posterior = solve(self.prior, evidence)
            points = posterior.mean
            yield posterior
