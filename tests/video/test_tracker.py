import cv2
import numpy as np
import pytest

import bclm
from bclm.faces.blinks import Blinks
from bclm.faces.scheme import FACE
from bclm.video.motion import Motion
from bclm.video.smoothing import smoothed


@pytest.fixture(scope="module")
def head(portrait):
    return cv2.resize(portrait[60:380, 140:390, 1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def scene(*heads):
    """Each (image, x) on a grey wall, the last in front."""
    frame = np.full((200, 520), 120, np.uint8)
    for image, x in heads:
        frame[20:180, x : x + 125] = image
    return frame


def track(model, frames):
    tracker = bclm.Tracker(model)
    return [tracker.update(frame, index / 30) for index, frame in enumerate(frames)]


def ids(frames):
    return [[fit.track_id for fit in sorted(fits, key=lambda fit: fit.box[0])] for fits in frames]


def test_noise_averages_away_and_smoothing_takes_more_of_it(face, head):
    random, tracker = np.random.default_rng(0), bclm.Tracker(face)
    frames = [scene((head, 200)) + random.normal(0, 6, (200, 520)) for _ in range(120)]
    moments = [(n / 30, tracker.sightings(frame.clip(0, 255), n / 30), None) for n, frame in enumerate(frames)]
    alone = [face.align(frame.clip(0, 255))[0].points for frame in frames]
    forward, both = ([each[1][0].smoothed.points for each in way] for way in (moments, smoothed(moments)))
    alone, forward, both = (np.abs(np.diff(points[30:], axis=0)).mean() for points in (alone, forward, both))
    assert both < forward < alone / 3


def test_every_model_follows_fast_motion_without_lag(model, head):
    places = (200 + 120 * np.sin(np.arange(30) / 6)).astype(int)
    tracked = track(model, [scene((head, x)) for x in places])
    assert ids(tracked) == [[0]] * 30
    shapes = np.array([fits[0].points - (x, 0) for fits, x in zip(tracked, places, strict=True)])
    assert max(FACE.error(shape, shapes.mean(axis=0)) for shape in shapes) < (4 if model.recrops else 12)


def test_a_repeated_frame_neither_drifts_nor_grows_certain(face, head):
    fits = [each[0] for each in track(face, [scene((head, 200))] * 300)]
    assert np.abs(fits[-1].points - fits[60].points).max() < 0.1
    assert 0.6 < fits[-1].covariances.sum() / fits[0].covariances.sum() < 1.5
    np.testing.assert_allclose(fits[-1].joint_covariance[:2, :2], fits[-1].covariances[0])


def test_a_sudden_move_of_a_few_points_comes_through_at_once(fit, random):
    motion, lids = Motion(fit.points, 0), np.isin(range(68), (37, 38, 43, 44))[:, None] * (0, 6)
    for frame in range(60):
        points = motion.update(
            fit.points + random.normal(0, 0.3, (68, 2)) + lids * (frame == 59), fit.covariances, frame / 30
        ).points
    assert (points - fit.points)[[37, 38, 43, 44], 1].mean() > 0.9 * 6


def test_faces_that_cross_keep_their_ids(face, head):
    other = cv2.convertScaleAbs(head[:, ::-1], alpha=0.8)
    seen = ids(track(face, [scene((head, 20 + 7 * n), (other, 370 - 7 * n)) for n in range(51)]))
    assert seen[-1] == seen[0][::-1] and len(seen[0]) == 2 and max(map(max, seen)) == 1


@pytest.mark.parametrize("blank", [0, 120])
def test_a_hidden_face_is_lost_at_once_and_gets_its_id_back(face, head, blank):
    tracker, seen = bclm.Tracker(face), []
    for n in range(25):
        fits = tracker.update(
            np.full((200, 520), blank, np.uint8) if 5 <= n < 15 else scene((head, 100 + 3 * n)), n / 30
        )
        seen.append(([fit.track_id for fit in fits], tracker.lost))
    assert seen == [([0], [])] * 5 + [([], [0])] * 10 + [([0], [])] * 10


def test_a_newcomer_is_picked_up_within_half_a_second(face, head):
    assert ids(track(face, [scene((head, 20))] * 2 + [scene((head, 20), (head, 300))] * 15))[-1] == [0, 1]


def test_a_cut_starts_new_tracks(face, head):
    shots = [cv2.resize(np.random.default_rng(n).integers(0, 255, (8, 20), np.uint8), (520, 200)) for n in range(2)]
    for shot in shots:
        shot[20:180, 200:325] = head
    assert ids(track(face, [shots[0]] * 2 + [shots[1]] * 2)) == [[0], [0], [1], [1]]


def test_time_must_not_run_backwards(face, head):
    tracker = bclm.Tracker(face)
    tracker.update(head, 1.0)
    for time in (0.5, np.nan):
        with pytest.raises(bclm.InputError, match="does not follow"):
            tracker.update(head, time)


def test_a_short_closure_is_a_blink_and_a_long_one_is_not():
    blinks, curve = Blinks(), [0.3] * 30 + [0.15, 0.06, 0.2] + [0.3] * 30 + [0.1] * 60 + [0.3] * 30
    found = [blink for n, value in enumerate(curve) if (blink := blinks.update(7, n + 1, n / 30, [value] * 8))]
    assert found == [pytest.approx((7, 31, 34, 1.0, 0.1, 0.8))]
