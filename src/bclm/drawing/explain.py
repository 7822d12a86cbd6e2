"""The poster's pictures for one photo: responses under their ellipses, each step's fit, and random shapes."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from bclm.core.ellipses import ellipses
from bclm.core.energies import Evidence, Responses
from bclm.core.frames import Box, Region
from bclm.core.posterior import Posterior
from bclm.drawing.figures import ACCENT, FITTED, add_ellipses, add_points, render, show
from bclm.errors import InputError
from bclm.experts.committee import Committee
from bclm.experts.learned import LearnedSearch
from bclm.experts.local import STRIDE
from bclm.experts.patches import MAP_SIZE, PatchExperts
from bclm.experts.protocol import Search
from bclm.faces.scheme import FACE
from bclm.images.crops import cut
from bclm.images.inputs import ImageLike, as_image
from bclm.model.model import Model

_COLUMNS = 6
_FACE_LANDMARKS = (36, 42, 31, 48, 57, 4)
_GAUSSIAN = 1e9  # degrees of freedom: raw energies and posteriors have no heavy tail


def explain(model: Model, image: ImageLike, box: Box | None = None) -> np.ndarray:
    """An RGB picture of how the model's first stage fits the largest object, or the one in `box`."""
    image = as_image(image)
    fits = model.align(image, None if box is None else [box])
    if not fits:
        raise InputError("nothing was found to explain")
    fit, stage = fits[0], model.stages[0]
    start = model.region_for(fit.points, fit.mirrored) if model.recrops else Region.from_box(fit.box)
    frame = stage.framing.frame(start)
    crop = cut(image, frame)
    steps = list(stage.steps(crop))

    step_rows = -(-(len(steps) + 1) // _COLUMNS)
    heights = [1.15] * len(stage.expert_sets) + [step_rows + 0.15, 1.15, 1.15]
    figure = Figure((2.1 * _COLUMNS, 2.1 * sum(heights)), dpi=110, layout="constrained")
    *response_rows, step_row, prior_row, posterior_row = figure.subfigures(
        len(heights), height_ratios=heights, squeeze=False
    ).flat
    count = len(stage.prior.mean)
    landmarks = _FACE_LANDMARKS if model.scheme == FACE else np.unique(np.linspace(0, count - 1, _COLUMNS, dtype=int))
    for row, experts in zip(response_rows, stage.expert_sets, strict=True):
        name = f"Experts on {experts.feature}" if isinstance(experts, PatchExperts) else "Experts"
        search = (experts.members[0] if isinstance(experts, Committee) else experts).look(crop, stage.prior.mean)
        if isinstance(search, Responses):
            search = replace(search, weight=1.0)  # so that each ellipse is its response's own spread
        evidence = search.evidence(stage.prior.mean, stage.windows[0])
        for axes, index in zip(
            _panels(row, f"{name}: responses, and the 90% ellipses of their energies", len(landmarks)),
            landmarks,
            strict=True,
        ):
            show(axes, crop, model.landmark_names[index])
            _show_response(axes, search, evidence, index)

    _show_steps(step_row, crop, stage.prior.mean, steps, stage.windows)
    for axes, shape in zip(_panels(prior_row, "Draws from the prior"), stage.prior.sample(_COLUMNS, 0), strict=True):
        show(axes, crop, "")
        add_points(axes, shape, ACCENT)
    *draws, last = _panels(posterior_row, "Draws from the calibrated posterior, and its 90% ellipses")
    for axes, shape in zip(draws, fit.sample(len(draws), 0), strict=True):
        show(axes, image, "", fit.points)
        add_points(axes, shape, FITTED)
    show(last, image, "", fit.points)
    add_ellipses(last, fit.ellipses(0.9), FITTED)
    return render(figure)


def _panels(row: SubFigure, title: str, count: int = _COLUMNS) -> list[Axes]:
    row.suptitle(title, fontsize=11)
    return [row.add_subplot(-(-count // _COLUMNS), _COLUMNS, index + 1) for index in range(count)]


def _show_response(axes: Axes, search: Search, evidence: Evidence, index: int) -> None:
    if isinstance(search, Responses):
        _add_map(axes, search.maps[index], search.origins[index] - 0.5, 1)
    elif isinstance(search, LearnedSearch):
        logits = search.features @ search.narrow.filters[index]
        _add_map(axes, np.exp(logits - logits.max()), np.full(2, -0.5), STRIDE)
    if np.linalg.det(evidence.precision[index]) > 0:
        covariance = np.linalg.inv(evidence.precision[index])
        centre = covariance @ evidence.information[index]
        add_ellipses(axes, ellipses(centre[None], covariance[None], 0.9, _GAUSSIAN), ACCENT, 1.5)
        axes.set(
            xlim=centre[0] + (-MAP_SIZE, MAP_SIZE) * np.array(0.8),
            ylim=centre[1] + (MAP_SIZE, -MAP_SIZE) * np.array(0.8),
        )


def _add_map(axes: Axes, response: np.ndarray, corner: np.ndarray, cell: int) -> None:
    (left, top), (height, width) = corner, response.shape
    extent = (left, left + width * cell, top + height * cell, top)
    axes.imshow(response, cmap="inferno", alpha=0.7, extent=extent, interpolation="nearest")


def _show_steps(
    row: SubFigure, crop: np.ndarray, start: np.ndarray, steps: list[Posterior], windows: tuple[int, ...]
) -> None:
    titles = ["the prior's mean", *(f"L = {window}" for window in windows)]
    shapes = [start, *(step.mean for step in steps)]
    for axes, title, shape in zip(_panels(row, "The fit after each window", len(titles)), titles, shapes, strict=True):
        show(axes, crop, title)
        add_points(axes, shape, FITTED)
