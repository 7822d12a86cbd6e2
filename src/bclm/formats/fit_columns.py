"""A fit as a row of numbers, and fits as a table."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from bclm.formats.rows import Layout
from bclm.formats.tables.columns import BOX

if TYPE_CHECKING:
    from bclm.model.fit import Fit

_PER_LANDMARK = {"x": "%.3f", "y": "%.3f", "var_x": "%.5g", "cov_xy": "%.5g", "var_y": "%.5g", "visibility": "%.3f"}
HEAD = {"confidence": "%.4f", **dict.fromkeys(BOX, "%.2f")}


def landmark_columns(count: int) -> dict[str, str]:
    return {f"{name}_{index}": style for name, style in _PER_LANDMARK.items() for index in range(count)}


def landmark_values(fit: "Fit") -> np.ndarray:
    xx, xy, _, yy = fit.covariances.reshape(-1, 4).T
    return np.concatenate([*fit.points.T, xx, xy, yy, fit.visibility])


def from_landmark_values(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points, covariances and visibility of `count` landmarks. Any values after theirs are passed over."""
    x, y, xx, xy, yy, visibility = values[: count * len(_PER_LANDMARK)].reshape(-1, count)
    return np.c_[x, y], np.c_[xx, xy, xy, yy].reshape(-1, 2, 2), visibility


def to_arrow(fits: Iterable["Fit"]) -> Any:
    """A `pyarrow.Table` with a row for each fit, under the columns of `bclm align`."""
    fits = list(fits)
    columns = {"object_id": "%d", **HEAD, **landmark_columns(len(fits[0].points) if fits else 0)}
    rows = [
        np.r_[index if fit.track_id is None else fit.track_id, fit.confidence, fit.box, landmark_values(fit)]
        for index, fit in enumerate(fits)
    ]
    return Layout((), columns).table([], np.reshape(rows, (len(fits), len(columns))))


def to_pandas(fits: Iterable["Fit"]) -> Any:
    """The same as a `pandas.DataFrame`, if pandas is installed."""
    return to_arrow(fits).to_pandas()
