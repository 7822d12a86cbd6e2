from pathlib import Path
from typing import Annotated

import typer

import bclm
from bclm.cli.options import Annotations, Format


def convert(
    annotations: Annotations,
    target: Annotated[Path | None, typer.Argument(help="The file or folder to write.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The same, as an option.")] = None,
    format: Format = None,
    image_size: Annotated[
        tuple[int, int] | None, typer.Option(min=1, metavar="WIDTH HEIGHT", help="Of images that are not there.")
    ] = None,
    y_up: Annotated[bool, typer.Option("--y-up", help="The input's y points up, as in ml-morph's CSV.")] = False,
) -> None:
    """Write annotations in another format, and say what it could not keep."""
    destination = target or output
    if destination is None or (target and output):
        raise typer.BadParameter("name one file or folder to write")
    lost = bclm.convert(annotations, destination, format, image_size=image_size, y_up=y_up)
    print(f"Wrote {destination}" + (f". Not kept: {'; '.join(lost)}." if lost else ", with nothing lost."))
