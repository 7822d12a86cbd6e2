"""The learned recipe: a detector, and one or two stages of learned experts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from bclm.core.frames import Region, roll
from bclm.detection.learned import LearnedDetector
from bclm.experts.mirrored import BothWays
from bclm.model.calibration import Calibration
from bclm.model.model import Model
from bclm.model.stage import Stage
from bclm.training import detector as detector_training
from bclm.training.calibrate import calibrate
from bclm.training.dataset import Dataset, Sample
from bclm.training.export import export_experts, export_network
from bclm.training.learned_stage import BATCH, FIRST, SECOND, StageDesign, train_network
from bclm.training.loop import Run
from bclm.training.negatives import Place, random_place
from bclm.training.trials import trials
from bclm.training.views import ANY_BOX

_DETECTOR_SHARE = 0.2  # of the time
_PROPOSAL_THRESHOLD = -1.0  # log-odds
_MIN_CONFIDENCE = 0.1


def train_learned(
    dataset: Dataset, backgrounds: Sequence[np.ndarray], minutes: float, checkpoints: Path, seed: int = 0
) -> Model:
    training, validation = dataset.split()
    seen, unseen = _split(backgrounds)
    run = Run("Training the detector", _DETECTOR_SHARE * minutes, checkpoints / "detector.pt", seed)
    network, detector_steps = detector_training.train_detector_network(training, seen, run)
    detector = LearnedDetector(export_network(network, 64, 64, any_size=True), _PROPOSAL_THRESHOLD, _MIN_CONFIDENCE)
    run = Run("Training the experts", (1 - _DETECTOR_SHARE) * minutes, checkpoints / "first.pt", seed)
    stage, steps = _train_stage(training, seen, FIRST, run)
    card = {"seen": f"{detector_steps * detector_training.BATCH:,} mosaics, {steps * BATCH:,} crops"}
    uncalibrated = Calibration.none(len(dataset.scheme.names))
    model = Model(dataset.scheme, training.upright, (stage,), uncalibrated, detector, recrops=2, card=card)
    return _calibrated(model, validation, unseen, seed)


def refine(
    model: Model,
    dataset: Dataset,
    backgrounds: Sequence[np.ndarray],
    minutes: float,
    checkpoints: Path,
    seed: int = 0,
) -> Model:
    """The model with one more stage: a larger network on the first fit's own crop, and on its mirror image."""
    training, validation = dataset.split()
    seen, unseen = _split(backgrounds)
    stage, steps = _train_stage(
        training, seen, SECOND, Run("Training the experts", minutes, checkpoints / "second.pt", seed)
    )
    if model.mirror_pairs:
        stage = replace(stage, expert_sets=(BothWays(stage.expert_sets[0], model.scheme.mirror_order),))
    card = {**model.card, f"seen by stage {len(model.stages) + 1}": f"{steps * BATCH:,} crops"}
    return _calibrated(replace(model, stages=(*model.stages, stage), card=card), validation, unseen, seed)


def _train_stage(
    training: Dataset, backgrounds: Sequence[np.ndarray], design: StageDesign, run: Run
) -> tuple[Stage, int]:
    network, prior, steps = train_network(training, backgrounds, design, run)
    experts = export_experts(network, design.framing)
    return Stage(design.framing, prior, (experts,), experts.windows), steps


def _split(backgrounds: Sequence[np.ndarray]) -> tuple[Sequence[np.ndarray], Sequence[np.ndarray]]:
    """For training and for validation."""
    return [image for index, image in enumerate(backgrounds) if index % 8] or backgrounds, backgrounds[::8]


def _calibrated(model: Model, validation: Dataset, backgrounds: Sequence[np.ndarray], seed: int) -> Model:
    random = np.random.default_rng(seed)

    def propose(sample: Sample, random: Generator) -> Region:
        return ANY_BOX.region(sample.points, roll(sample.points, model.upright), random)

    count = min(4000, 40 * len(validation.samples))
    empty = [random_place(backgrounds, random) for _ in range(count // 4)]
    empty += _false_proposals(model, backgrounds, count // 4, random)
    return replace(model, calibration=calibrate(model, trials(validation, backgrounds, propose, count, random), empty))


def _false_proposals(model: Model, backgrounds: Sequence[np.ndarray], count: int, random: Generator) -> list[Place]:
    """The places that most tempt the detector, which are the ones that confidence will have to reject."""
    if not isinstance(model.detector, LearnedDetector):
        return []
    eager = replace(model.detector, threshold=model.detector.threshold - 2)
    found = [
        (score, (image, region))
        for background in backgrounds[:200]
        for image in (background, background[:, ::-1], background[::-1], background[::-1, ::-1])
        for score, region in eager.scored(image, min(image.shape) * random.uniform(0.06, 0.2))
    ]
    return [place for _, place in sorted(found, key=lambda pair: -pair[0])[:count]]
