"""A backward pass for recorded video, a few frames at a time."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from bclm.video.motion import Motion, Smoothed
from bclm.video.tracker import Sighting

Tag = TypeVar("Tag")
LAG = 20
"""Each frame hears from at least this many later ones, and twice as many are held."""
Moment = tuple[float, list[Sighting], Tag]
"""A frame's time and sightings, and anything that should stay with them."""


def smoothed(moments: Iterable[Moment[Tag]]) -> Iterator[Moment[Tag]]:
    held: list[Moment[Tag]] = []
    for moment in moments:
        held.append(moment)
        if len(held) == 2 * LAG:
            yield from _both_ways(held)[:LAG]
            del held[:LAG]
    yield from _both_ways(held)


def _both_ways(moments: list[Moment[Tag]]) -> list[Moment[Tag]]:
    """The same filter, run from the future. The two lag on opposite sides, so their blend does not."""
    motions: dict[int, Motion] = {}
    results = []
    for time, sightings, tag in reversed(moments):
        motions = {each.track_id: motions.get(each.track_id) or Motion(each.fit.points, time) for each in sightings}
        blends = []
        for sighting in sightings:
            forward, fit = sighting.smoothed, sighting.fit
            backward = motions[sighting.track_id].update(fit.points, fit.covariances, time)
            share = forward.left / forward.noise / (forward.left / forward.noise + backward.left / backward.noise)
            points = forward.points + share[:, None] * (backward.points - forward.points)
            left = forward.left * np.sqrt(1 - share)  # Both have heard this frame, so they are not independent.
            blends.append(sighting._replace(smoothed=Smoothed(points, left, forward.noise)))
        results.append((time, blends, tag))
    return results[::-1]
