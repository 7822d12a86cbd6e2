"""Whether labels were measured with y pointing the other way, as in a table made from a TPS file."""

from collections.abc import Sequence

import numpy as np

from bclm.core.frames import Framing
from bclm.errors import InputError
from bclm.formats.record import Record
from bclm.images.reading import read_image
from bclm.images.thumbnails import Thumbnails

_SPECIMENS = 24
_FRAMING = Framing(48, 48, 1.1)


def looks_flipped(records: Sequence[Record]) -> bool:
    """Crops cut by right labels resemble each other, so see whether they do so far more with y flipped."""
    records = [record for record in records if record.labelled.sum() >= 3]
    records = records[:: max(1, len(records) // _SPECIMENS)][:_SPECIMENS]
    if len(records) < 8:
        return False
    first = max(records, key=lambda record: record.labelled.sum()).points
    thumbnails, crops = Thumbnails(_FRAMING, first), []
    for record in records:
        if (record.labelled & ~np.isnan(first[:, 0])).sum() < 2:
            continue
        try:
            image = read_image(record.existing_image())
        except InputError:
            continue
        crops.append([thumbnails.of(shown, record.points) for shown in (image, image[::-1])])
    if len(crops) < 8:
        return False
    as_given, flipped = map(_likeness, np.array(crops, float).swapaxes(0, 1))
    return flipped > 0.15 and flipped > 1.6 * as_given


def _likeness(crops: np.ndarray) -> float:
    """The mean correlation of the crops' edges."""
    edges = np.concatenate([np.diff(crops, axis=axis).reshape(len(crops), -1) for axis in (1, 2)], axis=1)
    edges /= np.linalg.norm(edges, axis=1, keepdims=True) + 1e-9
    return float(((edges.sum(axis=0) ** 2).sum() - (edges**2).sum()) / (len(edges) * (len(edges) - 1)))
