"""Choosing the close-up's scale and weights from the first stage's held-out errors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from bclm.core.frames import Framing
from bclm.model.close_up import CloseUp
from bclm.model.model import Model
from bclm.model.stage import Belief
from bclm.training.data.dataset import Dataset, Sample
from bclm.training.held_out import HeldOut

_WORTHWHILE = 1.5  # image pixels to one of the first stage's
_ERROR = 3.0  # The first stage's median error in patch pixels; this keeps nearly all errors inside the window.
_MAX_OBJECTS = 160


def needs_close_up(dataset: Dataset, framing: Framing) -> bool:
    return bool(np.median([framing.scale(region) for region in dataset.regions]) > _WORTHWHILE)


def close_up_framing(dataset: Dataset, folds: Sequence[HeldOut]) -> Framing:
    """As fine as the images, unless the first stage errs so far that the patches must see further."""
    size = dataset.usual_size.max()
    errors = [
        np.linalg.norm(belief.points - sample.labels, axis=1) / model.region_of(belief).size
        for model, sample, belief in _first_fits(folds)
    ]
    scale = max(1.0, float(np.nanmedian(errors)) * size / _ERROR)
    width, height = np.rint(np.maximum(dataset.usual_size, 0.3 * size) / scale).astype(int).tolist()
    return Framing(width, height, 1.0)


def close_up_weights(folds: Sequence[HeldOut]) -> dict[str, float]:
    """The weights of the two kinds of evidence that give the least error."""
    cases = []
    for model, sample, belief in _first_fits(folds):
        assert model.close_up
        image, region = sample.image, model.region_of(belief)
        nearer = model.close_up.fused(belief, model.close_up.evidence(image, belief, belief.points, region))
        cases.append((sample.labels, belief, model.close_up.evidence(image, belief, nearer.points, region)))

    def error(setting: dict[str, float]) -> float:
        close_up = CloseUp(Framing(1, 1, 1), (), **setting)  # Fusing needs only the weights.
        errors = [folds[0].model.scheme.error(close_up.fused(b, e).points, labels) for labels, b, e in cases]
        return float(np.mean(np.minimum(errors, 5 * np.median(errors))))  # A lost fit has no say.

    settings = [
        {"weight": weight, "earlier_weight": weight * ratio}
        for weight, ratio in product((0.25, 1.0), (0.02, 0.06, 0.15, 0.3, 0.6, 1.0, 2.0, 5.0))
    ]
    return min(settings, key=error)


def _first_fits(folds: Sequence[HeldOut]) -> Iterator[tuple[Model, Sample, Belief]]:
    for model, validation in folds:
        first = replace(model, close_up=None)
        for sample, region in list(zip(validation.samples, validation.regions, strict=True))[
            : _MAX_OBJECTS // len(folds)
        ]:
            yield model, sample, first.believe(sample.image, region)
