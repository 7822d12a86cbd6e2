from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import bclm
from bclm.cli.options import Annotations, Scale, Unit
from bclm.files import atomic_path


def train(
    annotations: Annotations,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write, such as wings.bclm.")],
    recipe: Annotated[str, typer.Option(help="learned (needs PyTorch) or paper.")] = "learned",
    minutes: Annotated[
        float | None, typer.Option(help="The time that it may take.", show_default="1 for every 15 objects, 4 to 20")
    ] = None,
    scale: Scale = None,
    unit: Unit = None,
    mirror: Annotated[
        str | None,
        typer.Option(help="Landmarks that swap in a mirror, as 1:2,3:4; or none.", show_default="only if evident"),
    ] = None,
    predicted: Annotated[bool, typer.Option("--predicted", help="Also learn from unaccepted predictions.")] = False,
    backgrounds: Annotated[
        list[Path] | None, typer.Option(help="Photos without the object: a folder or a quoted pattern.")
    ] = None,
    refine: Annotated[str | None, typer.Option(help="Add a more precise stage to this face model.")] = None,
    data: Annotated[str | None, typer.Option(help="The data's name and credit, for `bclm info`.")] = None,
    licence: Annotated[str | None, typer.Option(help="The model's terms, for `bclm info`.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
) -> None:
    """Train a model on labelled images, and report its errors. If it is interrupted, the same command resumes."""
    if output.is_file() and output.stat().st_size and output.suffix.lower() != ".bclm":
        try:
            bclm.load(output)
        except bclm.InputError:
            raise bclm.InputError(f"{output}: exists and is not a model; name another output") from None
    checkpoints, report = (output.with_name(f"{output.name}.{suffix}") for suffix in ("checkpoints", "html"))
    with atomic_path(output) as scratch:  # An output that cannot be written fails before the training.
        model = bclm.train(
            annotations,
            recipe,
            minutes=minutes,
            report=report,
            scale=scale,
            unit=unit,
            mirror=None if mirror is None else _pairs(mirror),
            predicted=predicted,
            backgrounds=backgrounds or (),
            refine=bclm.load(refine) if refine else None,
            checkpoints=checkpoints,
            card={name: value for name, value in (("data", data), ("licence", licence)) if value},
            seed=seed,
        )
        bclm.save(model, scratch)
    with suppress(OSError):  # It stays if it holds another job's checkpoints.
        checkpoints.rmdir()
    print(f"Held-out error: {model.card['held-out error']}\nWrote {output} and its report, {report}")


def _pairs(text: str) -> list[tuple[str, str]]:
    pairs = [] if text.lower() == "none" else [pair.partition(":") for pair in text.split(",")]
    return [(first.strip(), second.strip()) for first, _, second in pairs]
