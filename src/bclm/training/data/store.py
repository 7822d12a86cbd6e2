"""Training images on disk, so that memory does not grow with their number."""

import os
import tempfile
import weakref
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np


class Store:
    """A temporary file of grey images, which lasts as long as any of them is in use."""

    def __init__(self) -> None:
        handle, name = tempfile.mkstemp(prefix="bclm-", suffix=".pixels")
        os.close(handle)
        self.path = Path(name)
        weakref.finalize(self, self.path.unlink, missing_ok=True)

    def add(self, image: np.ndarray) -> "Stored":
        with self.path.open("ab") as file:
            stored = Stored(self, file.tell(), image.shape)
            file.write(image.tobytes())
        return stored


@dataclass(frozen=True, eq=False)
class Stored:
    """`np.asarray` gives its pixels, which are mapped into memory only while that array lives."""

    store: Store
    offset: int
    shape: tuple[int, ...]
    flipped: bool = False

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        pixels = np.memmap(str(self.store.path), np.uint8, "r", self.offset, self.shape).view(np.ndarray)
        return pixels[:, ::-1] if self.flipped else pixels


Pixels = np.ndarray | Stored


def mirror_image(pixels: Pixels) -> Pixels:
    return replace(pixels, flipped=not pixels.flipped) if isinstance(pixels, Stored) else pixels[:, ::-1]
