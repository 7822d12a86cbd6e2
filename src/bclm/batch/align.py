"""From input files to an output file and drawings."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bclm.batch.jobs import Job, as_record, find_jobs, fit_specimens
from bclm.drawing.overlay import draw, save_picture
from bclm.errors import InputError
from bclm.files import PathLike, atomic_path, refuse_to_replace
from bclm.formats.annotations import format_of, write_annotations
from bclm.formats.fit_table import write_fit_table
from bclm.formats.record import Record
from bclm.images.finding import DRAWING_SUFFIX
from bclm.images.reading import read_image
from bclm.model.fit import Fit
from bclm.model.model import Model
from bclm.progress import tracked

# In these, a specimen is known by its place in the list, so an image without a fit still needs an entry.
_LISTS_OF_SPECIMENS = ("tps", "excel", "deeplabcut")


@dataclass
class Summary:
    images: int = 0
    objects: int = 0
    empty: int = 0
    """Images in which nothing was found."""
    errors: list[str] = field(default_factory=list)


def align_files(
    model: Model,
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    format: str | None = None,
    drawings: PathLike | None = None,
    min_size: float | None = None,
) -> Summary:
    """Align images, folders, patterns, or the specimens of annotation files.

    The fits go to `output`, in any annotation format ("-" prints CSV), and a picture of each image to `drawings`.
    An image that cannot be read is listed in the summary and stops nothing. If none can, nothing is written.
    """
    sources = [Path(source) for source in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    format = "csv" if output in (None, "-") else format_of(output or "", format)
    if output is not None and not Path(output).is_dir():
        refuse_to_replace(output, sources)
    jobs, summary = find_jobs(sources), Summary()
    images = [job.image for job in jobs if job.image]
    name_drawing = None if drawings is None else _drawing_names(Path(drawings), images)

    def records() -> Iterator[Record]:
        for job in tracked(jobs, "Aligning"):
            try:
                path = job.specimens[0].existing_image() if job.specimens else Path(job.image or "")
                image = read_image(path)
            except InputError as error:
                summary.errors.append(str(error))
                yield from _records(job, [], None, model, format)
                continue
            fits = (
                [*fit_specimens(model, image, job.specimens, min_size)]
                if job.specimens
                else [*model.align(image, min_size=min_size)]
            )
            found = [fit for fit in fits if fit]
            summary.images += 1
            summary.objects += len(found)
            summary.empty += not found
            if name_drawing:
                save_picture(draw(image, found), name_drawing(path))
            yield from _records(job, fits, (image.shape[1], image.shape[0]), model, format)
        if not summary.images:
            raise InputError("\n".join(summary.errors))

    _write(output, records(), format, len(model.landmark_names))
    return summary


def _records(
    job: Job, fits: Sequence[Fit | None], size: tuple[int, int] | None, model: Model, format: str
) -> list[Record]:
    """A listed specimen is never dropped: without a fit, its points are missing."""
    nothing = np.empty((0, 2))
    if job.specimens:
        pairs = zip(fits or [None] * len(job.specimens), job.specimens, strict=True)
        return [as_record(fit, specimen, model) for fit, specimen in pairs]
    if not fits and format not in _LISTS_OF_SPECIMENS:
        return [Record(job.image, nothing, size=size)] if size else []
    name = job.image.stem if job.image and format in _LISTS_OF_SPECIMENS else None
    ids = [str(n) if name is None else f"{name}_{n}" if n else name for n in range(max(len(fits), 1))]
    return [
        as_record(fit, Record(job.image, nothing, id=identifier, size=size), model)
        for fit, identifier in zip(fits or [None], ids, strict=True)
    ]


def _write(output: PathLike | None, records: Iterator[Record], format: str, count: int) -> None:
    if output is None:
        deque(records, maxlen=0)
    elif output == "-":
        write_fit_table(sys.stdout, records, count)
    elif format == "csv" and Path(output).suffix.lower() == ".csv":
        with (
            atomic_path(output) as scratch,
            scratch.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
        ):
            write_fit_table(file, records, count)
    else:
        write_annotations(output, records, format)


def _drawing_names(folder: Path, inputs: list[Path]) -> Callable[[Path], Path]:
    """Names that differ from each other and from every input, even where letter case does not count."""
    folder = folder.resolve()
    taken = {str(path.resolve()).casefold() for path in inputs if path.name.casefold().endswith(DRAWING_SUFFIX)}
    repeats: dict[str, int] = {}

    def name(path: Path) -> Path:
        while True:
            count = repeats[path.stem.casefold()] = repeats.get(path.stem.casefold(), 0) + 1
            target = folder / f"{path.stem}{f'-{count}' if count > 1 else ''}{DRAWING_SUFFIX}"
            if str(target).casefold() not in taken:
                taken.add(str(target).casefold())
                return target

    return name
