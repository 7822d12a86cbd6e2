"""Tracking: its speed, its steadiness, and whether it keeps its ids and its honesty."""

import time
from itertools import islice

import numpy as np
import psutil

import bclm
from bclm.evaluation.evaluate import Evaluation
from bclm.faces.scheme import eye_aspect_ratios
from bclm.images.crops import to_grey
from bclm.video.smoothing import smoothed
from bclm.video.sources import Video
from benchmarks import clips
from benchmarks.data import ROOT, Face, backgrounds, faces, model
from benchmarks.peers import dlib_peer, mediapipe_peer
from benchmarks.report import percent, table


def run():
    speed()
    steadiness(faces("300w/private")[::10])
    blinks()
    identities(faces("300w/common")[::14])
    endurance()


def three_ways(frames, times=None):
    """Each frame's fits: alone, tracked, and smoothed."""
    tracker, times = bclm.Tracker(model("face")), times or np.arange(len(frames)) / clips.RATE
    moments = [(at, tracker.sightings(frame, at), None) for frame, at in zip(frames, times, strict=True)]
    return {
        "each frame alone": [model("face").align(frame) for frame in frames],
        "tracked": [[each.reported() for each in sightings] for _, sightings, _ in moments],
        "with `--smooth`": [[each.reported() for each in sightings] for _, sightings, _ in smoothed(moments)],
    }


def speed():
    rows = []
    for name in ("franck.mp4", "cap12.mp4", "book.mkv"):
        frames, ours = list(islice(Video(ROOT / "video" / name, colour=True).frames(), 600)), []
        for _ in range(4):
            tracker, start = bclm.Tracker(model("face")), time.process_time()
            for frame in frames:
                tracker.update(frame.colour, frame.time)
            ours.append(1000 * (time.process_time() - start) / len(frames))
        theirs = 1000 * mediapipe_peer.process([frame.colour for frame in frames], "video", passes=2)[0]
        rows.append([name, min(ours), theirs, f"{theirs / min(ours):.1f}x"])
    table("CPU time a frame in ms, without decoding", ["clip", "`Tracker`", "MediaPipe", "ratio"], rows)


def steadiness(some, peers=True):
    random, jitters, moving = np.random.default_rng(0), {}, {}
    for face in some:
        frames, labels = clips.still(face, random)
        truth = Face(None, labels[0])
        shapes = {
            way: [(fit := truth.pick(fits)) and fit.points.tolist() for fits in each]
            for way, each in three_ways(frames).items()
        }
        if peers:
            shapes["MediaPipe, on its 468 points"] = [
                m[0, :, :2].tolist() if len(m) else None for m in mediapipe_peer.process(frames, "video")[1]
            ]
            shapes["dlib"] = [
                min(dlib_peer.shapes(frame), key=lambda s: truth.target.error(np.array(s)), default=None)
                for frame in frames
            ]
        for way, each in shapes.items():
            if all(each[30:]):  # after a second to settle
                points = np.array(each[30:]) * 100 / np.linalg.norm(labels[0][36] - labels[0][45])
                steps, spread = np.diff(points, axis=0), points - points.mean(axis=0)
                jitters.setdefault(way, []).append([np.linalg.norm(v, axis=-1).mean() for v in (steps, spread)])
        for pace, speed in (("fast", 1.0), ("slow", 0.1)):
            frames, labels = clips.shaking(face, random, speed=speed)
            truths = [Face(None, points) for points in labels]
            cases = {
                way: [t.case(t.pick(fits)) for t, fits in zip(truths, each, strict=True)]
                for way, each in three_ways(frames).items()
            }
            by_all = [all(case.fit for case in each) for each in zip(*cases.values(), strict=True)]
            for way, each in cases.items():
                moving.setdefault((pace, way), []).extend(zip(each, by_all, strict=True))
    rows = [[way, len(each), *(f"{v:.3f}" for v in np.median(each, axis=0))] for way, each in jitters.items()]
    table("Jitter of a still, noisy face, in NME", ["", "clips", "from frame to frame", "about the mean"], rows)
    rows = []
    for (pace, way), each in moving.items():
        figures = Evaluation([case for case, by_all in each if by_all]).summary()
        found = percent([case.fit is not None for case, _ in each])
        rows.append([pace, way, found, f"{figures['mean_nme']:.3f}", percent(figures["coverage_90"])])
    table("A moving face", ["motion", "", "found", "NME where all find it", "in the 90% ellipse"], rows)


def blinks():
    rows = []
    for name in ("franck.mp4", "cap12.mp4"):
        frames = list(islice(Video(ROOT / "video" / name).frames(), 2400))
        ways = three_ways([frame.grey for frame in frames], [frame.time for frame in frames])
        curves = [
            np.array([eye_aspect_ratios(f[0].points).mean() if f else np.nan for f in each]) for each in ways.values()
        ]
        windows = [np.lib.stride_tricks.sliding_window_view(curve, 25) for curve in curves]
        usual = np.median(windows[0], axis=1)
        chosen = (windows[0].argmin(axis=1) == 12) & (windows[0][:, 12] < 0.6 * usual)
        depths = [usual[chosen] - np.nanmin(each[chosen, 10:15], axis=1) for each in windows]
        rows.append([name, chosen.sum(), *(percent(each.sum() / depths[0].sum()) for each in depths[1:])])
    table("The depth of blinks, against single frames", ["clip", "blinks", "tracked", "with `--smooth`"], rows)


def identities(some):
    random, covers, kept, back, late = np.random.default_rng(0), backgrounds(), [], [], []

    def tracked(frames):
        tracker = bclm.Tracker(model("face"))
        return [tracker.update(frame, index / clips.RATE) for index, frame in enumerate(frames)]

    def ids(fits, labels):
        return [(fit := Face(None, points).pick(fits)) and fit.track_id for points in labels]

    for index, face in enumerate(some):
        frames, labels = clips.crossing(face, some[index - 1], random)
        fits = tracked(frames)
        kept.append(None not in (first := ids(fits[0], labels[0])) and first == ids(fits[-1], labels[-1]))
        frames, labels = clips.hidden(face, to_grey(covers[index]), random)
        fits = tracked(frames)
        back.append(ids(fits[0], labels[:1]) == ids(fits[-1], labels[-1:]) != [None])
        late.append(any(fits[16:25]))
    rows = [
        ["Two faces cross, one wholly behind the other: both keep their ids", f"{sum(kept)} of {len(some)}"],
        ["A face is hidden for 10 frames: it keeps its id", f"{sum(back)} of {len(some)}"],
        [
            "Meanwhile nothing is reported, from the second of those frames on",
            f"{len(some) - sum(late)} of {len(some)}",
        ],
    ]
    table("Ids", ["what", "clips"], rows)


def endurance():
    image, tracker = clips.placed(faces("300w/private")[0], 240, 160)[0], bclm.Tracker(model("face"))
    fits = [tracker.update(image, index / clips.RATE)[0] for index in range(1000)]
    drift = np.linalg.norm(fits[-1].points - fits[30].points, axis=1).mean()
    width = fits[-1].ellipses().semi_axes.mean() / model("face").align(image)[0].ellipses().semi_axes.mean()
    table("One frame 1,000 times", ["drift from frame 30, px", "ellipses against a photo's"], [[f"{drift:.4f}", width]])

    frames = [frame.grey for frame in islice(Video(ROOT / "video/franck.mp4").frames(), 500)]
    frames, tracker, rows = frames + frames[::-1], bclm.Tracker(model("face")), []
    for first in range(0, 50_000, 10_000):
        start = time.process_time()
        for index in range(first, first + 10_000):
            tracker.update(frames[index % 1000], index / 24)
        rows.append(
            [f"{first + 10_000:,}", (time.process_time() - start) / 10, round(psutil.Process().memory_info().rss / 1e6)]
        )
    table("A long run", ["frames", "ms a frame", "MB"], rows)
