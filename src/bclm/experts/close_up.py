"""Local experts that each see their own patch."""

from dataclasses import dataclass

import numpy as np

from bclm.core.energies import Evidence
from bclm.core.frames import Frame
from bclm.experts.local import LocalExperts
from bclm.experts.network import Network

SIDE = 64
CENTRE = (SIDE - 1) / 2


@dataclass(frozen=True, eq=False)
class CloseUpExperts:
    """The network maps the I patches to a feature map each."""

    network: Network
    local: LocalExperts

    def evidence(self, patches: np.ndarray) -> Evidence:
        """From uint8 (I, SIDE, SIDE), in pixels from each patch's centre."""
        (features,) = self.network(patches)
        # Stacked, the maps are one tall map with a window in each part.
        centres = CENTRE + np.outer(np.arange(len(patches)), (0, SIDE))
        evidence = self.local.added_to(Evidence.none(len(patches)), np.concatenate(features), centres)
        return evidence.moved(np.eye(2), -centres)


def patch_frame(linear: np.ndarray, point: np.ndarray) -> Frame:
    """The patch centred on a point of the image, whose axes there are the columns of `linear`."""
    return Frame(np.column_stack([linear, point - linear.sum(axis=1) * CENTRE]), SIDE, SIDE)
