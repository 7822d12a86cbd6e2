"""A trained model with the models that validate it."""

from dataclasses import replace
from typing import NamedTuple

from bclm.model.calibration import Calibration
from bclm.model.model import Model
from bclm.training.data.dataset import Dataset


class HeldOut(NamedTuple):
    """A model, and objects that its experts and its stages' priors never saw."""

    model: Model
    validation: Dataset


class Trained(NamedTuple):
    model: Model
    folds: list[HeldOut]

    def calibrated(self, calibration: Calibration) -> "Trained":
        folds = [HeldOut(replace(model, calibration=calibration), validation) for model, validation in self.folds]
        return Trained(replace(self.model, calibration=calibration), folds)
