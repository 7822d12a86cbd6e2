"""The `bclm` command. Commands import their work when they run, so that start-up stays short."""

import gc
import io
import signal
import sys

import typer

from bclm.cli import align, check, convert, demo, evaluate, explain, info, review, track, train
from bclm.errors import InputError

app = typer.Typer(
    help="Find the landmarks of faces and other objects, each with an error ellipse.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    align.align,
    check.check,
    convert.convert,
    demo.demo,
    evaluate.evaluate,
    explain.explain,
    info.info,
    review.review,
    track.track,
    train.train,
):
    app.command()(command)


def main() -> None:
    gc.set_threshold(200_000)  # Imports make many objects and no garbage; looking for it slows every start.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # File names need not be text.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that scratch files are removed
    try:
        app(prog_name="bclm")
    except InputError as error:
        sys.exit(f"bclm: {error}")
    except OSError as error:
        sys.exit(f"bclm: {error.filename}: {error.strerror}" if error.filename else f"bclm: {error}")
    except MemoryError:
        sys.exit("bclm: out of memory; use smaller images, or a larger --min-size")
    finally:
        gc.freeze()  # Nor is it worth looking on the way out.
