import json
from pathlib import Path
from typing import Annotated

import typer

import bclm
from bclm.cli.options import Annotations, MinSize, ModelName, Scale, Unit, print_facts
from bclm.files import refuse_to_replace


def evaluate(
    annotations: Annotations,
    model: ModelName = "face",
    label_boxes: Annotated[
        bool, typer.Option("--label-boxes", help="Skip detection: start from the labels' bounds.")
    ] = False,
    worst: Annotated[Path | None, typer.Option(help="A .png or .jpg file for the worst fits.")] = None,
    report: Annotated[Path | None, typer.Option(help="An .html file for each landmark's error and bias.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    min_size: MinSize = None,
    scale: Scale = None,
    unit: Unit = None,
) -> None:
    """Score a model against labels."""
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise bclm.InputError(f"{report}: the name of a report ends in .html")
    loaded = bclm.load(model)
    evaluation = bclm.evaluate(loaded, annotations, label_boxes=label_boxes, min_size=min_size, scale=scale, unit=unit)
    if as_json:
        print(json.dumps(evaluation.summary(), indent=1))
    else:
        print_facts(evaluation.lines())
    if report:
        bclm.write_report(report, loaded, evaluation)
    if worst:
        from bclm.drawing.overlay import save_picture
        from bclm.drawing.worst import draw_worst

        refuse_to_replace(worst, (case.record.existing_image() for case in evaluation.cases))
        save_picture(draw_worst(evaluation), worst)
