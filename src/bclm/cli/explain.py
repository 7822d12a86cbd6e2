from pathlib import Path
from typing import Annotated

import typer

import bclm
from bclm.cli.options import ModelName
from bclm.files import refuse_to_replace


def explain(
    photo: Annotated[Path, typer.Argument(help="An image; its largest object is explained.")],
    model: ModelName = "paper",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .png or .jpg file.", show_default="NAME.explained.png"),
    ] = None,
) -> None:
    """Draw how a fit comes about: responses, each step, and draws from the prior and the posterior."""
    from bclm.drawing.overlay import save_picture

    output = output or Path(f"{photo.stem}.explained.png")
    loaded, image = bclm.load(model), bclm.read_image(photo)
    refuse_to_replace(output, [photo])
    try:
        picture = bclm.explain(loaded, image)
    except bclm.InputError as error:
        raise bclm.InputError(f"{photo}: {error}") from None
    save_picture(picture, output)
    print(f"Wrote {output}")
