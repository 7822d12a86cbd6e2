"""Writing frames, each at its own time, to an H.264 file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from bclm.files import atomic_path

SUFFIXES = (".mp4", ".mov", ".mkv")
_TICK = Fraction(1, 90_000)
_SIGNATURE = "landmarks drawn by bclm"


@contextmanager
def movie_writer(path: Path, quality: int = 20) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yield a function that adds an RGB frame at a time in seconds. A lower `quality` is better."""
    import av

    with atomic_path(path) as scratch, av.open(str(scratch.absolute()), "w") as container:
        container.metadata["comment"] = _SIGNATURE
        stream: Any = container.add_stream("libx264", 30, {"preset": "veryfast", "crf": str(quality)})
        codec, last = stream.codec_context, -1
        codec.time_base, codec.pix_fmt = _TICK, "yuv420p"

        def add(picture: np.ndarray, time: float) -> None:
            nonlocal last
            even = np.pad(picture, ((0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)), "edge")
            if last < 0:
                codec.height, codec.width = even.shape[:2]
            frame = av.VideoFrame.from_ndarray(even, "rgb24").reformat(codec.width, codec.height, "yuv420p")
            frame.pts = last = max(round(time / _TICK), last + 90 * (last >= 0))
            frame.time_base = _TICK
            container.mux(stream.encode(frame))

        yield add
        if last >= 0:
            container.mux(stream.encode(None))


def is_our_movie(path: Path) -> bool:
    with path.open("rb") as file:  # The tag lies near one end or the other.
        head = file.read(2**16)
        file.seek(max(path.stat().st_size - 2**16, 0))
        return _SIGNATURE.encode() in head + file.read()
