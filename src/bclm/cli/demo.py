from pathlib import Path
from typing import Annotated

import typer

import bclm
from bclm.cli.options import ModelName


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to write the results.")] = Path("demo"),
    model: ModelName = "face",
) -> None:
    """Align a sample portrait, and draw its landmarks and error ellipses."""
    bclm.align_files(bclm.load(model), bclm.sample_photo(), folder / "grace_hopper.csv", drawings=folder)
    print(f"Wrote {folder / 'grace_hopper.landmarks.jpg'} and {folder / 'grace_hopper.csv'}")
