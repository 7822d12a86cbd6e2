"""The model file: a zip of a JSON manifest, NumPy arrays and ONNX graphs. Loading it runs no code."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from bclm.core.frames import Framing
from bclm.core.prior import ShapePrior
from bclm.core.scheme import Scheme
from bclm.detection.habits import Habits
from bclm.detection.learned import LearnedDetector
from bclm.detection.screened import ScreenedDetector
from bclm.detection.viola_jones import ViolaJones
from bclm.errors import InputError
from bclm.experts.close_up import CloseUpExperts
from bclm.experts.committee import Committee
from bclm.experts.learned import LearnedExperts
from bclm.experts.local import LocalExperts
from bclm.experts.mirrored import BothWays
from bclm.experts.network import Network
from bclm.experts.patches import PatchExperts
from bclm.files import PathLike, atomic_path
from bclm.model.calibration import Calibration
from bclm.model.close_up import CloseUp
from bclm.model.model import Model
from bclm.model.stage import Stage

FORMAT_VERSION = 2
MAX_BYTES = 500_000_000
SHIPPED = ("face", "face-precise", "paper")
_WEIGHTS = Path(__file__).parent / "weights"

# A part is stored as its kind and its fields, so renaming a field changes the format.
_PARTS: dict[str, Any] = {
    "model": Model,
    "scheme": Scheme,
    "stage": Stage,
    "framing": Framing,
    "prior": ShapePrior,
    "calibration": Calibration,
    "patch_experts": PatchExperts,
    "learned_experts": LearnedExperts,
    "local_experts": LocalExperts,
    "close_up": CloseUp,
    "close_up_experts": CloseUpExperts,
    "committee": Committee,
    "habits": Habits,
    "both_ways": BothWays,
    "network": Network,
    "viola_jones": ViolaJones,
    "learned_detector": LearnedDetector,
    "screened_detector": ScreenedDetector,
}
_KINDS = {part: kind for kind, part in _PARTS.items()}


def load(model: PathLike = "face") -> Model:
    """A shipped model, "face", "face-precise" or "paper"; or the model file at a path."""
    path = _WEIGHTS / f"{model}.bclm" if model in SHIPPED else Path(model)
    if not path.is_file():
        raise InputError(f"{model}: no such model; give a model file or one of {', '.join(SHIPPED)}")
    with path.open("rb") as file:
        try:
            return _read(zipfile.ZipFile(file), path)
        except InputError:
            raise
        except Exception as error:  # zipfile, NumPy and our parts each have their own ways to refuse.
            raise InputError(f"{path}: not a bclm model, or a damaged one ({error})") from None


def save(model: Model, path: PathLike) -> None:
    members: dict[str, bytes] = {}
    manifest = {"format": "bclm", "version": FORMAT_VERSION, "model": _encode(model, "model", members)}
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in {"manifest.json": json.dumps(manifest, indent=1).encode(), **members}.items():
            # A bare ZipInfo has a fixed date, so equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def fingerprint(model: Model) -> str:
    """Equal for models that give equal fits. A user's own expert counts by its class's name."""
    digest = hashlib.sha256()

    def add(value: Any) -> None:
        if type(value) in _KINDS or isinstance(value, tuple):
            for part in value if isinstance(value, tuple) else [getattr(value, each.name) for each in fields(value)]:
                add(part)
        elif isinstance(value, bytes | np.ndarray):
            digest.update(value if isinstance(value, bytes) else value.tobytes())
        else:
            digest.update(json.dumps(value, default=lambda other: type(other).__name__).encode())

    add(replace(model, card={}))
    return digest.hexdigest()


def _read(archive: zipfile.ZipFile, path: Path) -> Model:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise InputError(f"{path}: unpacks to more than {MAX_BYTES // 10**6} MB, which no model does")
    manifest = json.loads(archive.read("manifest.json"))
    if manifest["version"] > FORMAT_VERSION:
        raise InputError(f"{path}: made by a newer bclm (model format {manifest['version']}); upgrade bclm")
    model = _decode(manifest["model"], archive)
    if not isinstance(model, Model):
        raise ValueError("its manifest describes no model")
    return model


def _encode(value: Any, name: str, members: dict[str, bytes]) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple):
        return [_encode(item, f"{name}/{index}", members) for index, item in enumerate(value)]
    if isinstance(value, Mapping):
        return {"kind": "facts", "facts": dict(value)}
    if isinstance(value, bytes):
        members[f"{name}.onnx"] = value
        return {"kind": "graph", "file": f"{name}.onnx"}
    if isinstance(value, np.ndarray):
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
        return {"kind": "array", "file": f"{name}.npy"}
    if type(value) not in _KINDS:
        raise InputError(
            f"a model file holds no code, so it cannot hold your {type(value).__name__}; "
            "save the model without it, and add it again after loading"
        )
    parts = {
        field.name: _encode(getattr(value, field.name), f"{name}/{field.name}", members) for field in fields(value)
    }
    return {"kind": _KINDS[type(value)], **parts}


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    kind = value.pop("kind")
    if kind == "facts":
        return value["facts"]
    if kind == "graph":
        return archive.read(value["file"])
    if kind == "array":
        array = np.load(io.BytesIO(archive.read(value["file"])), allow_pickle=False)
        if not np.isfinite(array).all():
            raise ValueError(f"{value['file']} holds NaN or infinite values")
        return np.ascontiguousarray(array)
    return _PARTS[kind](**{name: _decode(item, archive) for name, item in value.items()})
