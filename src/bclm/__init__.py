"""Landmarks of faces and other objects, each with an error ellipse."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bclm.batch.align import align_files as align_files
    from bclm.batch.crops import Crops as Crops
    from bclm.checking.check import check as check
    from bclm.core.ellipses import Ellipses as Ellipses
    from bclm.core.energies import Evidence as Evidence
    from bclm.core.energies import Responses as Responses
    from bclm.drawing.explain import explain as explain
    from bclm.drawing.overlay import draw as draw
    from bclm.errors import InputError as InputError
    from bclm.evaluation.evaluate import evaluate as evaluate
    from bclm.evaluation.report import write_report as write_report
    from bclm.faces.pose import Camera as Camera
    from bclm.formats.annotations import read_annotations as read_annotations
    from bclm.formats.annotations import write_annotations as write_annotations
    from bclm.formats.convert import convert as convert
    from bclm.formats.fit_columns import to_arrow as to_arrow
    from bclm.formats.fit_columns import to_pandas as to_pandas
    from bclm.formats.record import Record as Record
    from bclm.images.reading import read_image as read_image
    from bclm.images.sample import sample_photo as sample_photo
    from bclm.model.cropping import Cropping as Cropping
    from bclm.model.file import load as load
    from bclm.model.file import save as save
    from bclm.model.fit import Fit as Fit
    from bclm.model.model import Model as Model
    from bclm.review.serve import serve_review as serve_review
    from bclm.training.train import train as train
    from bclm.video.track import track_video as track_video
    from bclm.video.tracker import Tracker as Tracker

# Imported on first use, so that `bclm --help` and `import bclm` do not wait for numba.
_HOMES = {
    "Camera": "faces.pose",
    "Cropping": "model.cropping",
    "Crops": "batch.crops",
    "Ellipses": "core.ellipses",
    "Evidence": "core.energies",
    "Fit": "model.fit",
    "InputError": "errors",
    "Model": "model.model",
    "Record": "formats.record",
    "Responses": "core.energies",
    "Tracker": "video.tracker",
    "align_files": "batch.align",
    "check": "checking.check",
    "convert": "formats.convert",
    "draw": "drawing.overlay",
    "evaluate": "evaluation.evaluate",
    "explain": "drawing.explain",
    "load": "model.file",
    "read_annotations": "formats.annotations",
    "read_image": "images.reading",
    "sample_photo": "images.sample",
    "save": "model.file",
    "serve_review": "review.serve",
    "to_arrow": "formats.fit_columns",
    "to_pandas": "formats.fit_columns",
    "track_video": "video.track",
    "train": "training.train",
    "write_annotations": "formats.annotations",
    "write_report": "evaluation.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bclm' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"bclm.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(_HOMES)
