"""Aligning many image files: what `bclm align` does."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bclm.drawing.overlay import draw, save_picture
from bclm.errors import InputError
from bclm.files import PathLike
from bclm.formats.result import Result
from bclm.formats.results import write_results
from bclm.images.finding import DRAWING_SUFFIX, find_images
from bclm.images.reading import read_image
from bclm.model.model import Model
from bclm.progress import tracked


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
    drawings: PathLike | None = None,
    min_size: float | None = None,
) -> Summary:
    """Align images, folders or patterns. Write the fits to `output`, and a picture of each image to `drawings`.

    A file that cannot be read is listed in the summary and stops nothing. If none can, nothing is written.
    """
    paths, summary = find_images([inputs] if isinstance(inputs, str | os.PathLike) else inputs), Summary()
    name_drawing = _drawing_names(Path(drawings), paths) if drawings is not None else None

    def results() -> Iterator[Result]:
        for path in tracked(paths, "Aligning"):
            try:
                image = read_image(path)
            except InputError as error:
                summary.errors.append(str(error))
                continue
            fits = model.align(image, min_size=min_size)
            summary.images += 1
            summary.objects += len(fits)
            summary.empty += not fits
            if name_drawing:
                save_picture(draw(image, fits), name_drawing(path))
            yield Result(path, image.shape[1], image.shape[0], fits)
        if not summary.images:
            raise InputError("\n".join(summary.errors) or "no images were given")

    if output is None:
        deque(results(), maxlen=0)
    else:
        write_results(output, results(), model.scheme)
    return summary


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
