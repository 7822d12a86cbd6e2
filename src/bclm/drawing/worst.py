"""A sheet of an evaluation's worst fits."""

import numpy as np
from matplotlib.figure import Figure

from bclm.drawing.figures import FITTED, LABELLED, add_points, render, show
from bclm.evaluation.evaluate import Evaluation
from bclm.images.reading import read_image

_COLUMNS = 4


def draw_worst(evaluation: Evaluation, count: int = 12) -> np.ndarray:
    """An RGB picture of the fits with the greatest error. Missed objects fill any places that are left."""
    worst = sorted(evaluation.cases, key=lambda case: -case.error if case.fit else 1)[:count]
    rows = -(-len(worst) // _COLUMNS)
    figure = Figure((3 * _COLUMNS, 3.1 * rows + 0.4), dpi=100, layout="constrained")
    figure.suptitle("The worst fits (green) and their labels (red)")
    for index, case in enumerate(worst):
        axes, path = figure.add_subplot(rows, _COLUMNS, index + 1), case.record.existing_image()
        fitted = case.fit.points if case.fit else np.empty((0, 2))
        verdict = f"NME {case.error:.1f}, confidence {case.fit.confidence:.2f}" if case.fit else "missed"
        show(axes, read_image(path), f"{path.name}\n{verdict}", np.r_[fitted, case.record.points])
        add_points(axes, case.record.points, LABELLED)
        add_points(axes, fitted, FITTED)
    return render(figure)
