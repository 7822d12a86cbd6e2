import sys
from pathlib import Path
from typing import Annotated

import typer

import bclm
from bclm.cli.options import Format, MinSize, ModelName


def align(
    inputs: Annotated[list[Path], typer.Argument(help="Images, folders, patterns or annotation files.")],
    model: ModelName = "face",
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", help="A file in any annotation format.", show_default="CSV, printed"),
    ] = None,
    format: Format = None,
    draw: Annotated[Path | None, typer.Option(help="A folder for pictures of the fits.")] = None,
    min_size: MinSize = None,
) -> None:
    """Find the landmarks in images."""
    output = output or (None if draw else "-")
    summary = bclm.align_files(bclm.load(model), inputs, output, format=format, drawings=draw, min_size=min_size)
    for error in summary.errors:
        print(f"bclm: {error}", file=sys.stderr)
    print(
        f"images: {summary.images}, objects: {summary.objects}, "
        f"images with none: {summary.empty}, unreadable: {len(summary.errors)}",
        file=sys.stderr,
    )
    if summary.errors:
        raise typer.Exit(1)
