"""A picture of the leading shape modes, and of how well predictions follow them."""

import numpy as np
from matplotlib.figure import Figure

from bclm.core.frames import moved
from bclm.core.shapes import similarity
from bclm.drawing.figures import render
from bclm.evaluation.morphometrics import ShapeComparison

_INK, _LINE = "#1f2933", "#0b7fab"


def draw_modes(comparison: ShapeComparison, upright: np.ndarray) -> np.ndarray:
    """An RGB picture with a column for each mode."""
    count, mean = len(comparison.modes), comparison.mean
    matrix = similarity(mean, upright) if mean.shape == upright.shape else np.eye(2, 3)
    figure = Figure((2.5 * count, 5), dpi=100, layout="constrained")
    for index, (shape, scores) in enumerate(figure.subplots(2, count, squeeze=False).T):
        ends = np.array([moved(mean + side * comparison.modes[index], matrix) for side in (-3, 3)])
        shape.plot(ends[..., 0], ends[..., 1], color=_LINE, lw=1.2)
        shape.scatter(*ends[1].T, s=7, color=_INK, zorder=3)
        shape.set(aspect="equal", title=f"mode {index + 1}", xticks=[], yticks=[])
        shape.invert_yaxis()
        scores.axline((0, 0), slope=1, color="0.7", lw=1)
        scores.scatter(comparison.labelled[:, index], comparison.predicted[:, index], s=8, color=_LINE)
        scores.set(xlabel="labelled score", ylabel="" if index else "predicted score", aspect="equal")
    return render(figure)
