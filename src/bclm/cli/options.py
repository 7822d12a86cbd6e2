"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Annotations = Annotated[Path, typer.Argument(help="An annotation file, or a folder of .pts, LabelMe or YOLO files.")]
Format = Annotated[
    str | None,
    typer.Option(
        help="coco, csv, cvat, deeplabcut, dlib, excel, labelme, pts, tps or yolo.", show_default="by the suffix"
    ),
]
ModelName = Annotated[str, typer.Option("--model", "-m", help="face, face-precise, paper, or a model file.")]
MinSize = Annotated[
    float | None,
    typer.Option(help="The smallest object to find, in pixels.", show_default="40, or 1/50 of the longer side"),
]
Scale = Annotated[float | None, typer.Option(help="Units to a pixel, such as 0.25.", show_default="the file's own")]
Unit = Annotated[str | None, typer.Option(help="The name of the scale's unit, such as mm.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that hold something else.")]
FocalLength = Annotated[float | None, typer.Option(help="In pixels, for head pose.", show_default="500 at 640 x 480")]
EyeDistance = Annotated[float, typer.Option(help="Between the eyes' centres, in mm, for the head's place.")]


def print_facts(facts: dict[str, str]) -> None:
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name:<{width}}  {value}")
