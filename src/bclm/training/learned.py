"""The learned recipe: a detector, a stage of learned experts, and for large objects a close-up.

With few photos there is a network for each fold. Together they make the model; apart, they give
every photo a held-out fit, from which the model is tuned, calibrated and judged.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from bclm.core.frames import Region, roll
from bclm.core.prior import pooled
from bclm.detection.habits import UNUSUAL
from bclm.detection.learned import LearnedDetector
from bclm.detection.screened import ScreenedDetector
from bclm.errors import InputError
from bclm.experts.committee import Committee
from bclm.experts.mirrored import BothWays
from bclm.faces.scheme import FACE
from bclm.images.pyramid import Pyramid
from bclm.model.calibration import Calibration
from bclm.model.close_up import CloseUp
from bclm.model.model import Model
from bclm.model.stage import Stage
from bclm.training.budget import Budget, Task, within
from bclm.training.calibrate import Observations, calibrate, observe
from bclm.training.close_ups import close_up_framing, close_up_weights, needs_close_up
from bclm.training.data.dataset import Dataset, Sample
from bclm.training.data.negatives import Place, random_place, wrong_pose
from bclm.training.data.store import Pixels
from bclm.training.data.trials import trials
from bclm.training.designs import ALONE, PROPOSER, SECOND, first_design
from bclm.training.habits import learn_habits
from bclm.training.held_out import HeldOut, Trained
from bclm.training.networks.close_up import train_close_up
from bclm.training.networks.detector import train_detector
from bclm.training.networks.loop import Run
from bclm.training.networks.screen import train_screen
from bclm.training.networks.stage import train_stage

_FIRST_SHARE = 0.5  # of the networks' time, if a close-up follows
_TRIALS = 4000
OTHER_COLLECTIONS = 1.26
"""A factor on the covariances of faces. Each collection has its own photos and its labellers' habits, which held-out
photos of the same one cannot show. This is the most that the `sources` benchmark needs, within 300-W's training set."""


@dataclass(frozen=True)
class Job:
    backgrounds: Sequence[Pixels]
    budget: Budget
    checkpoints: Path
    seed: int

    @property
    def seen(self) -> Sequence[Pixels]:
        """The backgrounds for training; the rest are for calibration."""
        return [image for index, image in enumerate(self.backgrounds) if index % 8] or self.backgrounds

    @property
    def for_networks(self) -> float:
        """The seconds that are left, less those for calibration."""
        return self.budget.left - float(np.clip(0.05 * self.budget.left, 6, 90))

    def run(self, name: str, number: int) -> Callable[[float], Run]:
        return partial(Run, checkpoint=self.checkpoints / f"{name}-{number}.pt", seed=self.seed + number)

    def task(self, name: str, number: int, train: Callable[..., Any], *arguments: Any, weight: float = 1) -> Task:
        run = self.run(name, number)
        return Task(lambda seconds: train(*arguments, run(seconds)), weight)


def train_learned(dataset: Dataset, job: Job) -> Trained:
    design, is_face = first_design(dataset), dataset.scheme == FACE
    closer = not is_face and needs_close_up(dataset, design.framing)
    small = dataset.reduced(2.5 * max(design.framing.width, design.framing.height))
    parts = [fold.training for fold in small.folds()]
    habits = None if is_face else learn_habits(dataset, UNUSUAL)
    if is_face and len(parts) == 1:
        tasks = [_screened_detector(parts[0], job)]
    else:
        share = 0.5 if habits and habits.place else 0.35 * len(parts)  # A lone object is easy to find.
        taught = small if parts[1:] else parts[0]
        tasks = [job.task("detector", 0, train_detector, taught, job.seen, ALONE, weight=share)]
    tasks += [job.task("first", n, train_stage, part, job.seen, design) for n, part in enumerate(parts)]
    seconds = job.for_networks * (_FIRST_SHARE if closer else 1)
    (detector, mosaics), *results = job.budget.spend("Training the detector and the experts", seconds, tasks)
    stages, crops = zip(*results, strict=True)

    model = Model(
        dataset.scheme,
        dataset.shapes,
        (_committee(stages),),
        Calibration.none(len(dataset.upright)),
        detector,
        recrops=2,
        slack=1.0 if is_face else 0.2,
        habits=habits,
        card={"seen": f"{mosaics:,} mosaics, {sum(crops):,} crops"},
    )
    pairs = zip(stages, dataset.folds(), strict=True)
    trained = Trained(model, [HeldOut(replace(model, stages=(stage,)), fold.validation) for stage, fold in pairs])
    return _calibrated(_with_close_up(trained, dataset, job) if closer else trained, job)


def refine(model: Model, dataset: Dataset, job: Job) -> Trained:
    """The model with one more stage: a larger network on the first fit's own crop, and on its mirror image."""
    (training, validation), *others = dataset.folds()
    if others or model.scheme != FACE or dataset.scheme != FACE:
        raise InputError("refining takes a face model, and at least 600 photos of faces with its 68 landmarks")
    task = job.task("second", 0, train_stage, training.reduced(400), job.seen, SECOND)
    ((stage, crops),) = job.budget.spend("Training the experts", job.for_networks, [task])
    # The first network errs differently from the second, so it is heard again if it can read the same crop.
    first, members = model.stages[0], stage.expert_sets
    if first.windows == stage.windows and first.framing.width == stage.framing.width:
        members += first.expert_sets
    stage = replace(stage, expert_sets=(BothWays(Committee(members), model.scheme.mirror_order),))
    card = {**model.card, f"seen by stage {len(model.stages) + 1}": f"{crops:,} crops"}
    model = replace(model, stages=(*model.stages, stage), card=card)
    return _calibrated(Trained(model, [HeldOut(model, validation)]), job)


def _screened_detector(dataset: Dataset, job: Job) -> Task:
    """One task, since the screen learns from the finished proposer."""
    backgrounds, first, second = job.seen, job.run("detector", 0), job.run("screen", 0)

    def work(seconds: float) -> tuple[ScreenedDetector, int]:
        proposer, mosaics = train_detector(dataset, backgrounds, PROPOSER, first(seconds / 2))
        return train_screen(proposer, dataset, backgrounds, second(seconds / 2)), mosaics

    return Task(work, weight=0.7)


def _committee(stages: Sequence[Stage]) -> Stage:
    if len(stages) == 1:
        return stages[0]
    members = Committee(tuple(stage.expert_sets[0] for stage in stages))
    return replace(stages[0], prior=pooled([stage.prior for stage in stages]), expert_sets=(members,))


def _with_close_up(trained: Trained, dataset: Dataset, job: Job) -> Trained:
    framing = close_up_framing(dataset, trained.folds)
    parts = [fold.training for fold in dataset.folds()]
    tasks = [job.task("close-up", n, train_close_up, part, job.seen, framing) for n, part in enumerate(parts)]
    members, patches = zip(*job.budget.spend("Training the close-up experts", job.for_networks, tasks), strict=True)

    def folds(**weights: float) -> list[HeldOut]:
        return [
            HeldOut(replace(model, close_up=CloseUp(framing, (member,), **weights)), validation)
            for (model, validation), member in zip(trained.folds, members, strict=True)
        ]

    weights = close_up_weights(folds())
    card = {"seen": f"{trained.model.card['seen']}, {sum(patches):,} patches"}
    return Trained(replace(trained.model, close_up=CloseUp(framing, members, **weights), card=card), folds(**weights))


def _calibrated(trained: Trained, job: Job) -> Trained:
    unseen, count = job.backgrounds[::8], _TRIALS // len(trained.folds)
    tasks = [Task(partial(_observe, fold, unseen, count, job.seed + n)) for n, fold in enumerate(trained.folds)]
    seen, scheme = job.budget.spend("Calibrating", job.budget.left, tasks), trained.model.scheme
    return trained.calibrated(calibrate(seen, scheme, OTHER_COLLECTIONS if scheme == FACE else 1))


def _observe(fold: HeldOut, backgrounds: Sequence[Pixels], most: int, seed: int, seconds: float) -> Observations:
    (model, validation), random = fold, np.random.default_rng(seed)
    jitter, count = first_design(validation).jitter, min(most, 20 * len(validation.samples))

    def propose(sample: Sample, random: Generator) -> Region:
        return jitter.region(sample.points, roll(sample.points, model.shapes.mean), random)

    empty = [random_place(backgrounds, random) for _ in range(count // 4)]
    empty += _false_proposals(model, backgrounds, count // 4, random)
    if model.habits:
        empty += [wrong_pose(validation, random) for _ in range(count // 2)]
    tried = within(0.6 * seconds, trials(validation, backgrounds, propose, count, random), at_least=60)
    return observe(model, tried, within(0.2 * seconds, (empty[n] for n in random.permutation(len(empty))), at_least=40))


def _false_proposals(model: Model, backgrounds: Sequence[Pixels], count: int, random: Generator) -> list[Place]:
    """The places that most tempt the detector, which are the ones that confidence will have to reject."""
    if not isinstance(model.detector, LearnedDetector | ScreenedDetector):
        return []
    eager = replace(model.detector, threshold=model.detector.threshold - 2)
    found = [
        (score, (image, region))
        for background in map(np.array, backgrounds[:100])
        for image in (background, background[:, ::-1], background[::-1], background[::-1, ::-1])
        for score, region in eager.scored(Pyramid(image), max(min(image.shape) * random.uniform(0.06, 0.2), 8))
    ]
    return [place for _, place in sorted(found, key=lambda pair: -pair[0])[:count]]
