from pathlib import Path
from typing import Annotated

import typer

import bclm
from bclm.cli.options import Format


def review(
    inputs: Annotated[list[Path], typer.Argument(help="Images, folders, patterns or annotation files.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The annotation file to write, such as wings.tps.")],
    model: Annotated[
        str | None, typer.Option("--model", "-m", help="face, or a model file.", show_default="none; train one")
    ] = None,
    format: Format = None,
    names: Annotated[str, typer.Option(help="Of the landmarks, as tip,base,vein.", show_default=False)] = "",
    minutes: Annotated[
        float | None, typer.Option(min=0.1, help="For each round of training.", show_default="1.5 to 20")
    ] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, show_default="any free one")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Check, correct or make labels in the browser."""
    bclm.serve_review(
        inputs,
        output,
        bclm.load(model) if model else None,
        format=format,
        names=[name.strip() for name in names.split(",")] if names else [],
        minutes=minutes,
        port=port,
        browser=browser,
    )
    print(f"Your work is in {output}; the same command goes on with it.")
