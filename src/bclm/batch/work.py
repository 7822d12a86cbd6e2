"""What is done to each image, in this process, in a worker or on a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from bclm.batch.crops import Crops, write_unless_other
from bclm.batch.fitting import Photo, fit_photo, fit_specimens
from bclm.batch.items import Item
from bclm.core.frames import Region
from bclm.drawing.overlay import draw, save_picture
from bclm.errors import InputError
from bclm.faces import measures
from bclm.faces.pose import Camera
from bclm.faces.scheme import FACE
from bclm.formats.fit_columns import HEAD, landmark_columns, landmark_values
from bclm.images.finding import DRAWING_SUFFIX
from bclm.model.fit import Fit
from bclm.model.model import Model


class Outcome(NamedTuple):
    """rows: float32, under `Work.columns`; NaN for a specimen that was not found. crops: each row's path or ""."""

    rows: np.ndarray
    crops: Sequence[str] = ()
    size: tuple[int, int] | None = None
    error: str = ""


@dataclass(frozen=True, eq=False)
class Work:
    """`home` is the folder that relative paths start from. `spared` are inputs that look like drawings."""

    model: Model
    home: Path
    min_size: float | None
    camera: Camera
    crops: Crops | None
    drawings: Path | None
    spared: frozenset[Path]
    overwrite: bool

    @cached_property
    def is_face(self) -> bool:
        return self.model.scheme == FACE

    @cached_property
    def columns(self) -> dict[str, str]:
        columns = HEAD | landmark_columns(len(self.model.landmark_names)) | {"size": "%.1f"}
        return columns | (measures.COLUMNS if self.is_face else {}) | ({"crop_padded": "%.3f"} if self.crops else {})

    def __call__(self, chunk: Sequence[Item]) -> list[Outcome]:
        return [self._outcome(item) for item in chunk]

    def failed(self, item: Item, error: str) -> Outcome:
        return Outcome(self._blank(len(item.specimens)), [""] * len(item.specimens), error=error)

    def _outcome(self, item: Item) -> Outcome:
        """A bad input is an outcome like any other. A fault in writing is raised, and stops the job."""
        if item.error:
            return self.failed(item, item.error)
        try:
            source = item.member.read(item.name) if item.member else str(self.home / item.name)
            photo = Photo(source, item.name, colour=bool(self.crops or self.drawings))
            fits = self._fits(item, photo)
            rows, files = self._blank(len(fits)), {}
            for index, fit in enumerate(fits):
                if fit and (content := self._describe(photo, fit, rows[index])):
                    files[index] = content
            picture = draw(photo.at_most(1).image, [fit for fit in fits if fit]) if self.drawings else None
        except InputError as error:
            return self.failed(item, str(error) if str(error).startswith(item.name) else f"{item.name}: {error}")
        except (MemoryError, cv2.error):
            return self.failed(item, f"{item.name}: too large for the memory that is free")
        stem, crops = item.relative.removesuffix(".jpg"), [""] * len(fits)
        for index, content in files.items():
            assert self.crops
            crops[index] = str(Path(self.crops.folder, f"{stem}_{index}.{self.crops.format}"))
            write_unless_other(self.home / crops[index], content, self.overwrite)
        if self.drawings and picture is not None:
            while (target := self.home / self.drawings / f"{stem}{DRAWING_SUFFIX}").resolve() in self.spared:
                stem += "-2"
            save_picture(picture, target)
        return Outcome(rows, crops, photo.at_most(np.inf).size)

    def _fits(self, item: Item, photo: Photo) -> Sequence[Fit | None]:
        if item.specimens:
            return fit_specimens(self.model, photo.at_most(1).image, item.specimens, self.min_size)
        return fit_photo(self.model, photo, item.boxes, self.min_size)

    def _describe(self, photo: Photo, fit: Fit, row: np.ndarray) -> bytes | None:
        """Fill in the fit's row, and give its crop's file if it gets one."""
        measured = measures.measure(fit, self.camera) if self.is_face else np.empty(0)
        values = np.concatenate(
            [(fit.confidence, *fit.box), landmark_values(fit), [Region.around(fit.points).size], measured]
        )
        row[: len(values)] = values
        if not self.crops or not self.crops.wants(
            fit, np.abs(measured[measures.PITCH : measures.YAW + 1]).max(initial=0)
        ):
            return None
        content, row[-1] = self.crops.encode(photo, fit)
        return content

    def _blank(self, count: int) -> np.ndarray:
        return np.full((count, len(self.columns)), np.nan, np.float32)
