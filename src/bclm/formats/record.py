"""One labelled object, whatever file it came from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from bclm.core.frames import Box, Region
from bclm.errors import InputError
from bclm.images.reading import image_size

Space = Literal["image", "y-up", "normalised"]
UNLABELLED, HIDDEN, VISIBLE = 0, 1, 2
PREDICTION_EXTRAS = ("score", "covariances", "visibility")
"""The keys of `extra` that describe a prediction, and are wrong for any other points."""


def check_scale(scale: float | None) -> None:
    if scale is not None and not 0 < scale < np.inf:
        raise InputError(f"a scale is the units to a pixel, such as 0.25, not {scale}")


@dataclass(frozen=True, eq=False)
class Record:
    """An object's landmarks. Fields that its format does not hold are None.

    image: the path of its image, which may not exist; None if the file names none.
    points: (I, 2) as (x, y) in the upright image, from 0; NaN where missing. With I = 0, the image has no object.
    box: (x, y, width, height).
    scale: units to a pixel, in `unit`.
    visibility: (I,) of 0 unlabelled, 1 hidden, 2 visible.
    curves: (N, 2) points each.
    accepted: whether a person has approved the points.
    size: the image's (width, height), where the file states it.
    space: "image", unless the file's own coordinates need the size of an image that is not there. They
        then stay as written: "y-up" from TPS, "normalised" from YOLO.
    origin: where it was read, for messages.
    written_image: the image's name as the file gave it.
    """

    image: Path | None
    points: np.ndarray
    names: tuple[str, ...] | None = None
    id: str | None = None
    box: Box | None = None
    scale: float | None = None
    unit: str | None = None
    visibility: np.ndarray | None = None
    curves: tuple[np.ndarray, ...] = ()
    accepted: bool | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    size: tuple[int, int] | None = None
    space: Space = "image"
    origin: str = "a record"
    written_image: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        points = np.array(self.points, dtype=np.float64)
        if points.size and (points.ndim != 2 or points.shape[1] != 2 or np.isinf(points).any()):
            raise InputError(f"{self.origin}: points must be (I, 2), and finite or NaN")
        points = points.reshape(-1, 2)
        points[np.isnan(points.sum(axis=1))] = np.nan
        for name in ("names", "visibility"):
            if getattr(self, name) is not None and len(getattr(self, name)) != len(points):
                raise InputError(f"{self.origin}: {len(points)} landmarks, but {name} for {len(getattr(self, name))}")
        object.__setattr__(self, "points", points)
        if isinstance(self.image, str):
            object.__setattr__(self, "image", Path(self.image))

    @property
    def labelled(self) -> np.ndarray:
        """(I,), true where the point is present."""
        return ~np.isnan(self.points[:, 0])

    @property
    def flags(self) -> np.ndarray:
        """`visibility`, or where there is none, visible for each point that is present."""
        return self.labelled * (VISIBLE if self.visibility is None else np.maximum(self.visibility, HIDDEN))

    @property
    def bounds(self) -> Box | None:
        """`box`, or where there is none, the bounds of the points."""
        return self.box or (Region.around(self.points).box if self.labelled.any() else None)

    @property
    def has_image(self) -> bool:
        return self.image is not None and self.image.is_file()

    def scaled(self, scale: float | None, unit: str | None = None) -> "Record":
        """With this scale and unit, where they are given."""
        check_scale(scale)
        return replace(self, scale=scale or self.scale, unit=unit or self.unit) if scale or unit else self

    def existing_image(self) -> Path:
        if self.image is None or not self.has_image:
            raise InputError(f"{self.origin}: its image is not there; put it beside the annotation file")
        return self.image

    def known_size(self) -> tuple[int, int] | None:
        return self.size or (image_size(self.image) if self.image and self.has_image else None)

    def in_space(self, space: Space) -> "Record":
        """The same object in other coordinates, for which the image's size must be known."""
        if space == self.space:
            return self
        size = self.known_size()
        if size is None and (self.labelled.any() or self.box or self.curves):
            raise InputError(
                f"{self.origin}: turning {self.space} coordinates into {space} ones takes the image's size; "
                "put the image beside the annotation file, or convert with --image-size"
            )
        maps = {"image": ((1, 1), 0), "y-up": ((1, -1), (size or (1, 1))[1]), "normalised": (size or (1, 1), 0)}
        (old_scale, old_y), (new_scale, new_y) = maps[self.space], maps[space]

        def move(points: np.ndarray) -> np.ndarray:
            return (points * old_scale + (0, old_y - new_y)) / new_scale

        box = self.box and Region.around(move(np.cumsum(np.reshape(self.box, (2, 2)), axis=0))).box
        curves = tuple(map(move, self.curves))
        return replace(self, points=move(self.points), box=box, curves=curves, size=size, space=space)

    def placed(self) -> "Record":
        """In the image's own coordinates, if the image can be read."""
        try:
            return self.in_space("image") if self.size or self.has_image else self
        except InputError:
            return self
