"""A model: a detector, a list of stages, and the calibration of what they believe."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bclm.core.frames import Box, Region
from bclm.core.prior import ShapePrior
from bclm.core.scheme import Scheme
from bclm.core.shapes import similarity
from bclm.detection.habits import Habits
from bclm.detection.protocol import Detector, default_min_size
from bclm.errors import InputError
from bclm.experts.protocol import ExpertSet
from bclm.images.crops import to_grey
from bclm.images.inputs import ImageLike, as_image
from bclm.model.calibration import Calibration
from bclm.model.choosing import SURE, best_fits, largest_first
from bclm.model.close_up import CloseUp
from bclm.model.completion import complete
from bclm.model.fit import Fit
from bclm.model.stage import Belief, Stage

MIN_SIZE = 8
MAX_COORDINATE = 1e6
_MIN_CONFIDENCE = 0.1  # where an image is expected to hold the object, a doubtful fit beats none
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
        self, image: ImageLike, boxes: Iterable[Box] | None = None, *, min_size: float | None = None
    ) -> list[Fit]:
        """Fit each object in an image, the largest first; or one for each of `boxes`, in order.

        Boxes are (x, y, width, height). Without them, objects are sought from `min_size` pixels across:
        by default 40, or 1/50 of the image's longer side if that is more. A model of your own object
        takes that default from its training images, and gives one fit at most if each of them held one.
        """
        image = as_image(image)
        if boxes is not None:
            return [self._fit_box(image, box) for box in map(checked_box, boxes)]
        self.check_search(min_size)
        image = to_grey(image)
        return largest_first(self.objects_at(image, self.propose(image, min_size)))

    def refit(self, image: ImageLike, fit: Fit) -> Fit:
        """Let the experts look again around a fit that `condition` has moved. Its pins stay."""
        image, region = as_image(image), self.region_for(fit.points, fit.mirrored)
        beliefs = [stage.fit_around(image, region, fit.points) for stage in self.stages]
        belief = beliefs[-1]._replace(presence=sum(each.presence for each in beliefs))
        if self.close_up:
            belief = self.close_up.fused(belief, self.close_up.evidence(image, belief, fit.points, region))
        return self._report(belief, image, region, fit.box).condition(fit.pins)

    def complete(self, points: np.ndarray) -> Fit:
        """A fit from (I, 2) points with NaN where missing, by the shape prior alone. The given points are its pins."""
        return complete(points, self.shapes, self.scheme, bool(self.habits and self.habits.orientations[1].any()))

    @property
    def finds_objects(self) -> bool:
        return bool(self.detector) or self.finds_one

    @property
    def finds_one(self) -> bool:
        """Whether each training image held one object, so that no more are sought."""
        return bool(self.habits and self.habits.place)

    @property
    def min_confidence(self) -> float:
        """Below this, a fit that nobody asked for by its box is dropped."""
        return self.detector.min_confidence if self.detector and not self.finds_one else _MIN_CONFIDENCE

    def check_search(self, min_size: float | None) -> None:
        if not self.finds_objects:
            raise InputError("this model has no detector; pass boxes, or train with --recipe learned")
        if min_size is not None and not MIN_SIZE <= min_size <= MAX_COORDINATE:
            raise InputError(f"min_size is in pixels, and at least {MIN_SIZE}, not {min_size}")

    def propose(self, image: np.ndarray, min_size: float | None = None) -> list[Region]:
        """The regions of a uint8 image from which fits start."""
        if self.habits:
            return self.habits.propose(self.detector, image, min_size)
        return self.detector.detect(image, min_size or default_min_size(image.shape[:2])) if self.detector else []

    def with_experts(self, *expert_sets: ExpertSet) -> "Model":
        """A model whose last stage also hears these expert sets."""
        *earlier, last = self.stages
        return replace(self, stages=(*earlier, replace(last, expert_sets=(*last.expert_sets, *expert_sets))))

    def believe(self, image: np.ndarray, region: Region, give_up: float = -math.inf) -> Belief:
        """The uncalibrated belief from a region of a uint8 image. It stops if presence falls below `give_up`."""
        first, *later = self.stages
        belief = first.fit(image, region, give_up)
        if belief.presence < give_up:
            return belief
        for _ in range(self.recrops):
            own = self.region_of(belief)
            if belief.presence < _ABSENT or self.agree(region, own, self.slack):
                break
            region, belief = own, first.fit(image, own)
        for stage in later:
            refined = stage.fit(image, self.region_of(belief))
            belief = refined._replace(presence=belief.presence + refined.presence)
        if self.close_up and belief.presence >= _ABSENT:
            belief = self.close_up.refine(image, belief, self.region_of(belief))
        return belief

    def agree(self, given: Region, own: Region, slack: float) -> bool:
        """Whether a crop of the `given` region is near enough to one of an object's `own`."""
        framing = self.stages[0].framing
        return (
            max(abs(given.x - own.x), abs(given.y - own.y)) < slack * _MAX_SHIFT * own.size
            and abs(math.log(framing.scale(given) / framing.scale(own))) < slack * _MAX_ZOOM
            and abs(math.remainder(given.angle - own.angle, math.tau)) < slack * _MAX_TURN
        )

    def region_of(self, belief: Belief) -> Region:
        return Region.of_shape(belief.points, self.shapes.mean, self._is_mirrored(belief))

    def region_for(self, points: np.ndarray, mirrored: bool) -> Region:
        """Where a fit should start, if the object is expected at these points."""
        if self.recrops:
            return Region.of_shape(points, self.shapes.mean, mirrored)
        # The stage knows only its detector's boxes, so this is the box that puts its mean shape there.
        framing, matrix = self.stages[0].framing, similarity(self.stages[0].prior.mean, points)
        x, y = matrix @ ((framing.width - 1) / 2, (framing.height - 1) / 2, 1)
        scale, angle = math.hypot(*matrix[:, 0]) / framing.margin, math.atan2(matrix[1, 0], matrix[0, 0])
        return Region(x, y, scale * framing.width, scale * framing.height, angle)

    def fit_region(self, image: np.ndarray, region: Region, box: Box | None = None) -> Fit:
        return self._report(self.believe(image, region), image, region, box)

    def objects_at(self, image: np.ndarray, regions: Iterable[Region]) -> list[Fit]:
        """The distinct, credible fits that start from these regions of a uint8 image."""
        fits, taken = [], list[Region]()
        for region in regions:  # The best come first, so the parts of a sure object need no fits of their own.
            if not self.habits and any(region.is_part_of(whole) for whole in taken):
                continue
            if (belief := self.believe(image, region, give_up=_ABSENT)).presence >= _ABSENT:
                fits.append(fit := self._report(belief, image, region))
                taken += [Region.around(fit.points)] * (fit.confidence > SURE)
        return self.distinct([fit for fit in fits if fit.confidence >= self.min_confidence])

    def distinct(self, fits: Sequence[Fit], only_one: bool = False) -> list[Fit]:
        """The best fit of each object, the best first."""
        if len(fits) < 2:
            return list(fits)
        habits = self.habits
        weights = [habits.weight(self.region_for(fit.points, fit.mirrored)) for fit in fits] if habits else None
        return best_fits(fits, self.scheme, weights, only_one or self.finds_one)

    def _report(self, belief: Belief, image: np.ndarray, region: Region, box: Box | None = None) -> Fit:
        if box is None:  # With habits, the region may be turned any way, and then its own box would mislead.
            box = Region.around(belief.points).box if self.habits else region.box
        size = (image.shape[1], image.shape[0])
        return self.calibration.report(belief, self.scheme, box, size, self._is_mirrored(belief))

    def _is_mirrored(self, belief: Belief) -> bool:
        return self.habits is not None and belief.frame.mirrored

    def _fit_box(self, image: np.ndarray, box: Box) -> Fit:
        if self.habits:
            return self.distinct([self.fit_region(image, region, box) for region in self.habits.in_box(box)], True)[0]
        return self.fit_region(image, Region.from_box(box), box)


def checked_box(box: Box) -> Box:
    try:
        x, y, width, height = map(float, box)
    except (TypeError, ValueError):
        raise InputError(f"boxes must be a list of (x, y, width, height), but one is {box!r}") from None
    if not (min(width, height) > 0 and max(width, height) >= 2 and abs(x) + abs(y) + width + height < MAX_COORDINATE):
        raise InputError(f"the box {(x, y, width, height)} is not (x, y, width, height) in pixels")
    return x, y, width, height
