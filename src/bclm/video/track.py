"""From a video to a table of its objects: what `bclm track` does."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bclm.drawing.overlay import draw
from bclm.errors import InputError
from bclm.faces import measures
from bclm.faces.blinks import BLINK_LAYOUT, Blinks
from bclm.faces.pose import Camera
from bclm.faces.scheme import FACE
from bclm.files import PathLike, refuse_to_replace, refuse_unrelated
from bclm.formats.fit_columns import landmark_columns, landmark_values
from bclm.formats.rows import Layout, check_suffix, column_names, row_writer
from bclm.interrupts import noting_interrupts
from bclm.model.fit import Fit
from bclm.model.model import Model
from bclm.progress import progress_bar
from bclm.video import movie
from bclm.video.smoothing import Moment, smoothed
from bclm.video.sources import DEFAULT_RATE, Video, VideoFrame
from bclm.video.tracker import Tracker

_OPENFACE = {"frame": "%d", "face_id": "%d", "timestamp": "%.6f", "confidence": "%.3f", "success": "%d"}


@dataclass
class TrackSummary:
    frames: int = 0
    empty: int = 0
    """Frames in which nothing was found."""
    tracks: int = 0
    blinks: int = 0
    interrupted: bool = False
    problems: list[str] = field(default_factory=list)


def track_video(
    model: Model,
    source: PathLike | int,
    output: PathLike | None = None,
    *,
    drawing: PathLike | None = None,
    smooth: bool = False,
    rate: float = DEFAULT_RATE,
    min_size: float | None = None,
    camera: Camera | None = None,
    spaced: bool = False,
    overwrite: bool = False,
) -> TrackSummary:
    """Track the objects of a video file, of a folder or pattern of numbered images, or of a camera by its number.

    output: a .csv, .jsonl or .parquet file, or "-" to print CSV. For faces, blinks go to NAME.blinks.csv beside it.
    drawing: an .mp4 file for the video with its landmarks.
    smooth: also use later frames.
    rate: the frames a second of numbered images.
    spaced: put a space after each comma of the CSV's header, as some versions of OpenFace do.

    If the video is cut off or Ctrl-C is pressed, the rows so far are kept, and the summary says so.
    """
    if not 0 < rate < np.inf:
        raise InputError(f"the frame rate must be more than 0, not {rate}")
    is_face, camera = model.scheme == FACE, camera or Camera()
    layout = Layout((), _OPENFACE | (measures.COLUMNS if is_face else {}) | landmark_columns(len(model.landmark_names)))
    blinks_path = Path(output).with_suffix(".blinks.csv") if is_face and output and output != "-" else None
    _check_outputs(source, output, blinks_path, drawing, overwrite)
    video, summary = Video(source, rate, colour=drawing is not None), TrackSummary()
    tracker, blinks = Tracker(model, min_size=min_size), Blinks()

    with ExitStack() as stack:
        interrupted = stack.enter_context(noting_interrupts())
        add_row = stack.enter_context(row_writer(output, layout, spaced=spaced))
        add_blink = stack.enter_context(row_writer(blinks_path, BLINK_LAYOUT))
        add_picture = stack.enter_context(movie.movie_writer(Path(drawing))) if drawing else None
        report = stack.enter_context(progress_bar(f"Tracking {source}"))
        moments = _moments(tracker, stack.enter_context(closing(video.frames())), interrupted)
        for time, sightings, frame in smoothed(moments) if smooth else moments:
            fits = [sighting.reported() for sighting in sightings]
            for sighting, fit in zip(sightings, fits, strict=True):
                measured = measures.measure(fit, camera) if is_face else ()
                add_row((), _row(frame, fit, measured))
                if is_face and (blink := blinks.update(sighting.track_id, frame.number, time, measured)):
                    add_blink((), np.array(blink))
                    summary.blinks += 1
                summary.tracks = max(summary.tracks, sighting.track_id + 1)
            if not fits:  # Zeros, as OpenFace writes them.
                add_row((), np.r_[frame.number, 0, time, np.zeros(len(layout.numbers) - 3)])
            if add_picture and frame.colour is not None:
                add_picture(draw(frame.colour, fits, zoom=1), time)
            summary.frames, summary.empty = summary.frames + 1, summary.empty + (not fits)
            report(video.done, f"frame {frame.number}")
        summary.interrupted, summary.problems = interrupted(), video.problems
        if not summary.frames:
            raise InputError("\n".join(video.problems[:10]) or f"{source}: no frame was read")
    return summary


def _moments(
    tracker: Tracker, frames: Iterator[VideoFrame], interrupted: Callable[[], bool]
) -> Iterator[Moment[VideoFrame]]:
    for frame in frames:
        # The pixels are let go, since smoothing holds on to what is yielded.
        yield frame.time, tracker.sightings(frame.grey, frame.time), frame._replace(grey=np.empty((0, 0)))
        if interrupted():
            return


def _row(frame: VideoFrame, fit: Fit, measured: np.ndarray | tuple[()]) -> np.ndarray:
    return np.concatenate(
        [(frame.number, fit.track_id or 0, frame.time, fit.confidence, 1), measured, landmark_values(fit)]
    )


def _check_outputs(
    source: PathLike | int, output: PathLike | None, blinks: Path | None, drawing: PathLike | None, overwrite: bool
) -> None:
    if drawing and Path(drawing).suffix.lower() not in movie.SUFFIXES:
        raise InputError(f"{drawing}: end the name of a video in {', '.join(movie.SUFFIXES)}")
    if output and output != "-":
        check_suffix(output)
    for path, is_ours in (
        (output, lambda path: {"face_id", "var_x_0"} <= set(column_names(path))),
        (blinks, lambda path: column_names(path) == BLINK_LAYOUT.names),
        (drawing, movie.is_our_movie),
    ):
        if path:
            refuse_to_replace(path, [] if isinstance(source, int) else [source])
            refuse_unrelated(path, is_ours, overwrite)
