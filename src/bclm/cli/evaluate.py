import json
from pathlib import Path
from typing import Annotated

import typer

import bclm
from bclm.cli.options import Annotations, MinSize, ModelName, print_facts
from bclm.files import refuse_to_replace

_LINES = {
    "objects": ("objects", "{}"),
    "missed": ("missed", "{}"),
    "mean_nme": ("mean NME, of those found", "{:.2f}"),
    "median_nme": ("median NME, of those found", "{:.2f}"),
    "auc": ("AUC to 8%, missed included", "{:.3f}"),
    "failure_rate": ("failures at 8%, missed included", "{:.1%}"),
    "coverage_50": ("in their 50% ellipse", "{:.1%}"),
    "coverage_90": ("in their 90% ellipse", "{:.1%}"),
    "coverage_95": ("in their 95% ellipse", "{:.1%}"),
    "log_likelihood": ("log-likelihood a landmark", "{:.2f}"),
}


def evaluate(
    annotations: Annotations,
    model: ModelName = "face",
    label_boxes: Annotated[
        bool, typer.Option("--label-boxes", help="Skip detection: start from the labels' bounds.")
    ] = False,
    worst: Annotated[Path | None, typer.Option(help="A .png or .jpg file for the worst fits.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    min_size: MinSize = None,
) -> None:
    """Score a model against labels."""
    evaluation = bclm.evaluate(bclm.load(model), annotations, label_boxes=label_boxes, min_size=min_size)
    figures = evaluation.summary()
    if as_json:
        print(json.dumps(figures, indent=1))
    else:
        print_facts(
            {
                title: "-" if figures[key] is None else style.format(figures[key])
                for key, (title, style) in _LINES.items()
            }
        )
    if worst:
        from bclm.drawing.overlay import save_picture
        from bclm.drawing.worst import draw_worst

        refuse_to_replace(worst, (case.record.existing_image() for case in evaluation.cases))
        save_picture(draw_worst(evaluation), worst)
