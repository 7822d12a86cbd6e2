"""Training the paper's experts: one logistic regression for each landmark (equation 6)."""

import numpy as np
from numpy.random import Generator

from bclm.core.compiled import compiled
from bclm.experts.features import FEATURES
from bclm.experts.patches import MAP_SIZE, PatchExperts, copy_patch
from bclm.progress import tracked
from bclm.training.logistic import logistic_regression

_PATCHES = 50_000  # for each landmark
_RIDGE = 3e-3  # for each positive patch
_NEWTON_STEPS = 6
_MISALIGNED = 2.0  # pixels from the label


def train_patch_experts(
    feature: str, crops: np.ndarray, shapes: np.ndarray, size: int, spacing: int, random: Generator
) -> PatchExperts:
    """Learn to tell the `size` × `size` patch on each point of `shapes` (N, I, 2) from those around it."""
    features = np.empty((len(crops), *FEATURES[feature](crops[0]).shape), np.float32)
    for index, crop in enumerate(crops):
        features[index] = FEATURES[feature](crop)
    negatives = max(6, _PATCHES // len(crops) - 1)
    sources = np.repeat(np.arange(len(crops)), 1 + negatives)
    aligned = np.arange(len(sources)) % (1 + negatives) == 0
    weights = []
    for landmark in tracked(range(shapes.shape[1]), f"Training experts on {feature}"):
        radii = random.uniform(_MISALIGNED, MAP_SIZE / 2, len(sources)) * ~aligned
        angles = random.uniform(0, 2 * np.pi, len(sources))
        centres = shapes[sources, landmark] + (radii * [np.cos(angles), np.sin(angles)]).T
        known = ~np.isnan(centres[:, 0])
        corners = centres[known].round().astype(np.int64) - size // 2 * spacing
        patches = _patches(features, sources[known], corners, size, spacing)
        weights.append(logistic_regression(patches, aligned[known], _RIDGE * len(crops), _NEWTON_STEPS))
    table = np.array(weights)
    return PatchExperts(feature, table[:, 1:].reshape(len(table), -1, size, size), table[:, 0], spacing)


@compiled
def _patches(features: np.ndarray, sources: np.ndarray, corners: np.ndarray, size: int, spacing: int) -> np.ndarray:
    rows = np.ones((len(sources), 1 + features.shape[1] * size * size), np.float32)
    for n in range(len(sources)):
        copy_patch(features[sources[n]], corners[n, 0], corners[n, 1], spacing, rows[n, 1:].reshape(-1, size, size))
    return rows
