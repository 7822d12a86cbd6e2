"""The CSV of `bclm align`: a row for each object, with its uncertainties, written as the fits come."""

import csv
from collections.abc import Iterable
from typing import TextIO

import numpy as np

from bclm.formats.record import Record
from bclm.formats.shared.text import decimal
from bclm.formats.tables.columns import BOX
from bclm.formats.tables.sheets import inert, inert_path

_PER_LANDMARK = {"x": "%.3f", "y": "%.3f", "var_x": "%.5g", "cov_xy": "%.5g", "var_y": "%.5g", "visibility": "%.3f"}


def write_fit_table(file: TextIO, records: Iterable[Record], count: int) -> None:
    """`records` have `count` landmarks. One that lacks the extras that `bclm.align_files` gives is left blank."""
    writer = csv.writer(file, lineterminator="\n")
    titles = ["confidence", *BOX, *(f"{name}_{index}" for name in _PER_LANDMARK for index in range(count))]
    writer.writerow(["image", "object_id", *titles, "scale"])
    styles = ",".join(["%.4f", *["%.2f"] * 4, *(style for style in _PER_LANDMARK.values() for _ in range(count))])
    for record in records:
        if not len(record.points):
            continue
        numbers = [""] * len(titles)
        if record.box and "covariances" in record.extra:
            xx, xy, _, yy = record.extra["covariances"].reshape(-1, 4).T
            columns = np.concatenate([*record.points.T, xx, xy, yy, record.extra["visibility"]])
            numbers = (styles % (record.extra["score"], *record.box, *columns.tolist())).split(",")
        scale = "" if record.scale is None else decimal(record.scale)
        writer.writerow([inert_path(str(record.image or "")), inert(record.id or ""), *numbers, scale])
