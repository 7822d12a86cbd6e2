"""Choosing among the fits of one image, several of which may be of the same object."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bclm.core.frames import Region, distinct, overlap
from bclm.core.scheme import FAILURE, Scheme
from bclm.model.fit import Fit

SAME_OBJECT = 0.45
"""The intersection over union of two fits."""
SURE = 0.9


def largest_first(fits: Iterable[Fit]) -> list[Fit]:
    return sorted(fits, key=lambda fit: -fit.box[2] * fit.box[3])


def best_fits(fits: Sequence[Fit], scheme: Scheme, weights: Sequence[float] | None, only_one: bool) -> list[Fit]:
    """The best fit of each object, the best first.

    `weights` are the prior odds of each fit's orientation, if several were tried. An object that fits
    nearly as well another way round is then in doubt, however good each fit looks alone.
    """
    odds = [
        each * fit.confidence / (1.001 - fit.confidence)
        for fit, each in zip(fits, weights or [1] * len(fits), strict=True)
    ]
    order = sorted(range(len(fits)), key=lambda n: -odds[n])
    fits, odds = [fits[n] for n in order], [odds[n] for n in order]
    regions = [Region.around(fit.points) for fit in fits]
    boxes = [region.box for region in regions]
    kept, chosen = [0] if only_one else distinct(boxes, SAME_OBJECT), []
    for rank, n in enumerate(kept):
        # A part of an object, such as an eye with its brow, can pass for a poor small one.
        if fits[n].confidence <= SURE and any(regions[n].is_part_of(regions[m]) for m in kept[:rank]):
            continue
        rivals = [
            odds[m]
            for m in range(n + 1, len(fits) if weights else 0)
            if (only_one or overlap(boxes[n], boxes[m]) > SAME_OBJECT)
            and scheme.error(fits[m].points, fits[n].points) > FAILURE
        ]
        share = odds[n] / (odds[n] + rivals[0]) if rivals and odds[n] else 1.0
        chosen.append(replace(fits[n], confidence=share * fits[n].confidence))
    return chosen
