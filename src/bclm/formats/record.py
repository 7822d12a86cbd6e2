"""One labelled object, whatever file it came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bclm.core.frames import Box
from bclm.errors import InputError


@dataclass(frozen=True, eq=False)
class Record:
    """An object's landmarks. Fields that its format does not hold are None.

    image: the path of its image, or None if the file names none and none lies beside it.
    points: (I, 2) as (x, y) in the upright image, from 0; NaN where missing.
    origin: where it was read, for messages.
    """

    image: Path | None
    points: np.ndarray
    names: tuple[str, ...] | None = None
    id: str | None = None
    box: Box | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    origin: str = "a record"

    def existing_image(self) -> Path:
        if self.image is None:
            raise InputError(f"{self.origin}: no image found; put one with the same name beside it")
        return self.image
