"""Several expert sets that were trained for the same job."""

from dataclasses import dataclass

import numpy as np

from bclm.core.energies import Evidence
from bclm.experts.protocol import ExpertSet, Search


@dataclass(frozen=True, eq=False)
class Committee:
    """Their evidence is averaged, not summed, since they see the same pixels."""

    members: tuple[ExpertSet, ...]

    def look(self, crop: np.ndarray, points: np.ndarray) -> "_Searches":
        return _Searches([member.look(crop, points) for member in self.members])


@dataclass(frozen=True, eq=False)
class _Searches:
    searches: list[Search]

    def evidence(self, points: np.ndarray, window: int) -> Evidence:
        return Evidence.mean([search.evidence(points, window) for search in self.searches])
