"""The Viola–Jones face detector, as the paper uses it, from OpenCV's `alt2` cascade."""

import threading
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from bclm.core.frames import Region
from bclm.images.crops import to_grey

_WINDOW = 20  # the cascade's own size, in pixels
_per_thread = threading.local()  # A cascade keeps scratch memory, so threads cannot share one.


@dataclass(frozen=True)
class ViolaJones:
    min_neighbours: int = 3
    min_confidence: float = 0.0

    def detect(self, image: np.ndarray, min_size: float) -> list[Region]:
        grey = to_grey(image)
        height, width = grey.shape
        shrink = max(1.0, min_size / (2 * _WINDOW))
        size = (round(width / shrink), round(height / shrink))
        if min(size) < _WINDOW:
            return []
        small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        least = int(min_size / shrink)
        boxes = _cascade().detectMultiScale(small, 1.1, self.min_neighbours, minSize=(least, least))
        across, down = width / size[0], height / size[1]
        # OpenCV's boxes run between pixel corners, in an order that depends on its threads.
        return [
            Region.from_box((x * across - 0.5, y * down - 0.5, w * across, h * down))
            for x, y, w, h in sorted(np.reshape(boxes, (-1, 4)).tolist())
        ]


def _cascade() -> cv2.CascadeClassifier:
    if not hasattr(_per_thread, "cascade"):
        # Read here, since OpenCV cannot open non-ASCII paths on Windows.
        text = (Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml").read_text("utf-8")
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        _per_thread.cascade = cv2.CascadeClassifier()
        _per_thread.cascade.read(storage.getFirstTopLevelNode())
    return _per_thread.cascade
