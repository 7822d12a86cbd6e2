"""A model: a detector, a list of stages, and the calibration of what they believe."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from bclm.core.frames import Box, Framing, Region, distinct
from bclm.core.prior import ShapePrior
from bclm.core.scheme import Scheme
from bclm.detection.habits import Habits
from bclm.detection.protocol import Detector, default_min_size
from bclm.errors import InputError
from bclm.experts.protocol import ExpertSet
from bclm.images.arrays import as_image
from bclm.model.calibration import Calibration
from bclm.model.close_up import CloseUp
from bclm.model.completion import complete
from bclm.model.fit import Fit
from bclm.model.stage import Belief, Stage

MIN_SIZE = 8
MAX_COORDINATE = 1e6
_SAME_OBJECT = 0.45  # intersection over union of two fits
_MIN_CONFIDENCE = 0.1  # for a model without a detector
_ABSENT = -4.0  # log-odds below which a second look is not worth its time
# How far a region may be from the fit's own before the crop is cut again: in sizes, log scale and radians.
_MAX_SHIFT, _MAX_ZOOM, _MAX_TURN = 0.13, 0.17, 0.33


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, and safe to share between threads.

    shapes: the prior of the training shapes, less their position, size and turn. Its mean is upright.
    recrops: how often the first stage may start again from its own fit, when its region proves far off.
    slack: scales how far off that is; at 0 it always starts again.
    habits: how a user's objects lay in their images. Without them, objects are sought as faces are.
    card: facts about the training, such as the data and the licence.
    """

    scheme: Scheme
    shapes: ShapePrior = field(repr=False)
    stages: tuple[Stage, ...] = field(repr=False)
    calibration: Calibration = field(repr=False)
    detector: Detector | None = field(repr=False)
    recrops: int = 0
    slack: float = 1.0
    close_up: CloseUp | None = field(default=None, repr=False)
    habits: Habits | None = field(default=None, repr=False)
    card: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        shapes = {
            self.shapes.mean.shape,
            (len(self.calibration.scale), 2),
            *(s.prior.mean.shape for s in self.stages),
        }
        if not self.stages or shapes != {(len(self.scheme.names), 2)}:
            raise ValueError("a model needs a stage, and all its parts must have the same landmarks")

    def __repr__(self) -> str:
        return f"<bclm.Model of {len(self.scheme.names)} landmarks>"

    @property
    def landmark_names(self) -> tuple[str, ...]:
        return self.scheme.names

    @property
    def mirror_pairs(self) -> tuple[tuple[int, int], ...]:
        return self.scheme.mirror_pairs

    def align(
        self, image: np.ndarray, boxes: Iterable[Box] | None = None, *, min_size: float | None = None
    ) -> list[Fit]:
        """Fit each object in a grey or RGB image, the largest first; or one for each of `boxes`, in order.

        Boxes are (x, y, width, height). Without them, objects are sought from `min_size` pixels across:
        by default 40, or 1/50 of the image's longer side if that is more. A model of your own object
        takes that default from its training images, and gives one fit at most if each of them held one.
        """
        image = as_image(image)
        if boxes is not None:
            return [self._fit_box(image, box) for box in map(_checked_box, boxes)]
        if not self.finds_objects:
            raise InputError("this model has no detector; pass boxes, or train with --recipe learned")
        if min_size is not None and not MIN_SIZE <= min_size <= MAX_COORDINATE:
            raise InputError(f"min_size is in pixels, and at least {MIN_SIZE}, not {min_size}")
        floor = self.detector.min_confidence if self.detector else _MIN_CONFIDENCE
        fits = [fit for fit in self._best_first(image, self.propose(image, min_size)) if fit.confidence >= floor]
        if self.habits and self.habits.place:
            return fits[:1]
        if len(fits) > 1:
            fits = [fits[n] for n in distinct([Region.around(fit.points).box for fit in fits], _SAME_OBJECT)]
            fits.sort(key=lambda fit: -fit.box[2] * fit.box[3])
        return fits

    def complete(self, points: np.ndarray) -> Fit:
        """A fit from (I, 2) points with NaN where missing, by the shape prior alone. The given points are its pins."""
        return complete(points, self.shapes, self.scheme, bool(self.habits and self.habits.orientations[1].any()))

    @property
    def finds_objects(self) -> bool:
        return bool(self.detector or (self.habits and self.habits.place))

    def propose(self, image: np.ndarray, min_size: float | None = None) -> list[Region]:
        """The regions of a uint8 image from which fits start."""
        if self.habits:
            return self.habits.propose(self.detector, image, min_size)
        return self.detector.detect(image, min_size or default_min_size(image)) if self.detector else []

    def with_experts(self, *expert_sets: ExpertSet) -> "Model":
        """A model whose last stage also hears these expert sets."""
        *earlier, last = self.stages
        return replace(self, stages=(*earlier, replace(last, expert_sets=(*last.expert_sets, *expert_sets))))

    def believe(self, image: np.ndarray, region: Region) -> Belief:
        """Run the stages from a region of a uint8 image. The result is not yet calibrated."""
        first, *later = self.stages
        belief = first.fit(image, region)
        for _ in range(self.recrops):
            own = self.region_of(belief)
            if belief.presence < _ABSENT or _agree(region, own, first.framing, self.slack):
                break
            region, belief = own, first.fit(image, own)
        for stage in later:
            refined = stage.fit(image, self.region_of(belief))
            belief = refined._replace(presence=belief.presence + refined.presence)
        if self.close_up and belief.presence >= _ABSENT:
            belief = self.close_up.refine(image, belief, self.region_of(belief))
        return belief

    def region_of(self, belief: Belief) -> Region:
        return Region.of_shape(belief.points, self.shapes.mean, self.habits is not None and belief.frame.mirrored)

    def _fit_box(self, image: np.ndarray, box: Box) -> Fit:
        if self.habits:
            return replace(self._best_first(image, self.habits.in_box(box))[0], box=box)
        return self.calibration.report(self.believe(image, Region.from_box(box)), self.scheme, box)

    def _best_first(self, image: np.ndarray, regions: Iterable[Region]) -> list[Fit]:
        ranked = []
        for region in regions:
            belief, weight, box = self.believe(image, region), 1.0, region.box
            if self.habits:  # The region may be turned any way, and then its own box would mislead.
                weight, box = self.habits.weight(self.region_of(belief)), Region.around(belief.points).box
            fit = self.calibration.report(belief, self.scheme, box)
            ranked.append((weight * fit.confidence, fit))
        return [fit for _, fit in sorted(ranked, key=lambda pair: -pair[0])]


def _agree(given: Region, own: Region, framing: Framing, slack: float) -> bool:
    return (
        max(abs(given.x - own.x), abs(given.y - own.y)) < slack * _MAX_SHIFT * own.size
        and abs(math.log(framing.scale(given) / framing.scale(own))) < slack * _MAX_ZOOM
        and abs(math.remainder(given.angle - own.angle, math.tau)) < slack * _MAX_TURN
    )


def _checked_box(box: Box) -> Box:
    try:
        x, y, width, height = map(float, box)
    except (TypeError, ValueError):
        raise InputError(f"boxes must be a list of (x, y, width, height), but one is {box!r}") from None
    if not (min(width, height) > 0 and max(width, height) >= 2 and abs(x) + abs(y) + width + height < MAX_COORDINATE):
        raise InputError(f"the box {(x, y, width, height)} is not (x, y, width, height) in pixels")
    return x, y, width, height
