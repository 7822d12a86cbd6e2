"""An evaluation as one HTML page that needs no other file."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from html import escape

import numpy as np
from PIL import Image

from bclm.checking.finding import Finding
from bclm.drawing.modes import draw_modes
from bclm.drawing.worst import draw_worst
from bclm.evaluation.evaluate import LEVELS, Case, Evaluation
from bclm.evaluation.morphometrics import ShapeComparison, upright_offsets
from bclm.files import PathLike, atomic_path
from bclm.model.description import describe
from bclm.model.model import Model

_MIN_FOR_SHAPES = 5
_MAX_FINDINGS = 50
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem 1.2rem .2rem 0; text-align: left; border-bottom: 1px solid #d9dee3 }
img { max-width: 100% }
"""
_HELD_OUT = (
    "Each object was fitted by experts that had not seen it. The ellipses were calibrated on these same objects, "
    "so their coverage here is no independent test. With fewer than 600 photos the saved model pools four such "
    "sets of experts, and tends to err a little less."
)


def write_report(
    path: PathLike, model: Model, evaluation: Evaluation, findings: Sequence[Finding] = (), *, held_out: bool = False
) -> None:
    title = "Held-out errors" if held_out else "Errors"
    parts = [f"<h1>{title}</h1>", _text(_HELD_OUT) if held_out else "", _table([], evaluation.lines().items())]
    found = [case for case in evaluation.cases if case.fit and len(case.offsets) == len(model.landmark_names)]
    if len(found) >= _MIN_FOR_SHAPES:
        parts += [*_landmarks(model, found, evaluation), *_modes(model, found)]
    parts += ["<h2>The worst fits</h2>", _picture(draw_worst(evaluation), "The worst fits beside their labels")]
    if findings:
        rows = [[finding.record.origin, finding.message] for finding in findings[:_MAX_FINDINGS]]
        parts += [f"<h2>Labels to look at again ({len(findings)})</h2>", _table([], rows)]
    parts += ["<h2>The model</h2>", _table([], describe(model).items())]
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>bclm: {title}</title><style>{_STYLE}</style>'
    with atomic_path(path) as scratch:
        scratch.write_text("\n".join([head, *parts]), "utf-8", "backslashreplace")


def _landmarks(model: Model, cases: Sequence[Case], evaluation: Evaluation) -> Iterator[str]:
    offsets = np.array([case.offsets * evaluation.scale_of(case) for case in cases])
    offsets = upright_offsets(offsets, np.array([case.fit.points for case in cases if case.fit]), model.shapes.mean)
    labelled = ~np.isnan(offsets[..., 0])
    inside = np.zeros_like(labelled)
    inside[labelled] = np.concatenate([case.inside[LEVELS.index(0.9)] for case in cases])
    rows = []
    for index, name in enumerate(model.landmark_names):
        errors = offsets[labelled[:, index], index]
        if len(errors) > 1:
            lengths, bias, margin = np.hypot(*errors.T), errors.mean(axis=0), errors.std(axis=0, ddof=1)
            sizes = [f"{value:.3g}" for value in (lengths.mean(), *np.quantile(lengths, [0.5, 0.9]))]
            biases = [f"{mean:+.2g} ± {sd / len(errors) ** 0.5:.2g}" for mean, sd in zip(bias, margin, strict=True)]
            rows.append([name, len(errors), *sizes, *biases, f"{inside[:, index].sum() / len(errors):.0%}"])
    yield "<h2>Each landmark</h2>"
    yield _text(
        f"In {evaluation.unit}. Bias is the mean step from label to fit, with its standard error, "
        "on the object as it usually stands: x to the right and y down."
    )
    yield _table(
        ["landmark", "labels", "mean", "median", "90th percentile", "bias x", "bias y", "in 90% ellipse"], rows
    )


def _modes(model: Model, cases: Sequence[Case]) -> Iterator[str]:
    if len(model.landmark_names) < 3:
        return
    labels, fits = [case.record.points for case in cases], [case.fit.points for case in cases if case.fit]
    comparison = ShapeComparison.of(np.array(labels), np.array(fits))
    figures = zip(comparison.shares, *comparison.slopes(), strict=True)
    rows = [[n, f"{share:.0%}", f"{slope:.2f} ± {error:.2f}"] for n, (share, slope, error) in enumerate(figures, 1)]
    yield "<h2>Is the variation in shape kept?</h2>"
    yield _text(
        f"The predictions have {comparison.variance_ratio:.2f} times the Procrustes variance of the labels. "
        "A slope below 1 means that a mode is shrunk towards the mean, or that the labels are noisy along it."
    )
    yield _table(["mode", "share of variance", "slope of predicted against labelled score"], rows)
    yield _picture(
        draw_modes(comparison, model.shapes.mean), "Each mode from -3 to 3 standard deviations, and its scores"
    )


def _text(words: str) -> str:
    return f"<p>{escape(words)}</p>"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def row(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return "\n".join(
        ["<table>", row(header, "th") if header else "", *(row(cells, "td") for cells in rows), "</table>"]
    )


def _picture(pixels: np.ndarray, description: str) -> str:
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    return f'<p><img alt="{description}" src="data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}">'
