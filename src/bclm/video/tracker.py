"""Following objects from frame to frame, each under a lasting id."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from bclm.core.frames import Framing, Region, overlap
from bclm.errors import InputError
from bclm.images.inputs import ImageLike, as_image
from bclm.images.thumbnails import Thumbnails
from bclm.model.choosing import SAME_OBJECT
from bclm.model.fit import Fit
from bclm.model.model import Model
from bclm.video.cuts import Cuts
from bclm.video.motion import Motion, Smoothed

_SEARCH_INTERVAL = 0.4  # seconds between searches for newcomers
_PATIENCE = 2.0  # seconds for which a lost object keeps its id
_SURE, _CREDIBLE = 0.4, 0.1  # the confidence that starts a track, and that keeps it
_HOLD = 0.25  # of the distance at which a photo's crop is cut again
_LOOK = Framing(20, 20, 1.0)


class Sighting(NamedTuple):
    """An object in one frame: that frame's own fit, and what the frames so far make of it."""

    track_id: int
    fit: Fit
    smoothed: Smoothed

    def reported(self) -> Fit:
        return self.fit.steadied(self.smoothed.points, self.smoothed.factors, self.track_id)


@dataclass(eq=False)
class _Track:
    """`look` is a small picture of the object, which tells it from the others after they cross."""

    id: int
    motion: Motion
    mirrored: bool
    look: np.ndarray = field(repr=False)
    region: Region | None = None
    lost: bool = False


class Tracker:
    """For the frames of one video, in order. Give each video and each thread its own; they can share the model."""

    def __init__(self, model: Model, *, min_size: float | None = None) -> None:
        model.check_search(min_size)
        self._model, self._min_size = model, min_size
        self._tracks: list[_Track] = []
        self._ids, self._cuts = count(), Cuts()
        self._time = self._searched = -math.inf
        self._thumbnails = Thumbnails(_LOOK, model.shapes.mean)

    @property
    def lost(self) -> list[int]:
        """The ids that are missing from the last frame, and that their objects get again if they return soon."""
        return [track.id for track in self._tracks if track.lost]

    def update(self, frame: ImageLike, time: float) -> list[Fit]:
        """The objects in this frame, by `track_id`. `time` is in seconds, and never runs backwards."""
        return [sighting.reported() for sighting in self.sightings(frame, time)]

    def sightings(self, frame: ImageLike, time: float) -> list[Sighting]:
        image = as_image(frame)
        if not (self._time <= time < math.inf and math.isfinite(time)):
            raise InputError(f"the time {time} does not follow {self._time}; use a new Tracker for a new video")
        self._time, is_cut = time, self._cuts.is_cut(image)
        self._tracks = [track for track in self._tracks if not is_cut and time - track.motion.time <= _PATIENCE]
        regions = [self._aim(track) for track in self._tracks]
        fits = [
            None if t.lost else self._follow(image, region) for t, region in zip(self._tracks, regions, strict=True)
        ]
        found = [fit for fit in fits if fit]
        all_well = bool(found) and len(found) == len(fits)
        searching = not all_well or time - self._searched >= _SEARCH_INTERVAL
        newcomers = self._search(image, found) if searching else []
        crowded = any(overlap(first.box, second.box) > 0 for first, second in combinations(regions, 2))
        if all_well and not newcomers and not crowded:
            pairs = list(zip(self._tracks, found, strict=True))
            for track, fit in pairs if searching else ():
                track.look += 0.3 * (self._look(image, fit) - track.look)
        else:
            pairs = self._assign(image, self._model.distinct(found + newcomers))
        return [
            Sighting(track.id, fit, track.motion.update(fit.points, fit.covariances, time))
            for track, fit in sorted(pairs, key=lambda pair: pair[0].id)
        ]

    def _aim(self, track: _Track) -> Region:
        """Experts answer a little differently to each crop, so the crop is held until the object leaves it."""
        own = self._model.region_for(track.motion.expected(self._time), track.mirrored)
        if track.region is None or not self._model.agree(track.region, own, _HOLD):
            track.region = own
        return track.region

    def _follow(self, image: np.ndarray, region: Region) -> Fit | None:
        fit = self._model.fit_region(image, region)
        return fit if fit.confidence >= _CREDIBLE else None

    def _search(self, image: np.ndarray, found: Sequence[Fit]) -> list[Fit]:
        self._searched = self._time
        if found and self._model.finds_one:
            return []
        known = [Region.around(fit.points).box for fit in found]
        regions = self._model.propose(image, self._min_size)
        fresh = [region for region in regions if all(overlap(region.box, box) < SAME_OBJECT for box in known)]
        return self._model.objects_at(image, fresh)

    def _assign(self, image: np.ndarray, fits: Sequence[Fit]) -> list[tuple[_Track, Fit]]:
        """Give each fit to the track that it best continues, or to a new one."""
        looks = [self._look(image, fit) for fit in fits]
        costs = [
            (self._cost(track, fit, look), row, column)
            for row, track in enumerate(self._tracks)
            for column, (fit, look) in enumerate(zip(fits, looks, strict=True))
        ]
        owners: dict[int, _Track] = {}
        for cost, row, column in sorted(costs):
            if cost < math.inf and column not in owners and self._tracks[row] not in owners.values():
                owners[column] = track = self._tracks[row]
                if track.lost:  # What it last saw may have been half hidden.
                    track.motion = Motion(fits[column].points, self._time)
        for track in self._tracks:
            track.lost = track not in owners.values()
        for column, fit in enumerate(fits):
            if column not in owners and fit.confidence >= _SURE:
                owners[column] = _Track(next(self._ids), Motion(fit.points, self._time), fit.mirrored, looks[column])
                self._tracks.append(owners[column])
        return [(track, fits[column]) for column, track in owners.items()]

    def _cost(self, track: _Track, fit: Fit, look: np.ndarray) -> float:
        """While it was out of sight, the object may have stopped, or gone on at any share of its speed."""
        last, here = Region.around(track.motion.points), Region.around(fit.points)
        gap, offset = self._time - track.motion.time, np.subtract(here[:2], last[:2])
        path = track.motion.velocity * gap
        along = np.clip(offset @ path / (path @ path + 1e-9), 0, 1)
        distance = np.linalg.norm(offset - along * path) / last.size / (1 + 2 * gap)
        growth = abs(math.log(max(here.size, 1e-9) / last.size)) / (1 + gap)
        if distance > 1.5 or growth > 0.6:
            return math.inf
        return float(distance + growth + 2 * (1 - look @ track.look / (np.linalg.norm(track.look) + 1e-9)))

    def _look(self, image: np.ndarray, fit: Fit) -> np.ndarray:
        pixels = self._thumbnails.of(image, fit.points, fit.mirrored).ravel().astype(np.float64)
        pixels -= pixels.mean()
        return pixels / (np.linalg.norm(pixels) + 1e-9)
