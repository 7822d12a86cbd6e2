"""Three expert sets on one network: global experts, then local experts in a wide and in a narrow window."""

from dataclasses import dataclass

import numpy as np

from bclm.core.compiled import compiled
from bclm.core.energies import Evidence, add_energy
from bclm.experts.local import LocalExperts, spread
from bclm.experts.network import Network


@dataclass(frozen=True, eq=False)
class LearnedExperts:
    """The network maps a crop to a feature map, and to the global experts' c and A for every landmark.

    The `wide` experts search around the global experts' centres. The `narrow` ones search around the
    belief, and join in once the stage's window has shrunk to their own.
    """

    network: Network
    wide: LocalExperts
    narrow: LocalExperts

    @property
    def windows(self) -> tuple[int, int]:
        """The schedule that these experts were trained in."""
        return self.wide.window, self.narrow.window

    def look(self, crop: np.ndarray, points: np.ndarray) -> "LearnedSearch":
        features, centres, whole = self.globally(crop)
        return LearnedSearch(features, self.wide.added_to(whole, features, centres), self.narrow)

    def globally(self, crop: np.ndarray) -> tuple[np.ndarray, np.ndarray, Evidence]:
        """The feature map, and the global experts' centres and evidence."""
        features, outputs = self.network(crop[None])
        centres, *evidence = _global_evidence(outputs[0])
        return features[0], centres, Evidence(*evidence)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class LearnedSearch:
    features: np.ndarray
    coarse: Evidence
    narrow: LocalExperts

    def evidence(self, points: np.ndarray, window: int) -> Evidence:
        return self.coarse if window > self.narrow.window else self.narrow.added_to(self.coarse, self.features, points)


@compiled
def _global_evidence(outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """`outputs` hold each landmark's centre (2) and covariance (3), and last the presence."""
    count = len(outputs) // 5
    centres, precision, information = np.empty((count, 2)), np.zeros((count, 2, 2)), np.zeros((count, 2))
    for i in range(count):
        centres[i, 0], centres[i, 1] = outputs[5 * i], outputs[5 * i + 1]
        xx, xy, yy = spread(float(outputs[5 * i + 2]), float(outputs[5 * i + 3]), float(outputs[5 * i + 4]))
        add_energy(precision, information, i, centres[i, 0], centres[i, 1], xx, xy, yy)
    return centres, precision, information, np.zeros(count), float(outputs[-1])
