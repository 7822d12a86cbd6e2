"""Training a model from labelled images."""

import hashlib
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from bclm.checking.check import check
from bclm.checking.finding import Finding
from bclm.errors import InputError
from bclm.evaluation.evaluate import Case, Evaluation, evaluate
from bclm.files import PathLike
from bclm.formats.annotations import as_records, name_of
from bclm.formats.record import Record
from bclm.images.finding import find_images
from bclm.model.model import Model
from bclm.training.budget import budget_until, default_minutes, now
from bclm.training.data.backgrounds import made_up_backgrounds, read_backgrounds
from bclm.training.data.dataset import Dataset
from bclm.training.data.loading import load_dataset
from bclm.training.data.store import Pixels
from bclm.training.data.symmetry import Mirror
from bclm.training.held_out import Trained
from bclm.training.paper import train_paper

RECIPES = ("learned", "paper")
_MAX_LISTED = 10  # findings that are printed; `bclm check` gives them all
_MAX_JUDGED = 300  # held-out objects


def train(
    annotations: PathLike | Sequence[Record],
    recipe: str = "learned",
    *,
    minutes: float | None = None,
    report: PathLike | None = None,
    scale: float | None = None,
    unit: str | None = None,
    mirror: Mirror = None,
    predicted: bool = False,
    backgrounds: Sequence[PathLike] = (),
    refine: Model | None = None,
    checkpoints: PathLike | None = None,
    card: Mapping[str, str] | None = None,
    seed: int = 0,
) -> Model:
    """Check the labels, then train, calibrate and judge a model.

    minutes: the time for all of it, in the learned recipe. By default one for every 15 objects, from 4 to 20.
    report: an HTML file for the held-out errors.
    scale, unit: the units to a pixel in that report, in place of the records' own.
    mirror: pairs of landmarks, by name or index, that change places in a mirror; [] forbids mirroring.
    predicted: also learn from predictions that nobody has accepted.
    backgrounds: images, folders or patterns of photos without the object.
    refine: a face model, to which the learned recipe adds one more precise stage.
    checkpoints: a folder from which an interrupted run of the same job resumes.
    card: facts to store in the model, such as its data and licence.
    """
    start = now()
    _check_settings(recipe, minutes, refine)
    paths = find_images(backgrounds)
    records = [record.scaled(scale, unit) for record in _teaching(annotations, predicted)]
    suspects = _suspects(records)
    dataset = load_dataset(records, mirror)
    judging = 4 + min(len(records), _MAX_JUDGED) * (0.04 + (now() - start) / len(records))
    empty = read_backgrounds(paths) or made_up_backgrounds(dataset, np.random.default_rng(seed))

    if recipe == "paper":
        trained = train_paper(dataset, empty, seed)
    else:
        from bclm.training import learned

        deadline = start + 60 * (minutes or default_minutes(len(records), least=4)) - judging
        with (
            _job_folder(checkpoints, dataset, empty, seed) as folder,
            budget_until(deadline, 1 if refine else 1 + len(dataset.folds())) as budget,
        ):
            job = learned.Job(empty, budget, folder, seed)
            trained = learned.refine(refine, dataset, job) if refine else learned.train_learned(dataset, job)

    evaluation = _judge(trained)
    facts = {"recipe": recipe, "objects": f"{len(dataset.samples):,}", "held-out error": evaluation.in_words()}
    model = replace(trained.model, card={**trained.model.card, **facts, **(card or {})})
    if report is not None:
        from bclm.evaluation.report import write_report

        write_report(report, model, evaluation, suspects, held_out=True)
    return model


def _check_settings(recipe: str, minutes: float | None, refine: Model | None) -> None:
    if recipe not in RECIPES:
        raise InputError(f"there is no recipe {recipe!r}; choose {' or '.join(RECIPES)}")
    if recipe == "learned" and not (find_spec("torch") and find_spec("onnx")):
        raise InputError("the learned recipe needs PyTorch: pip install 'bclm[train]', or use --recipe paper")
    if minutes is not None and not 0 < minutes < np.inf:
        raise InputError(f"minutes must be more than 0, not {minutes}")
    if refine and recipe != "learned":
        raise InputError("only the learned recipe can refine a model")


def _teaching(annotations: PathLike | Sequence[Record], predicted: bool) -> list[Record]:
    labelled = [record for record in as_records(annotations) if record.labelled.any()]
    records = [record for record in labelled if predicted or record.accepted is not False]
    if not records:
        source = name_of(annotations)
        cause = "only predictions; accept some in `bclm review`, or pass --predicted" if labelled else "no labels"
        raise InputError(f"{source}: holds {cause}")
    if left_out := len(labelled) - len(records):
        print(f"Leaving out {left_out} predictions that nobody has accepted.", file=sys.stderr)
    return records


def _suspects(records: Sequence[Record]) -> list[Finding]:
    findings = check(records)
    faults = [finding for finding in findings if finding.is_fault]
    lines = [str(finding) for finding in (faults or findings)[:_MAX_LISTED]]
    if more := len(faults or findings) - len(lines):
        lines.append(f"and {more} more; `bclm check` lists them all")
    if faults:
        raise InputError("\n".join(lines))
    for line in lines:
        print(f"suspect: {line}", file=sys.stderr)
    return findings


def _judge(trained: Trained) -> Evaluation:
    cases: list[Case] = []
    for model, validation in trained.folds:
        records = [sample.record for sample in validation.samples[: _MAX_JUDGED // len(trained.folds)]]
        cases += evaluate(model, records, label_boxes=not model.finds_objects).cases
    return Evaluation(cases)


@contextmanager
def _job_folder(
    checkpoints: PathLike | None, dataset: Dataset, backgrounds: Sequence[Pixels], seed: int
) -> Iterator[Path]:
    """A folder named after the data, so that a run never resumes from another job's checkpoints."""
    if checkpoints is None:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
        return
    digest = hashlib.sha256(repr((seed, dataset.scheme)).encode())
    for array in (*(s.labels for s in dataset.samples), *(s.pixels for s in dataset.samples), *backgrounds):
        digest.update(np.asarray(array).tobytes())
    folder = Path(checkpoints) / digest.hexdigest()[:16]
    yield folder
    shutil.rmtree(folder)
