"""A whole job: from inputs to an output, crops and drawings, with nothing lost on the way."""

import json
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np

from bclm.batch.boxes import Boxes
from bclm.batch.crops import Crops
from bclm.batch.items import Inputs, Item, chunks
from bclm.batch.journal import Journal, open_journal
from bclm.batch.local import Done, run_locally
from bclm.batch.outputs import Output
from bclm.batch.work import Outcome, Work
from bclm.errors import InputError
from bclm.faces.pose import Camera
from bclm.files import PathLike, as_paths, refuse_to_replace
from bclm.formats.record import check_scale
from bclm.images.finding import DRAWING_SUFFIX
from bclm.model.file import fingerprint
from bclm.model.model import Model
from bclm.progress import progress_bar

_MAX_NAMED = 20
_DOUBTFUL = 0.5  # confidence


@dataclass
class Summary:
    """Each image has objects, is `empty` or has `failed`. Only the first few `errors` and `doubts` are spelled out."""

    images: int = 0
    objects: int = 0
    crops: int = 0
    empty: int = 0
    failed: int = 0
    doubtful: int = 0
    errors: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def add(self, item: Item, outcome: Outcome) -> None:
        confidences = [each for each in outcome.rows[:, 0].tolist() if each == each]
        self.images, self.objects = self.images + 1, self.objects + len(confidences)
        self.crops += sum(map(bool, outcome.crops))
        self.failed, self.empty = (
            self.failed + bool(outcome.error),
            self.empty + (not confidences and not outcome.error),
        )
        doubts = [f"{item.name}: confidence {each:.2f}" for each in confidences if each < _DOUBTFUL]
        self.doubtful += len(doubts)
        self.doubts += doubts[: _MAX_NAMED - len(self.doubts)]
        if outcome.error and len(self.errors) < _MAX_NAMED:
            self.errors.append(outcome.error)


def align_files(
    model: Model,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    format: str | None = None,
    drawings: PathLike | None = None,
    crops: Crops | None = None,
    boxes: PathLike | None = None,
    min_size: float | None = None,
    scale: float | None = None,
    unit: str | None = None,
    camera: Camera | None = None,
    workers: int | None = None,
    ray: str | None = None,
    overwrite: bool = False,
) -> Summary:
    """Align images, folders, patterns, archives, lists of paths, or the specimens of annotation files.

    output: a .csv, .jsonl or .parquet table, a file in any annotation format, or "-" to print CSV.
    drawings: a folder for a picture of each image.
    boxes: a file of another detector's boxes, in place of our own detection.
    scale, unit: the units to a pixel, for the output.
    workers: processes; by default one for each core. ray: a Ray cluster's address, or "local".

    An image that cannot be read is counted in the summary and stops nothing. If none can, nothing is written.
    If the job is stopped, the same call resumes it.
    """
    sources = as_paths(inputs)
    _check(model, sources, output, crops, boxes, min_size, workers)
    check_scale(scale)
    listed = Inputs(sources, [Path(crops.folder)] if crops else [])
    if not (boxes or listed.has_specimens):
        model.check_search(min_size)
    target, given = Output.of(output, format, listed.has_specimens, scale, unit), Boxes(Path(boxes)) if boxes else None
    spared = frozenset(source.resolve() for source in sources if source.name.lower().endswith(DRAWING_SUFFIX))
    folder = None if drawings is None else Path(drawings)
    work = Work(model, Path.cwd(), min_size, camera or Camera(), crops, folder, spared, overwrite)
    summary, total = Summary(), listed.count()

    def run(left: Iterator[list[Item]]) -> Iterator[Done]:
        if ray is None:
            return run_locally(work, left, workers)
        from bclm.batch.cluster import run_on_ray

        return run_on_ray(work, left, ray, workers)

    with ExitStack() as stack:
        path = target.beside("job")
        journal = (
            stack.enter_context(open_journal(path, _settings(work), len(work.columns), overwrite)) if path else None
        )
        if not journal or journal.is_empty:
            target.refuse_unrelated(listed, overwrite)
        add, report = stack.enter_context(target.writer(work)), stack.enter_context(progress_bar("Aligning"))
        done = stack.enter_context(closing(_resumed(journal, chunks(given.given_to(listed) if given else listed), run)))
        for chunk, outcomes in done:
            for item, outcome in zip(chunk, outcomes, strict=True):
                add(item, outcome)
                summary.add(item, outcome)
            report(total and summary.images / total, f"{summary.images:,} images")
        if summary.images == summary.failed:
            if journal:
                journal.forget()
            raise InputError("\n".join(summary.errors) or "there are no images to align")
    if given and (complaint := given.complaint()):
        summary.errors.append(complaint)
    return summary


def _resumed(
    journal: Journal | None, left: Iterator[list[Item]], run: Callable[[Iterator[list[Item]]], Iterator[Done]]
) -> Generator[Done, None, None]:
    for chunk in left:
        if journal and (outcomes := journal.recall(chunk)):
            yield chunk, outcomes
            continue
        for done in run(chain([chunk], left)):
            if journal:
                journal.record(*done)
            yield done


def _check(
    model: Model,
    sources: list[Path],
    output: PathLike | None,
    crops: Crops | None,
    boxes: PathLike | None,
    min_size: float | None,
    workers: int | None,
) -> None:
    if output is not None and not Path(output).is_dir():
        refuse_to_replace(output, [*sources, *([boxes] if boxes else [])])
    if crops:
        refuse_to_replace(crops.folder, sources)
        crops.cropping.check_landmarks(len(model.landmark_names))
    if min_size is not None:
        model.check_search(min_size)
    if workers is not None and workers < 1:
        raise InputError(f"there must be at least one worker, not {workers}")


def _settings(work: Work) -> str:
    """All that decides a row. Later releases must spell it the same way, or jobs would not resume across them."""
    settings = [fingerprint(work.model), work.min_size, work.camera.focal_length, work.camera.eye_distance]
    folders = [None if each is None else str(each) for each in (work.drawings, work.crops and work.crops.folder)]
    if crops := work.crops:
        template, size, weighted = (
            np.asarray(crops.cropping.template).tolist(),
            crops.cropping.shape,
            crops.cropping.weighted,
        )
        settings += [template, size, weighted, crops.format, crops.min_confidence, crops.min_size, crops.max_angle]  # type: ignore[list-item]
    return json.dumps(
        [*[float(each) if isinstance(each, int) else each for each in settings], *folders, len(work.columns)]
    )
