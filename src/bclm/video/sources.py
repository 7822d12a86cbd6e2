"""Upright frames with their true times, from a video file, numbered images or a camera."""

import glob
import queue
import re
import threading
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np

from bclm.errors import InputError
from bclm.files import PathLike
from bclm.images.crops import to_grey
from bclm.images.finding import find_images
from bclm.images.reading import MAX_PIXELS, read_image

if TYPE_CHECKING:
    from av.container import InputContainer

DEFAULT_RATE = 30.0
_AHEAD = 8  # decoded frames that wait for the tracker


class VideoFrame(NamedTuple):
    """`number` counts from 1, and `time` in seconds from the first frame. `colour` is there only if asked for."""

    number: int
    time: float
    grey: np.ndarray
    colour: np.ndarray | None


@dataclass
class Video:
    """`source` is a file, a folder or pattern of numbered images, or a camera's number.

    rate: frames a second, for images and for a file without timestamps.
    problems: what went wrong while reading. The frames before it are still given.
    done: the share that has been read, where that is known.
    """

    source: PathLike | int
    rate: float = DEFAULT_RATE
    colour: bool = False
    problems: list[str] = field(default_factory=list)
    done: float = 0.0

    def frames(self) -> Generator[VideoFrame, None, None]:
        """Decoded on another thread, while the caller works on earlier ones."""
        waiting: queue.Queue[VideoFrame | Exception | None] = queue.Queue(_AHEAD)
        stop = threading.Event()

        def decode() -> None:
            try:
                for frame in self._read():
                    waiting.put(frame)
                    if stop.is_set():
                        return
                waiting.put(None)
            except Exception as error:
                waiting.put(error)

        thread = threading.Thread(target=decode, daemon=True)
        thread.start()
        try:
            while (item := waiting.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item
        finally:
            stop.set()
            while not waiting.empty():
                waiting.get()
            thread.join()

    def _read(self) -> Iterator[VideoFrame]:
        if isinstance(self.source, int):
            return self._from_camera(self.source)
        return self._from_file(Path(self.source)) if Path(self.source).is_file() else self._from_images()

    def _frame(self, number: int, seconds: float, image: np.ndarray) -> VideoFrame:
        return VideoFrame(number, seconds, to_grey(image), image if self.colour else None)

    def _from_images(self) -> Iterator[VideoFrame]:
        pattern = re.sub(r"%0?\d*d", "[0-9]*", str(self.source))
        if not Path(pattern).is_dir() and glob.escape(pattern) == pattern:
            raise InputError(f"{self.source}: no such file or folder")
        paths = sorted(find_images([pattern]), key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))
        for index, path in enumerate(paths):
            try:
                yield self._frame(index + 1, index / self.rate, read_image(path))
            except InputError as error:
                self.problems.append(str(error))
            self.done = (index + 1) / len(paths)

    def _from_camera(self, index: int) -> Iterator[VideoFrame]:
        camera, number = cv2.VideoCapture(index), 0
        try:
            while (picture := camera.read()[1]) is not None:
                if not number:
                    start = time.monotonic()
                number += 1
                yield self._frame(number, time.monotonic() - start, cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
        finally:
            camera.release()
        self.problems.append(f"camera {index}: " + ("stopped sending frames" if number else "cannot be opened"))

    def _from_file(self, path: Path) -> Iterator[VideoFrame]:
        import av

        try:  # A playlist may name other files, but nothing on the network.
            container = av.open(str(path.absolute()), container_options={"protocol_whitelist": "file"})
        except (av.FFmpegError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"{path}: not a video, or one that was cut off before its index ({cause})") from None
        with container:
            if not container.streams.video:
                raise InputError(f"{path}: holds no video")
            yield from self._from_stream(container, path)

    def _from_stream(self, container: "InputContainer", path: Path) -> Iterator[VideoFrame]:
        from av.video.reformatter import VideoReformatter

        stream = container.streams.best("video") or container.streams.video[0]
        length, aspect = _stated_length(container, stream), float(getattr(stream, "sample_aspect_ratio", 1) or 1)
        interval = 1 / float(getattr(stream, "guessed_rate", None) or self.rate)
        start, seconds, converters = None, 0.0, {"gray": VideoReformatter(), "rgb24": VideoReformatter()}

        def upright(frame: Any, layout: str) -> np.ndarray:
            picture = converters[layout].reformat(frame, round(frame.width * aspect), frame.height, layout)
            return np.ascontiguousarray(np.rot90(picture.to_ndarray(), round(frame.rotation / 90)))

        for index, frame in enumerate(self._decoded(container, stream, path)):
            stamp = index * interval if frame.time is None else frame.time
            if start is None or (index and stamp - start < seconds):  # Joined recordings start their clocks again.
                start = stamp - (seconds + interval if index else 0)
            seconds = stamp - start
            self.done = min(seconds / length, 1) if length else 0
            yield VideoFrame(
                index + 1, seconds, upright(frame, "gray"), upright(frame, "rgb24") if self.colour else None
            )
        if length and seconds + (start or 0) < length - max(0.5, 4 * interval):
            self.problems.append(f"{path}: cut off after {seconds:.1f} of its {length:.1f} seconds")

    def _decoded(self, container: "InputContainer", stream: Any, path: Path) -> Iterator[Any]:
        import av

        if stream.codec_context is None:
            raise InputError(f"{path}: its video is in a format that cannot be decoded")
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        damaged = 0
        try:
            for packet in container.demux(stream):
                try:
                    damaged += packet.is_corrupt
                    yield from packet.decode()
                except av.InvalidDataError:
                    damaged += not packet.is_corrupt
        except (av.FFmpegError, IndexError) as error:
            self.problems.append(f"{path}: reading stopped ({error})")
        if damaged:
            self.problems.append(f"{path}: {damaged} of its frames are damaged or cut off")


def _stated_length(container: "InputContainer", stream: Any) -> float:
    """In seconds; 0 if it is not known. The container's own length counts the sound too."""
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if match := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3])
    return (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0.0
