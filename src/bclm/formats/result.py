"""What aligning one image gives."""

from pathlib import Path
from typing import NamedTuple

from bclm.model.fit import Fit


class Result(NamedTuple):
    image: Path
    width: int
    height: int
    fits: list[Fit]
