"""Fitting one image file, decoded no larger than the fit needs."""

from collections.abc import Callable, Sequence

import numpy as np

from bclm.core.frames import Box, Region, overlap
from bclm.detection.learned import SMALLEST, LearnedDetector
from bclm.detection.protocol import default_min_size
from bclm.detection.screened import ScreenedDetector
from bclm.formats.record import Record
from bclm.images.reading import Decoded, read_reduced
from bclm.model.choosing import largest_first
from bclm.model.fit import Fit
from bclm.model.model import Model, checked_box

_GREY_ABOVE = 1_500_000  # pixels; a smaller JPEG is read just as `read_image` does, so that the fits are the same
_LARGE = 4_000_000  # pixels; in a smaller JPEG, the risk of decoding twice outweighs the gain
_UPSAMPLING = 1.8  # A stage loses little if its crop is enlarged this much.


class Photo:
    """A file or its bytes. JPEG can be decoded at a half, a quarter or an eighth of its size, for less work."""

    def __init__(self, source: str | bytes, name: str, colour: bool) -> None:
        self._source, self._name, self._grey_above = source, name, np.inf if colour else _GREY_ABOVE
        self._decoded: dict[int, Decoded] = {}

    def first(self, allowed: Callable[[tuple[int, int]], float]) -> Decoded:
        """Reduced by at most what is `allowed` for its (width, height)."""
        decoded = read_reduced(
            self._source, self._name, lambda size: allowed(size) if size[0] * size[1] > _LARGE else 1, self._grey_above
        )
        self._decoded[decoded.reduction] = decoded
        return decoded

    def at_most(self, reduction: float) -> Decoded:
        """One that is at hand, if it is fine enough."""
        enough = [each for each in self._decoded if each <= max(reduction, 1)]
        return self._decoded[max(enough)] if enough else self.first(lambda _: reduction)


def fit_photo(model: Model, photo: Photo, boxes: Sequence[Box] | None, min_size: float | None) -> list[Fit]:
    """As `model.align` does, in the pixels of the full image."""
    if model.habits or not isinstance(model.detector, LearnedDetector | ScreenedDetector):
        return model.align(photo.at_most(1).image, boxes, min_size=min_size)

    def allowed(region: Region) -> float:
        return _UPSAMPLING * min(stage.framing.scale(region) for stage in model.stages)

    if boxes is not None:
        decoded = photo.at_most(min((allowed(Region.from_box(checked_box(box))) for box in boxes), default=8))
        return [_from_box(model, decoded, box) for box in boxes]
    searched = photo.first(lambda size: (min_size or default_min_size(size)) / SMALLEST)
    if searched.reduction == 1:
        return model.align(searched.image, min_size=min_size)
    found = model.propose(searched.image, (min_size or default_min_size(searched.size)) / searched.reduction)
    # A false proposal must not cost a second decoding, so the finest that is asked for has to show an object.
    wanting = sorted((region for region in found if allowed(region) < 1), key=allowed)
    finest = next((allowed(region) for region in wanting if model.objects_at(searched.image, [region])), 1)
    decoded = photo.at_most(finest * searched.reduction)
    fits = model.objects_at(decoded.image, [_moved(region, searched, decoded) for region in found])
    return largest_first(fit.scaled(decoded.reduction, decoded.shift, decoded.size) for fit in fits)


def fit_specimens(
    model: Model, image: np.ndarray, specimens: Sequence[Record], min_size: float | None
) -> list[Fit | None]:
    """For each specimen, the detection at its place. Failing that, a fit from its own box, if it has one."""
    unclaimed = model.align(image, min_size=min_size) if model.finds_objects else []
    fits: list[Fit | None] = []
    for specimen in specimens:
        alone = model.finds_one and len(specimens) == 1
        place = specimen.bounds if (specimen.labelled.sum() > 2 or specimen.box) and not alone else None
        shares = [overlap(place, fit.box) if place else fit.confidence for fit in unclaimed]
        box = None if alone else specimen.box if model.finds_objects else place
        if shares and max(shares) > 0:
            fits.append(unclaimed.pop(int(np.argmax(shares))))
        else:
            fits.append(model.align(image, [box])[0] if box and min(box[2:]) >= 2 else None)
    return fits


def _from_box(model: Model, decoded: Decoded, box: Box) -> Fit:
    x, y, width, height = np.subtract(box, (*decoded.shift, 0, 0)) / decoded.reduction
    return model.align(decoded.image, [(x, y, width, height)])[0].scaled(decoded.reduction, decoded.shift, decoded.size)


def _moved(region: Region, source: Decoded, target: Decoded) -> Region:
    scale = source.reduction / target.reduction
    x, y = (np.multiply(region[:2], scale) + (source.shift - target.shift) / target.reduction).tolist()
    return Region(x, y, scale * region.width, scale * region.height, region.angle)
