"""Scoring a model on labelled images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from bclm.core.blocks import squared_distances
from bclm.core.ellipses import log_density, squared_radius
from bclm.core.frames import Region
from bclm.core.scheme import FAILURE
from bclm.errors import InputError
from bclm.evaluation.matching import Target
from bclm.files import PathLike
from bclm.formats.annotations import as_records
from bclm.formats.record import Record
from bclm.images.reading import read_image
from bclm.model.fit import Fit
from bclm.model.model import Model
from bclm.progress import tracked

LEVELS = (0.5, 0.9, 0.95)
_LINES = {
    "objects": ("objects", "{}"),
    "missed": ("missed", "{}"),
    "mean_error": ("mean error, of those found", "{:.3g} {unit}"),
    "mean_nme": ("mean NME, of those found", "{:.2f}"),
    "median_nme": ("median NME, of those found", "{:.2f}"),
    "auc": ("AUC to 8%, missed included", "{:.3f}"),
    "failure_rate": ("failures at 8%, missed included", "{:.1%}"),
    "coverage_50": ("in their 50% ellipse", "{:.1%}"),
    "coverage_90": ("in their 90% ellipse", "{:.1%}"),
    "coverage_95": ("in their 95% ellipse", "{:.1%}"),
    "log_likelihood": ("log-likelihood a landmark", "{:.2f}"),
}


@dataclass(frozen=True, eq=False)
class Case:
    """One labelled object. If it was missed, `fit` is None and `error` is infinite.

    error: its NME.
    inside: (3, L): whether each label lies in the ellipse of each of `LEVELS`.
    log_likelihoods: (L,), of the labels, with lengths in the unit of error.
    offsets: from each label to its fitted point, in pixels; NaN where the label is missing.
    """

    record: Record
    fit: Fit | None
    error: float
    inside: np.ndarray
    log_likelihoods: np.ndarray
    offsets: np.ndarray

    @classmethod
    def scored(cls, record: Record, target: Target, fit: Fit | None) -> "Case":
        if fit is None:
            return cls(record, None, np.inf, np.empty((len(LEVELS), 0), bool), np.empty(0), np.empty((0, 2)))
        labelled = ~np.isnan(target.labels[:, 0])
        covariances = target.covariances(fit)[labelled]
        predicted = target.predicted(fit.points)
        offsets, unit = predicted - target.labels, target.scheme.unit_length(predicted, target.labels)
        distances = squared_distances(offsets[labelled], covariances)
        inside = np.array([distances <= squared_radius(level, fit.degrees_of_freedom) for level in LEVELS])
        densities = log_density(distances, covariances / unit**2, fit.degrees_of_freedom)
        return cls(record, fit, target.error(fit.points), inside, densities, offsets)


@dataclass(frozen=True, eq=False)
class Evaluation:
    cases: Sequence[Case]

    @property
    def errors(self) -> np.ndarray:
        return np.array([case.error for case in self.cases])

    @cached_property
    def has_scales(self) -> bool:
        return all(case.record.scale for case in self.cases)

    @property
    def unit(self) -> str:
        """Of `lengths`: the records' own if each has a scale, or else pixels."""
        return (self.cases[0].record.unit or "units") if self.has_scales else "px"

    def scale_of(self, case: Case) -> float:
        return (self.has_scales and case.record.scale) or 1.0

    def lengths(self) -> list[np.ndarray]:
        """For each object that was found, each landmark's error; NaN where it has no label."""
        return [np.hypot(*case.offsets.T) * self.scale_of(case) for case in self.cases if case.fit]

    def lines(self) -> dict[str, str]:
        """The summary, for people."""
        figures = self.summary()
        return {
            title: "-" if figures[key] is None else style.format(figures[key], unit=self.unit)
            for key, (title, style) in _LINES.items()
        }

    def in_words(self) -> str:
        figures = self.summary()
        found = f"{len(self.lengths())} of {len(self.cases)} found"
        if figures["mean_error"] is None:
            return found
        return f"{figures['mean_error']:.3g} {self.unit}, NME {figures['mean_nme']:.2f}; {found}"

    def summary(self) -> dict[str, float | None]:
        """Errors and coverage are those of the objects found; the AUC and the failures count the missed too."""
        errors = self.errors
        found = errors[np.isfinite(errors)]
        lengths = np.concatenate([np.empty(0), *self.lengths()])
        inside = np.concatenate([case.inside for case in self.cases], axis=1)

        def mean(values: np.ndarray) -> float | None:
            return float(np.mean(values)) if len(values) else None

        return {
            "objects": len(errors),
            "missed": len(errors) - len(found),
            "mean_nme": mean(found),
            "median_nme": float(np.median(found)) if len(found) else None,
            "mean_error": mean(lengths[~np.isnan(lengths)]),
            "auc": mean((1 - errors / FAILURE).clip(0)),
            "failure_rate": mean(errors > FAILURE),
            **{f"coverage_{100 * level:.0f}": mean(row) for level, row in zip(LEVELS, inside, strict=True)},
            "log_likelihood": mean(np.concatenate([case.log_likelihoods for case in self.cases])),
        }


def evaluate(
    model: Model,
    annotations: PathLike | Sequence[Record],
    *,
    label_boxes: bool = False,
    min_size: float | None = None,
    scale: float | None = None,
    unit: str | None = None,
) -> Evaluation:
    """Detect and align each labelled object; or with `label_boxes`, start from the bounds of its labels.

    `scale` gives the units to a pixel, in place of the records' own.
    """
    records = [record.scaled(scale, unit) for record in as_records(annotations) if record.labelled.any()]
    if not records:
        raise InputError("there are no labelled objects to score")
    targets = [Target.of(record, model.scheme) for record in records]
    if label_boxes and any(target.weights is not None for target in targets):
        raise InputError("these labels do not outline the face, so they give no boxes; let the model detect")
    read = lru_cache(1)(read_image)  # The objects of one image come together.
    detect = lru_cache(1)(lambda path: model.align(read(path), min_size=min_size))
    cases = []
    for record, target in tracked(list(zip(records, targets, strict=True)), "Evaluating"):
        path = record.existing_image()
        if label_boxes:
            fit: Fit | None = model.align(read(path), [Region.around(record.points).box])[0]
        else:
            index = target.match([fit.points for fit in detect(path)])
            fit = None if index is None else detect(path)[index]
        cases.append(Case.scored(record, target, fit))
    return Evaluation(cases)
