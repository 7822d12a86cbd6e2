"""The last step for large objects: local experts on patches cut from the image itself, around each landmark."""

from dataclasses import dataclass

import numpy as np

from bclm.core.energies import Evidence
from bclm.core.frames import Framing, Region
from bclm.core.posterior import solve
from bclm.experts.close_up import SIDE, CloseUpExperts, patch_frame
from bclm.images.crops import cut
from bclm.model.stage import Belief

_LOOKS = 2


@dataclass(frozen=True, eq=False)
class CloseUp:
    """`framing` sets the patches' scale: they are parts of a crop of that size, which is never cut whole.

    The two weights scale this step's evidence and that of the stage before. They come from held-out
    objects, since both networks are surer of their training images than they should be of others.
    """

    framing: Framing
    members: tuple[CloseUpExperts, ...]
    weight: float = 1.0
    earlier_weight: float = 1.0

    def refine(self, image: np.ndarray, belief: Belief, region: Region) -> Belief:
        refined = belief
        for _ in range(_LOOKS):  # Each look's evidence replaces the last's.
            refined = self.fused(belief, self.evidence(image, belief, refined.points, region))
        return refined

    def evidence(self, image: np.ndarray, belief: Belief, points: np.ndarray, region: Region) -> Evidence:
        """From patches around these points of the image, in the belief's frame."""
        frame = self.framing.frame(region)
        patches = np.empty((len(points), SIDE, SIDE), np.uint8)
        for patch, point in zip(patches, points, strict=True):
            patch[:] = cut(image, patch_frame(frame.matrix[:, :2], point))
        evidence = Evidence.mean([member.evidence(patches) for member in self.members])
        linear = np.linalg.solve(belief.frame.matrix[:, :2], frame.matrix[:, :2])
        return evidence.moved(linear, belief.frame.from_image(points))

    def fused(self, belief: Belief, evidence: Evidence) -> Belief:
        earlier = belief.posterior
        both = earlier.evidence.sharpened(self.earlier_weight) + evidence.sharpened(self.weight)
        return belief._replace(posterior=solve(earlier.prior, both))
