import sys
from pathlib import Path
from typing import Annotated

import typer

import bclm
from bclm.cli.options import EyeDistance, FocalLength, MinSize, ModelName, Overwrite


def track(
    videos: Annotated[list[str], typer.Argument(help="Videos, folders or patterns of frames, or a camera's number.")],
    model: ModelName = "face",
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", help="A .csv, .parquet or .jsonl file, or a folder.", show_default="CSV, printed"
        ),
    ] = None,
    format: Annotated[str, typer.Option(help="Of the files in a folder: csv, parquet or jsonl.")] = "csv",
    draw: Annotated[str | None, typer.Option(help="An .mp4 file, or a folder, for the drawn video.")] = None,
    smooth: Annotated[bool, typer.Option("--smooth", help="Also use later frames.")] = False,
    fps: Annotated[float, typer.Option(help="The rate of numbered frames.")] = 30,
    min_size: MinSize = None,
    focal_length: FocalLength = None,
    eye_distance: EyeDistance = 63,
    spaced: Annotated[bool, typer.Option("--spaced", help="Write ', ' in the header, as OpenFace 2.2 does.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Follow faces or other objects through video. It measures no action units and no gaze."""
    if len(videos) > 1 and not (output or draw):
        raise bclm.InputError("several videos need a folder for their tables; name it with -o")
    tables, movies = _paths(videos, output or (None if draw else "-"), format.lower()), _paths(videos, draw, "mp4")
    loaded, camera, status = bclm.load(model), bclm.Camera(focal_length, eye_distance), 0
    for video, table, movie in zip(videos, tables, movies, strict=True):
        source = int(video) if video.isdecimal() and len(video) < 3 and not Path(video).exists() else video
        try:
            summary = bclm.track_video(
                loaded,
                source,
                table,
                drawing=movie,
                smooth=smooth,
                rate=fps,
                min_size=min_size,
                camera=camera,
                spaced=spaced,
                overwrite=overwrite,
            )
        except bclm.InputError as error:
            print(f"bclm: {error}", file=sys.stderr)
            status = 1
            continue
        for problem in summary.problems + [f"{video}: interrupted"] * summary.interrupted:
            print(f"bclm: {problem}; the rows of {summary.frames} frames are kept", file=sys.stderr)
            status = 1
        counts = f"frames: {summary.frames}, with nothing found: {summary.empty}, tracks: {summary.tracks}"
        print(f"{video}: {counts}" + (f", blinks: {summary.blinks}" if summary.blinks else ""), file=sys.stderr)
        if summary.interrupted:
            raise typer.Exit(130)
    raise typer.Exit(status)


def _paths(videos: list[str], target: str | None, suffix: str) -> list[str | None]:
    """A file for each video: the one that is named, or one in the folder that is named."""
    if target is None:
        return [None] * len(videos)
    if target == "-" or (Path(target).suffix and not Path(target).is_dir()):
        if len(videos) > 1:
            raise bclm.InputError(f"{target}: several videos need a folder, not one file")
        return [target]
    stems: list[str] = []
    for video in videos:
        stem = base = Path(video).stem.strip("*%") or "frames"
        for number in range(2, len(videos) + 2):
            if stem.casefold() not in map(str.casefold, stems):
                break
            stem = f"{base}-{number}"
        stems.append(stem)
    return [str(Path(target) / f"{stem}.{suffix}") for stem in stems]
