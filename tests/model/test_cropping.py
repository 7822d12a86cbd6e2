from dataclasses import replace

import cv2
import dlib
import numpy as np
import pytest
from PIL import Image
from skimage.transform import estimate_transform

import bclm
from bclm.core.frames import Frame, moved
from bclm.core.shapes import turn_by
from bclm.images.warping import padded_share, warp

ARCFACE = [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]


def five(points):
    return np.array([points[36:42].mean(axis=0), points[42:48].mean(axis=0), *points[[30, 48, 54]]])


def test_arcface_is_scikit_images_similarity(fit, portrait):
    crop, transform = fit.crop(portrait, "arcface")
    np.testing.assert_allclose(
        transform, estimate_transform("similarity", five(fit.points), np.array(ARCFACE)).params[:2], atol=1e-6
    )
    assert (
        crop.shape == (112, 112, 3)
        and np.abs(crop - cv2.warpAffine(portrait, transform, (112, 112)).astype(int)).mean() < 9
    )


@pytest.mark.parametrize("scale", [0.4, 0.7, 1.0, 1.9, 3.5])
def test_dlib_chips_are_cut_where_dlib_cuts_them(fit, random, scale):
    points = np.rint(moved(fit.points - fit.points.mean(axis=0), scale * turn_by(random.normal(0, 0.3))) + 800)
    crop = replace(fit, points=points).crop(np.zeros((9, 9), np.uint8), "dlib")
    marks = np.array([(30.0, 30), (120, 35), (75, 120)])
    image, (y, x) = np.zeros((1600, 1600, 3), np.uint8), np.indices((1600, 1600))
    for channel, (u, v) in enumerate(moved(marks, cv2.invertAffineTransform(crop.transform))):
        image[..., channel] = 255 * np.exp(-((x - u) ** 2 + (y - v) ** 2) / (50 * scale**2))
    shape = dlib.full_object_detection(dlib.rectangle(0, 0, 9, 9), [dlib.point(int(u), int(v)) for u, v in points])
    for chip in (dlib.get_face_chip(image, shape), replace(fit, points=points).crop(image, "dlib").image):
        moments = [cv2.moments(chip[..., channel].copy()) for channel in range(3)]
        assert np.abs([(m["m10"] / m["m00"], m["m01"] / m["m00"]) for m in moments] - marks).max() < 0.5


def test_ffhq_is_pillows_quad_and_pads_without_black(fit, portrait):
    right, left, _, *corners = five(fit.points)
    e, m = left - right, np.mean(corners, axis=0) - (left + right) / 2
    x = np.array([e[0] + m[1], e[1] - m[0]])
    x *= max(2 * np.hypot(*e), 1.8 * np.hypot(*m)) / np.hypot(*x)
    y, centre = np.array([-x[1], x[0]]), (left + right) / 2 + 0.1 * m
    quad = np.array([centre - x - y, centre - x + y, centre + x + y, centre + x - y]) + 0.5
    expected = Image.fromarray(portrait).transform(
        (1024, 1024), Image.Transform.QUAD, quad.ravel(), Image.Resampling.BILINEAR
    )
    assert np.abs(fit.crop(portrait, "ffhq").image - np.array(expected, int))[400:700, 300:700].mean() < 1
    padding = fit.crop(portrait[:, :330].clip(60), "ffhq").image[:, -100:]
    assert padding.min() >= 59 and np.abs(np.diff(padding.astype(int), axis=0)).max() < 6


def test_a_users_template_may_leave_points_out_and_weights_favour_sure_ones(fit, portrait):
    template = np.full((68, 2), np.nan)
    template[[36, 45]] = (20, 30), (76, 30)
    crop = fit.crop(portrait, template, (96, 112))
    assert crop.image.shape == (112, 96, 3)
    np.testing.assert_allclose(moved(fit.points[[36, 45]], crop.transform), template[[36, 45]])
    lost = np.arange(68) == 48
    unsure = replace(
        fit, points=fit.points + 40 * lost[:, None], covariances=fit.covariances * (1 + 1e4 * lost[:, None, None])
    )
    plain, weighted = (moved(fit.points[30], unsure.crop(portrait, weighted=each).transform) for each in (False, True))
    assert np.hypot(*(weighted - ARCFACE[2])) < np.hypot(*(plain - ARCFACE[2]))
    with pytest.raises(bclm.InputError, match="does not suit 68"):
        fit.crop(portrait, template[30:50], 64)


@pytest.mark.parametrize("shrink", [2.3, 5, 17])
def test_shrinking_does_not_alias(shrink):
    stripes = np.tile(np.arange(1500, dtype=np.uint8) % 2 * 255, (1500, 1))
    assert warp(stripes, Frame(shrink * turn_by(0.2) + [[0, 0, 300], [0, 0, 40]], 60, 60)).std() < 15


def test_the_padded_share_is_the_black_part(random):
    frame = Frame(turn_by(random.uniform(0, 6)) + np.c_[np.zeros((2, 2)), random.uniform(0, 90, 2)], 100, 80)
    assert padded_share(frame, (120, 90)) == pytest.approx(
        1 - warp(np.full((90, 120), 255, np.uint8), frame).mean() / 255, abs=0.01
    )
