"""The paper's recipe: a prior and patch experts, learned in the frame of Viola–Jones boxes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from bclm.core.frames import Framing, Region, overlap, roll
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
from bclm.training.calibrate import calibrate, observe
from bclm.training.data.dataset import Dataset, Sample
from bclm.training.data.negatives import random_place, wrong_pose
from bclm.training.data.store import Pixels
from bclm.training.data.trials import Propose, trials
from bclm.training.data.views import Jitter
from bclm.training.habits import learn_habits
from bclm.training.held_out import HeldOut, Trained
from bclm.training.patch_experts import train_patch_experts

FRAMING = Framing(112, 112, 1.5)
WINDOWS = tuple(range(21, 4, -2))
MAX_MODES = 20
_PATCHES = {"pixels": (9, 1), "gradients": (5, 3)}  # size and spacing
_MIN_CROPS, _MAX_CROPS = 600, 4000  # Their features are held at once.
_LOOSE = Jitter(shift=0.04, scale=0.05, angle=0.06)


def train_paper(dataset: Dataset, backgrounds: Sequence[Pixels], seed: int = 0) -> Trained:
    """Viola–Jones finds only faces. Another object is sought where it usually lies, or needs a box."""
    random, is_face = np.random.default_rng(seed), dataset.scheme == FACE
    propose: Propose = detected_region if is_face else partial(_loose_region, dataset.upright)
    training, validation = dataset.reduced(400).folds()[0]
    views = 1 if is_face else -(-_MIN_CROPS // len(training.samples))
    crops, shapes, labels = framed(training, propose, random, views)
    experts = tuple(train_patch_experts(feature, crops, labels, *patch, random) for feature, patch in _PATCHES.items())
    stage = Stage(FRAMING, learn_prior(shapes, MAX_MODES), experts, WINDOWS)
    crops, _, labels = framed(validation, propose, random, min(views, 4))
    stage, uncalibrated = _tune(stage, crops[:600], labels[:600], dataset.scheme), Calibration.none(shapes.shape[1])
    model = Model(dataset.scheme, dataset.shapes, (stage,), uncalibrated, ViolaJones())
    if not is_face:  # These experts cannot tell a mirrored object from a poor fit, so only known poses are tried.
        model = replace(model, detector=None, recrops=2, slack=0.5, habits=learn_habits(dataset, unusual=0.0))
    count = min(1500, 40 * len(validation.samples))
    empty = [random_place(backgrounds, random) for _ in range(count // 3)]
    if not is_face:
        empty += [wrong_pose(validation, random) for _ in range(count // 3)]
    seen = observe(model, trials(validation, backgrounds, propose, count, random), tracked(empty, "Calibrating"))
    return Trained(model, [HeldOut(model, validation)]).calibrated(calibrate([seen], model.scheme))


def framed(dataset: Dataset, propose: Propose, random: Generator, views: int = 1) -> tuple[np.ndarray, ...]:
    """The crops (N, H, W) of the objects that get a region, with their mirror images.

    Then their shapes (N, I, 2), and those again with NaN where a point was not labelled.
    """
    crops, shapes, labelled, scheme = list[np.ndarray](), [], [], dataset.scheme
    for index in tracked(np.tile(random.permutation(len(dataset.samples)), views), "Finding boxes"):
        sample = dataset.samples[index]
        if len(crops) < _MAX_CROPS and (region := propose(sample, random)):
            frame = FRAMING.frame(region)
            crops.append(cut(sample.image, frame))
            shapes.append(frame.from_image(sample.points))
            labelled.append(sample.labelled)
            if scheme.mirror_pairs:
                crops.append(crops[-1][:, ::-1])
                shapes.append(scheme.mirrored(shapes[-1], FRAMING.width))
                labelled.append(sample.labelled[scheme.mirror_order])
    if len(crops) < 3:
        raise InputError("Viola-Jones finds too few of these faces; add frontal ones, or use --recipe learned")
    return np.array(crops), np.array(shapes), np.where(np.array(labelled)[..., None], shapes, np.nan)


def detected_region(sample: Sample, _: Generator) -> Region | None:
    tight = Region.around(sample.points)
    found = ViolaJones().detect(sample.image, 0.7 * tight.size)
    best = max(found, key=lambda region: overlap(region.box, tight.box), default=None)
    return best if best and overlap(best.box, tight.box) > 0.4 else None


def _loose_region(upright: np.ndarray, sample: Sample, random: Generator) -> Region:
    return _LOOSE.region(sample.points, roll(sample.points, upright), random)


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
