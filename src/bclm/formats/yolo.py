"""YOLO pose: a YAML file that gives the layout, and a text file for each image, in shares of its size."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from bclm.errors import InputError
from bclm.files import atomic_path
from bclm.formats.record import UNLABELLED, Record
from bclm.formats.shared.images import ImageFinder, by_image, distinct_stems
from bclm.formats.shared.text import Numbers, decimal, fields_of, read_text, write_new_files

_MAX_SETTINGS_BYTES = 1_000_000


def settings_in(folder: Path) -> Path | None:
    """The folder's YAML file that describes a pose data set."""
    files = sorted(file for file in folder.glob("*.[yY]*[lL]") if file.suffix.lower() in (".yaml", ".yml"))
    return next((file for file in files if "kpt_shape" in read_text(file).lower()), None)


def settings_above(labels: Path) -> Path | None:
    return next(filter(None, map(settings_in, labels.resolve().parents[:4])), None)


def read(path: Path) -> list[Record]:
    """A data set, by its YAML file or its folder; or one of its label files."""
    is_labels = path.suffix.lower() == ".txt"
    source = settings_above(path) if is_labels else settings_in(path) if path.is_dir() else path
    settings, finder = _read_settings(source) if source else {}, ImageFinder(path)
    if is_labels:
        return _read_labels(path, settings, finder)
    root = (source or path).parent
    files = [file for file in sorted(root.rglob("[!.]*.[tT][xX][tT]")) if _labels_folder(file.relative_to(root))]
    if not files:
        raise InputError(f"{path}: there is no folder named labels beside it")
    return [record for file in files for record in _read_labels(file, settings, finder)]


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(read_text(path, _MAX_SETTINGS_BYTES))
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not YAML ({' '.join(str(error).split())})") from None
    settings = {str(key).lower(): value for key, value in content.items()} if isinstance(content, dict) else {}
    match settings.get("kpt_shape"):
        case [int(), 2 | 3]:
            return settings
    raise InputError(f"{path}: needs a kpt_shape such as [17, 3]")


def _labels_folder(file: Path) -> int:
    """How many folders up the one named labels is; 0 if there is none."""
    return next((up for up, folder in enumerate(file.parents, 1) if folder.name.lower() == "labels"), 0)


def _read_labels(path: Path, settings: dict[str, Any], finder: ImageFinder) -> list[Record]:
    numbers = Numbers()
    lines = [(f"{path}, line {n}", line.strip()) for n, line in enumerate(read_text(path).splitlines(), 1)]
    lines = [(where, line) for where, line in lines if line.strip('",;') and line[0] != "#"]
    while len(lines) > 1 and lines[0][1][0].isalpha():  # a title
        del lines[0]
    rows = [(where, numbers.row(fields_of(line), where)) for where, line in lines]
    if not rows:
        return []
    count, width = settings.get("kpt_shape") or _infer_shape(path, [row for _, row in rows])
    image = finder.beside(path.parent, path.stem)
    if up := _labels_folder(path):
        folder = path.parents[up - 1]
        image = image or finder.beside(folder.parent / "images" / path.parent.relative_to(folder), path.stem)
    records = []
    for where, row in rows:
        if len(row) != 5 + count * width:
            raise InputError(f"{where}: {len(row)} numbers, but {count} points of {width} make {5 + count * width}")
        kind, (x, y, box_width, box_height), table = int(row[0]), row[1:5].tolist(), row[5:].reshape(count, width)
        present = table[:, 2] > 0 if width == 3 else table.any(axis=1) & (table >= 0).all(axis=1)
        names, category = _of_class(settings, "kpt_names", kind), _of_class(settings, "names", kind)
        record = Record(
            image or path.with_suffix(""),
            np.where(np.reshape(present, (-1, 1)), table[:, :2], np.nan),
            names=tuple(str(name) for name in names if isinstance(name, str | int)) if names else None,
            box=(x - box_width / 2, y - box_height / 2, box_width, box_height) if box_width else None,
            visibility=np.ceil(table[:, 2]).clip(UNLABELLED, 2).astype(int) if width == 3 else None,
            extra={} if category == "object" else {"category": category if isinstance(category, str) else str(kind)},
            space="normalised",
            origin=where,
            written_image=path.stem,
        )
        records.append(record.placed())
    return records


def _of_class(settings: dict[str, Any], key: str, kind: int) -> Any:
    table = settings.get(key) or {}
    return (table if isinstance(table, dict) else dict(enumerate(table))).get(kind)


def _infer_shape(path: Path, rows: list[np.ndarray]) -> tuple[int, int]:
    length = len(rows[0]) - 5
    if length > 0 and length % 3 == 0 and all(np.isin(row[7::3], (0, 1, 2)).all() for row in rows):
        return length // 3, 3
    if length > 0 and length % 2 == 0:
        return length // 2, 2
    raise InputError(f"{path}: these are not YOLO pose labels; if they are, keep their YAML file above them")


def write(path: Path, records: Sequence[Record]) -> None:
    """A data set in a folder. Only its place ties a label file to its image, so the images are copied in."""
    settings_file = path if path.suffix.lower() in (".yaml", ".yml") else path / "data.yaml"
    root, objects = settings_file.parent, [record for record in records if len(record.points)]
    if len(counts := {len(record.points) for record in objects}) != 1:
        raise InputError(f"{path}: YOLO needs objects that all have the same number of points")
    kinds = {str(record.extra.get("category", "object")): record.names for record in objects}
    settings: dict[str, Any] = {"train": "images/train", "val": "images/train", "kpt_shape": [*counts, 3]}
    settings["names"] = dict(enumerate(kinds))
    if any(kinds.values()):
        settings["kpt_names"] = {index: list(names) for index, names in enumerate(kinds.values()) if names}
    contents, copies = {settings_file: yaml.safe_dump(settings, sort_keys=False, default_flow_style=None)}, {}
    groups = by_image((record.in_space("normalised") for record in records), root)
    for stem, members in zip(distinct_stems(groups), groups.values(), strict=True):
        lines = [_line(record, list(kinds)) for record in members if len(record.points)]
        contents[root / "labels/train" / f"{stem}.txt"] = "".join(lines)
        if members[0].has_image:
            image = members[0].existing_image()
            copies[root / "images/train" / f"{stem}{image.suffix}"] = image
    write_new_files(contents)
    for target, image in copies.items():
        if not target.exists():
            with atomic_path(target) as scratch:
                shutil.copyfile(image, scratch)


def _line(record: Record, kinds: list[str]) -> str:
    x, y, width, height = record.bounds or (0, 0, 0, 0)
    table = np.c_[np.nan_to_num(record.points), record.flags]
    kind = kinds.index(str(record.extra.get("category", "object")))
    return " ".join(map(decimal, (kind, x + width / 2, y + height / 2, width, height, *table.ravel().tolist()))) + "\n"
