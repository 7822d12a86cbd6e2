"""The paper's recipe: a prior and patch experts, learned in the frame of Viola–Jones boxes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from bclm.core.frames import Framing, Region, overlap
from bclm.core.prior import learn_prior
from bclm.core.scheme import Scheme
from bclm.detection.viola_jones import ViolaJones
from bclm.errors import InputError
from bclm.experts.patches import PatchExperts
from bclm.faces.scheme import FACE
from bclm.images.crops import cut
from bclm.model.calibration import Calibration
from bclm.model.model import Model
from bclm.model.stage import Stage
from bclm.progress import tracked
from bclm.training.calibrate import calibrate
from bclm.training.dataset import Dataset, Sample
from bclm.training.negatives import random_place
from bclm.training.patch_experts import train_patch_experts
from bclm.training.trials import Propose, trials
from bclm.training.views import Jitter

FRAMING = Framing(112, 112, 1.5)
WINDOWS = tuple(range(21, 4, -2))
MAX_MODES = 20
_PATCHES = {"pixels": (9, 1), "gradients": (5, 3)}  # size and spacing
_MAX_CROPS = 4000  # Their features are held at once.
_HAND_DRAWN = Jitter(shift=0.04, scale=0.05, angle=0.0)


def train_paper(dataset: Dataset, backgrounds: Sequence[np.ndarray], seed: int = 0) -> Model:
    """Viola–Jones finds only faces, so a model of another object has no detector and learns from loose boxes."""
    random = np.random.default_rng(seed)
    detector = ViolaJones() if dataset.scheme == FACE else None
    propose = detected_region if detector else _loose_region
    training, validation = dataset.split()
    crops, shapes = framed(training, propose, random)
    prior = learn_prior(shapes, MAX_MODES)
    chosen = random.permutation(len(crops))[:_MAX_CROPS]
    experts = tuple(
        train_patch_experts(feature, crops[chosen], shapes[chosen], *patch, random)
        for feature, patch in _PATCHES.items()
    )
    stage = _tune(Stage(FRAMING, prior, experts, WINDOWS), *framed(validation, propose, random), dataset.scheme)
    model = Model(dataset.scheme, training.upright, (stage,), Calibration.none(len(prior.mean)), detector)
    count = min(1500, 40 * len(validation.samples))
    empty = [random_place(backgrounds, random) for _ in range(count // 3)]
    return replace(model, calibration=calibrate(model, trials(validation, backgrounds, propose, count, random), empty))


def framed(dataset: Dataset, propose: Propose, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The crops (N, H, W) and shapes (N, I, 2) of the objects that get a region, with their mirror images."""
    crops, shapes = [], []
    for sample in tracked(dataset.samples, "Finding boxes"):
        if region := propose(sample, random):
            frame = FRAMING.frame(region)
            crops.append(cut(sample.image, frame))
            shapes.append(frame.from_image(sample.points))
            if dataset.scheme.mirror_pairs:
                crops.append(crops[-1][:, ::-1])
                shapes.append(dataset.scheme.mirrored(shapes[-1], FRAMING.width))
    if len(crops) < 3:
        raise InputError("Viola-Jones finds too few of these faces; add frontal ones, or use --recipe learned")
    return np.array(crops), np.array(shapes)


def detected_region(sample: Sample, _: Generator) -> Region | None:
    tight = Region.around(sample.points)
    found = ViolaJones().detect(sample.image, 0.7 * tight.size)
    best = max(found, key=lambda region: overlap(region.box, tight.box), default=None)
    return best if best and overlap(best.box, tight.box) > 0.4 else None


def _loose_region(sample: Sample, random: Generator) -> Region:
    return _HAND_DRAWN.region(sample.points, 0.0, random)


def _tune(stage: Stage, crops: np.ndarray, shapes: np.ndarray, scheme: Scheme) -> Stage:
    """Set each expert set's sharpness, bias and weight, one at a time, for the least validation error.

    An aligned patch is rarer in a window than in training, and overlapping patches err together, so the
    classifiers' own probabilities are not the best likelihood.
    """

    def error(candidate: Stage) -> float:
        fits = [list(candidate.steps(crop))[-1].mean for crop in crops]
        return float(np.mean([scheme.error(*pair) for pair in zip(fits, shapes, strict=True)]))

    def changed(index: int, sharpness: float, shift: float, weight: float) -> Stage:
        sets, old = list(stage.expert_sets), stage.expert_sets[index]
        assert isinstance(old, PatchExperts)
        sets[index] = replace(
            old,
            filters=old.filters * sharpness,
            biases=old.biases * sharpness + shift,
            weight=old.weight * weight,
        )
        return replace(stage, expert_sets=tuple(sets))

    indices = range(len(stage.expert_sets))
    for index in indices:
        stage = changed(index, 2.0, -3.0, 0.15)
    least = error(stage)
    moves = [(1.2, 0, 1), (1 / 1.2, 0, 1), (1, 1.5, 1), (1, -1.5, 1), (1, 0, 1.5), (1, 0, 1 / 1.5)]
    for index, move in tracked([(index, move) for index in indices for move in moves] * 3, "Tuning"):
        candidate = changed(index, *move)
        if (result := error(candidate)) < least:
            stage, least = candidate, result
    return stage
