import csv

import numpy as np
from scipy.spatial.transform import Rotation

import bclm
from bclm.faces.openings import openings
from bclm.faces.pose import HEAD_FILE, head_pose
from bclm.faces.scheme import FACE

HEAD = np.loadtxt(HEAD_FILE, delimiter=",")[:, :3]


def photographed(pose, focal=4000):
    """The 3-D face through a real pinhole camera of 2001 × 1001 pixels."""
    placed = Rotation.from_euler("XYZ", pose[3:]).apply(63 * HEAD) + pose[:3]
    return np.r_[np.zeros((17, 2)), focal * placed[:, :2] / placed[:, 2:] + (1000, 500)]


def test_a_known_pose_is_recovered(random):
    pose = np.r_[random.uniform(-700, 700, 2), 4000, random.uniform(-0.7, 0.7, 3)]
    found, _ = head_pose(photographed(pose), (2001, 1001), bclm.Camera(4000))
    np.testing.assert_allclose(found[3:], pose[3:], atol=0.02)
    np.testing.assert_allclose(found[:3], pose[:3], rtol=0.04, atol=3)


def test_the_head_is_symmetric_and_its_nose_points_at_the_camera():
    np.testing.assert_allclose(HEAD, (HEAD * (-1, 1, 1))[FACE.mirror_order[17:] - 17], atol=1e-3)
    assert HEAD[:, 2].argmin() == 30 - 17


def test_slopes_match_finite_differences(random):
    points = photographed(np.r_[50, 20, 2000, random.uniform(-0.4, 0.4, 3)])
    nudge = random.normal(0, 0.02, points.shape)
    for measure in (openings, lambda shape: head_pose(shape, (2001, 1001), bclm.Camera(4000))):
        (before, slopes), (after, _) = measure(points), measure(points + nudge)
        assert (np.abs(after - before - slopes @ nudge.ravel()) < 0.1 * 0.02 * np.linalg.norm(slopes, axis=1)).all()


def test_slopes_hold_for_a_face_that_is_not_the_3d_one(fit, random):
    points = fit.sample(1, int(random.integers(99)))[0] * (random.uniform(0.85, 1.15), 1)
    (before, slopes), nudges = head_pose(points, fit.image_size, bclm.Camera()), 0.3 * np.eye(136).reshape(-1, 68, 2)
    changes = np.array([head_pose(points + nudge, fit.image_size, bclm.Camera())[0] - before for nudge in nudges])
    assert (np.linalg.norm(changes.T / 0.3 - slopes, axis=1) < 0.1 * np.linalg.norm(slopes, axis=1)).all()


def test_points_that_are_no_face_still_have_finite_slopes(random):
    for points in random.uniform(0, 300, (50, 68, 2)):
        assert np.isfinite(head_pose(points, (300, 300), bclm.Camera())[1]).all()


def test_standard_errors_match_the_spread_of_samples(fit):
    draws = [head_pose(shape, fit.image_size, bclm.Camera())[0] for shape in fit.sample(500, 0)]
    np.testing.assert_allclose(np.std(draws, axis=0), fit.head_pose()[1], rtol=0.2)
    opened, errors = fit.openings()
    assert opened.mouth < 0.15 < 0.2 < opened.left_eye and 0 < errors.left_eye < 0.1


def test_angles_have_openfaces_signs(data):
    rows = [
        row
        for row in csv.DictReader((data / "formats/openface/poses.csv").open())
        if row["clip"] == "subj01_timepoint02"
    ]
    theirs = np.array([[row[f"pose_{kind}{axis}"] for kind in "TR" for axis in "xyz"] for row in rows], float)
    shapes = np.array([[(row[f"x_{n}"], row[f"y_{n}"]) for n in range(68)] for row in rows], float)
    ours = np.array([head_pose(shape, (1080, 720), bclm.Camera())[0] for shape in shapes])
    assert all(np.corrcoef(ours[:, axis], theirs[:, axis])[0, 1] > 0.7 for axis in range(6))
