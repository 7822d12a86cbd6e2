"""Writing the crops of a job."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from bclm.batch.fitting import Photo
from bclm.core.frames import Frame, Region
from bclm.errors import InputError
from bclm.files import PathLike, atomic_path
from bclm.images.warping import padded_share
from bclm.model.cropping import Cropping
from bclm.model.fit import Fit

_SETTINGS = {"jpg": [cv2.IMWRITE_JPEG_QUALITY, 95], "png": []}


@dataclass(frozen=True)
class Crops:
    """Where crops go, and which objects get one. The others keep their rows.

    min_size: of the object, in pixels. max_angle: of a face's pitch and of its yaw, in degrees.
    """

    folder: PathLike
    cropping: Cropping = field(default_factory=Cropping)
    format: str = "jpg"
    min_confidence: float = 0.0
    min_size: float = 0.0
    max_angle: float = 180.0

    def __post_init__(self) -> None:
        if self.format not in _SETTINGS:
            raise InputError(f"crops are {' or '.join(_SETTINGS)}, not {self.format!r}")
        if not (0 <= self.min_confidence <= 1 and self.min_size >= 0 and self.max_angle >= 0):
            raise InputError("for crops, give a confidence from 0 to 1, and a size and an angle that are not negative")

    def wants(self, fit: Fit, angle: float) -> bool:
        large = Region.around(fit.points).size >= self.min_size
        return large and fit.confidence >= self.min_confidence and math.degrees(angle) <= self.max_angle

    def encode(self, photo: Photo, fit: Fit) -> tuple[bytes, float]:
        """The crop's file, and the share of it that is padding."""
        frame = self.cropping.frame(fit)
        decoded = photo.at_most(math.hypot(*frame.matrix[:, 0]))
        matrix = (frame.matrix - np.c_[np.zeros((2, 2)), decoded.shift]) / decoded.reduction
        pixels = self.cropping.cut(decoded.image, Frame(matrix, frame.width, frame.height)).image
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.ndim == 3 else cv2.COLOR_GRAY2BGR)
        _, content = cv2.imencode(f".{self.format}", pixels, _SETTINGS[self.format])
        return content.tobytes(), padded_share(frame, decoded.size)


def write_unless_other(path: Path, content: bytes, overwrite: bool) -> None:
    """A resumed job meets its own files, with the same content. Any other file stays."""
    if not overwrite and path.exists():
        if path.read_bytes() != content:
            raise InputError(f"{path}: exists with other content; name an empty folder, or --overwrite")
        return
    with atomic_path(path, owned=True) as scratch:
        scratch.write_bytes(content)
