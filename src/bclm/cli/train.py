from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import bclm
from bclm.cli.options import Annotations
from bclm.files import atomic_path


def train(
    annotations: Annotations,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write, such as wings.bclm.")],
    recipe: Annotated[str, typer.Option(help="learned (needs PyTorch) or paper.")] = "learned",
    minutes: Annotated[float, typer.Option(help="The time that the learned recipe gives its networks.")] = 20,
    backgrounds: Annotated[
        list[Path] | None, typer.Option(help="Photos without the object: a folder or a quoted pattern.")
    ] = None,
    refine: Annotated[str | None, typer.Option(help="Add a more precise stage to this model.")] = None,
    data: Annotated[str | None, typer.Option(help="The data's name and credit, for `bclm info`.")] = None,
    licence: Annotated[str | None, typer.Option(help="The model's terms, for `bclm info`.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train a model on labelled images. If it is interrupted, the same command resumes."""
    from zipfile import is_zipfile

    if output.is_file() and output.stat().st_size and output.suffix != ".bclm" and not is_zipfile(output):
        raise bclm.InputError(f"{output}: exists and is not a model; name another output")
    checkpoints = output.with_name(f"{output.name}.checkpoints")
    with atomic_path(output) as scratch:  # An output that cannot be written fails before the training.
        model = bclm.train(
            annotations,
            recipe,
            minutes=minutes,
            backgrounds=backgrounds or (),
            refine=bclm.load(refine) if refine else None,
            checkpoints=checkpoints,
            card={name: value for name, value in (("data", data), ("licence", licence)) if value},
            seed=seed,
        )
        bclm.save(model, scratch)
    with suppress(OSError):  # It stays if it holds another job's checkpoints.
        checkpoints.rmdir()
    print(f"Wrote {output}")
