"""Results as a CSV table, with a row for each object."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import numpy as np

from bclm.core.scheme import Scheme
from bclm.formats.result import Result

_PER_LANDMARK = {
    "x": "%.3f",
    "y": "%.3f",
    "var_x": "%.5g",
    "cov_xy": "%.5g",
    "var_y": "%.5g",
    "visibility": "%.3f",
}


def write_csv(file: TextIO, results: Iterable[Result], scheme: Scheme) -> None:
    indices = range(len(scheme.names))
    writer = csv.writer(file, lineterminator="\n")
    header = ["image", "object_id", "confidence", "box_x", "box_y", "box_width", "box_height"]
    writer.writerow(header + [f"{name}_{index}" for name in _PER_LANDMARK for index in indices])
    numbers = ",".join(["%.4f", *["%.2f"] * 4, *(style for style in _PER_LANDMARK.values() for _ in indices)])
    for result in results:
        for number, fit in enumerate(result.fits):
            xx, xy, _, yy = fit.covariances.reshape(-1, 4).T
            values = (
                fit.confidence,
                *fit.box,
                *np.concatenate([*fit.points.T, xx, xy, yy, fit.visibility]).tolist(),
            )
            writer.writerow([_as_text(result.image), number, *(numbers % values).split(",")])


def _as_text(path: Path) -> str:
    """The same path, written so that a spreadsheet does not run it as a formula."""
    text = str(path)
    return f"./{text}" if text[0] in "=+-@" or text[0].isspace() else text
