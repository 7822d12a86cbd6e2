"""Training a model from labelled images."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from bclm.errors import InputError
from bclm.files import PathLike
from bclm.formats.annotations import as_records
from bclm.formats.record import Record
from bclm.images.crops import to_grey
from bclm.images.finding import find_images
from bclm.images.reading import read_image
from bclm.model.model import Model
from bclm.progress import tracked
from bclm.training.dataset import Dataset, load_dataset
from bclm.training.negatives import painted_out
from bclm.training.paper import train_paper

RECIPES = ("learned", "paper")
_BACKGROUND_SIDE = 640  # pixels; larger backgrounds are shrunk


def train(
    annotations: PathLike | Sequence[Record],
    recipe: str = "learned",
    *,
    minutes: float = 20,
    backgrounds: Sequence[PathLike] = (),
    refine: Model | None = None,
    checkpoints: PathLike | None = None,
    card: Mapping[str, str] | None = None,
    seed: int = 0,
) -> Model:
    """Train and calibrate a model. Some photos are set aside for the calibration.

    minutes: the time that the learned recipe gives its networks.
    backgrounds: images, folders or patterns of photos without the object.
    refine: a model to which the learned recipe adds one more precise stage.
    checkpoints: a folder from which an interrupted run of the same job resumes.
    card: facts to store in the model, such as its data and licence.
    """
    if recipe not in RECIPES:
        raise InputError(f"there is no recipe {recipe!r}; choose {' or '.join(RECIPES)}")
    if recipe == "learned" and not (find_spec("torch") and find_spec("onnx")):
        raise InputError("the learned recipe needs PyTorch: install bclm's `train` extra, or use --recipe paper")
    if not 0 < minutes < np.inf:
        raise InputError(f"minutes must be more than 0, not {minutes}")
    if refine and recipe != "learned":
        raise InputError("only the learned recipe can refine a model")
    paths = find_images(backgrounds)
    dataset = load_dataset(as_records(annotations))
    if refine and refine.landmark_names != dataset.scheme.names:
        raise InputError("the model to refine has other landmarks than these annotations")
    empty = [_read_background(path) for path in tracked(paths, "Reading backgrounds")]
    empty = empty or [painted_out(sample) for sample in dataset.samples[:: 1 + len(dataset.samples) // 500]]

    if recipe == "paper":
        model = train_paper(dataset, empty, seed)
    else:
        from bclm.training import learned

        with _job_folder(checkpoints, dataset, empty, seed) as folder:
            if refine:
                model = learned.refine(refine, dataset, empty, minutes, folder, seed)
            else:
                model = learned.train_learned(dataset, empty, minutes, folder, seed)
    training, validation = dataset.split()
    objects = f"{len(training.samples):,} for training, {len(validation.samples):,} for calibration"
    return replace(model, card={**model.card, "recipe": recipe, "objects": objects, **(card or {})})


def _read_background(path: Path) -> np.ndarray:
    image = to_grey(read_image(path))
    if min(image.shape) < 32:
        raise InputError(f"{path}: a background must be at least 32 pixels each way")
    scale = _BACKGROUND_SIDE / min(image.shape)
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) if scale < 1 else image


@contextmanager
def _job_folder(
    checkpoints: PathLike | None, dataset: Dataset, backgrounds: Sequence[np.ndarray], seed: int
) -> Iterator[Path]:
    """A folder named after the data, so that a run never resumes from another job's checkpoints."""
    if checkpoints is None:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
        return
    digest = hashlib.sha256(str(seed).encode())
    for array in (*(s.points for s in dataset.samples), *(s.image for s in dataset.samples), *backgrounds):
        digest.update(array.tobytes())
    folder = Path(checkpoints) / digest.hexdigest()[:16]
    yield folder
    shutil.rmtree(folder)
