import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import bclm
from bclm.cli.options import EyeDistance, FocalLength, Format, MinSize, ModelName, Overwrite, Scale, Unit


def _of_crops(*names: str, help: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Crops", **settings)


def align(
    inputs: Annotated[
        list[Path], typer.Argument(help="Images, folders, patterns, zip or tar files, lists of paths, or annotations.")
    ],
    model: ModelName = "face",
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", help="A .csv, .jsonl or .parquet table, or annotations.", show_default="CSV, printed"
        ),
    ] = None,
    format: Format = None,
    draw: Annotated[Path | None, typer.Option(help="A folder for pictures of the fits.")] = None,
    boxes: Annotated[Path | None, typer.Option(help="Another detector's boxes: a table, COCO or dlib XML.")] = None,
    min_size: MinSize = None,
    scale: Scale = None,
    unit: Unit = None,
    focal_length: FocalLength = None,
    eye_distance: EyeDistance = 63,
    workers: Annotated[int | None, typer.Option("--workers", "-j", min=1, show_default="one for each core")] = None,
    ray: Annotated[str | None, typer.Option(help="A Ray cluster's address, or local to start one.")] = None,
    overwrite: Overwrite = False,
    crops: Annotated[Path | None, _of_crops(help="A folder for aligned crops.")] = None,
    template: Annotated[str, _of_crops(help="arcface, dlib, ffhq, or an annotation file of one object.")] = "arcface",
    crop_size: Annotated[
        str | None, _of_crops(help="A side, or WIDTHxHEIGHT.", show_default="the template's own")
    ] = None,
    crop_format: Annotated[str, _of_crops(help="jpg or png.")] = "jpg",
    weighted: Annotated[bool, _of_crops("--weighted", help="Let sure landmarks count for more.")] = False,
    crop_min_confidence: Annotated[float, _of_crops(help="Crop only from this confidence up.")] = 0,
    crop_min_size: Annotated[float, _of_crops(help="Crop only from this many pixels up.")] = 0,
    crop_max_angle: Annotated[float, _of_crops(help="Crop only up to this pitch and yaw, in degrees.")] = 180,
) -> None:
    """Find the landmarks in images. If it is stopped, the same command resumes."""
    from bclm.core.compiled import start_without_blas

    start_without_blas()
    cutting = None
    if crops:
        cropping = _cropping(template, crop_size, weighted)
        cutting = bclm.Crops(crops, cropping, crop_format.lower(), crop_min_confidence, crop_min_size, crop_max_angle)
    output = output or (str(crops / "crops.csv") if crops else None if draw else "-")
    loaded = bclm.load(model)
    summary = bclm.align_files(
        loaded,
        inputs,
        output,
        format=format,
        drawings=draw,
        crops=cutting,
        boxes=boxes,
        min_size=min_size,
        scale=scale,
        unit=unit,
        camera=bclm.Camera(focal_length, eye_distance),
        workers=workers,
        ray=ray,
        overwrite=overwrite,
    )
    lines = [f"bclm: {error}" for error in summary.errors]
    lines += [f"doubtful: {doubt}" for doubt in summary.doubts if loaded.habits]  # Specimens are few, and each matters.
    lines.append(
        f"images: {summary.images}, with nothing found: {summary.empty}, unreadable: {summary.failed}; "
        f"objects: {summary.objects}, doubtful: {summary.doubtful}" + (f", cropped: {summary.crops}" if crops else "")
    )
    if (summary.empty or summary.failed) and output not in (None, "-"):
        lines.append(f"The images without an object are listed in {output}.skipped.csv")
    print("\n".join(lines), file=sys.stderr)
    if summary.errors:
        raise typer.Exit(1)


def _cropping(template: str, size: str | None, weighted: bool) -> "bclm.Cropping":
    width, _, height = (size or "").lower().partition("x")
    if size and not (width + height).isdecimal():
        raise bclm.InputError(f"a crop's size is written as 112 or as 96x112, not {size}")
    shape = (int(width or height), int(height or width)) if size else None
    if not Path(template).suffix:
        return bclm.Cropping(template.lower(), shape, weighted)
    records = bclm.read_annotations(template)
    if len(records) != 1:
        raise bclm.InputError(f"{template}: a template holds one object, not {len(records)}")
    return bclm.Cropping(records[0].points, shape or records[0].known_size(), weighted)
