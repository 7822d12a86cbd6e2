"""All checks of a set of labels."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from bclm.checking.finding import Finding, landmark
from bclm.checking.orientation import looks_flipped
from bclm.checking.outliers import outliers
from bclm.errors import InputError
from bclm.files import PathLike
from bclm.formats.annotations import as_records, name_of
from bclm.formats.record import Record
from bclm.images.reading import image_size


def check(annotations: PathLike | Sequence[Record], *, images: bool = True) -> list[Finding]:
    """Faults first, then swapped or misplaced landmarks by their surprise, then the other suspicions.

    Without `images`, only the coordinates are checked.
    """
    records = [record for record in as_records(annotations) if record.labelled.any()]
    if not records:
        raise InputError(f"{name_of(annotations)}: holds no labelled objects")
    usual = Counter(len(record.points) for record in records).most_common(1)[0][0]
    alike = [record for record in records if len(record.points) == usual]
    findings = [
        Finding(record, f"{len(record.points)} landmarks, but the others have {usual}", is_fault=True)
        for record in records
        if len(record.points) != usual
    ]
    findings += [*outliers(alike), *_duplicates(records)]
    if images:
        findings += [finding for record in records for finding in _against_image(record)]
        if looks_flipped(alike):
            message = "all labels match their images better with y pointing up; run `bclm convert --y-up` on the file"
            findings.append(Finding(alike[0], message, is_fault=True))
    return sorted(findings, key=lambda finding: not finding.is_fault)


def _against_image(record: Record) -> Iterator[Finding]:
    if record.image is None:
        yield Finding(record, "names no image, and none lies beside it", is_fault=True)
        return
    try:
        size = image_size(record.image)
    except InputError as error:
        yield Finding(record, f"its image cannot be read: {error}", is_fault=True)
        return
    if record.size and record.size != size:
        sizes = "{} x {} image, but the image is {} x {}".format(*record.size, *size)
        yield Finding(record, f"was labelled on a {sizes}", is_fault=True)
    outside = np.flatnonzero(((record.points < -1) | (record.points > size)).any(axis=1)).tolist()
    if 2 * len(outside) > record.labelled.sum():
        yield Finding(record, "most of its landmarks lie outside the image", is_fault=True, landmarks=tuple(outside))
    elif outside:
        others = f" and {len(outside) - 1} more lie" if outside[1:] else " lies"
        yield Finding(record, f"{landmark(record, outside[0])}{others} outside the image", landmarks=tuple(outside))


def _duplicates(records: Sequence[Record]) -> Iterator[Finding]:
    by_points: dict[bytes, Record] = {}
    by_image: dict[object, list[Record]] = {}
    for record in records:
        neighbours = by_image.setdefault(record.image or id(record), [])
        if (other := by_points.setdefault(record.points.tobytes(), record)) is not record:
            yield Finding(record, f"has the same coordinates as {other.origin}")
        elif twin := next((each for each in neighbours[-200:] if _coincide(each, record)), None):
            yield Finding(record, f"labels the same object as {twin.origin}")
        neighbours.append(record)


def _coincide(first: Record, second: Record) -> bool:
    if first.points.shape != second.points.shape or not (both := first.labelled & second.labelled).any():
        return False
    distance = np.linalg.norm(first.points - second.points, axis=1)[both].mean()
    return bool(distance < 0.05 * np.ptp(first.points[both], axis=0).max())
