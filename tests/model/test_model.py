import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

import bclm
from bclm.core.frames import Region
from bclm.faces.scheme import FACE, eye_aspect_ratios


def test_all_models_agree_on_the_portrait(model, portrait, fit):
    found = model.align(portrait)[0]
    assert FACE.error(found.points, fit.points) < 6 and found.confidence > 0.5
    assert len(model.landmark_names) == 68 and (36, 45) in model.mirror_pairs


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 3, 3), (15, 15), (300, 400, 3)])
def test_no_face_is_an_empty_result(model, shape):
    assert model.align(np.full(shape, 90, np.uint8)) == []


def test_faces_come_largest_first(model, portrait):
    image = np.hstack([np.pad(portrait[::2, ::2], ((0, 300), (0, 0), (0, 0))), portrait])
    large, small = (fit for fit in model.align(image) if fit.confidence > 0.2)
    assert large.box[2] == pytest.approx(2 * small.box[2], rel=0.2) and large.box[0] > 256 > small.box[0]


def test_boxes_give_one_fit_each_whatever_the_others_are(model, portrait):
    boxes = [(10, 10, 90, 90), model.align(portrait)[0].box, (-900, 50, 100, 100)]
    fits = model.align(portrait, np.array(boxes))
    assert [fit.box for fit in fits] == boxes
    np.testing.assert_array_equal(fits[1].points, model.align(portrait, boxes[1:2])[0].points)
    assert max(fits[0].confidence, fits[2].confidence) < 0.1 and np.isfinite(fits[2].covariances).all()


@pytest.mark.parametrize(
    "boxes",
    [(1, 2, 30, 40), [(1, 2, 3)], [(0, 0, -5, 9)], [(0.1, 0.1, 0.5, 0.5)], [(np.nan, 0, 9, 9)], [(0, 0, 9, np.nan)]],
)
def test_bad_boxes_are_refused(face, portrait, boxes):
    with pytest.raises(bclm.InputError, match="x, y, width, height"):
        face.align(portrait, boxes)


def test_threads_share_a_model_and_get_the_same_fits(model, portrait):
    images = [portrait[shift:420, shift:] for shift in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(model.align, images))
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    alone = [model.align(image) for image in images]
    cv2.setNumThreads(threads)
    for first, second in zip(together, alone, strict=True):
        np.testing.assert_array_equal(first[0].points, second[0].points)


def test_models_and_fits_can_be_sent_to_other_processes(face, portrait, fit):
    model, sent = pickle.loads(pickle.dumps((face, fit)))
    np.testing.assert_array_equal(model.align(portrait)[0].joint_covariance, sent.joint_covariance)


@pytest.mark.parametrize("degrees", [-45, 45])
def test_a_rolled_head_gives_the_rolled_points(face, portrait, fit, degrees):
    matrix = cv2.getRotationMatrix2D((260, 230), degrees, 1)
    image, expected = cv2.warpAffine(portrait, matrix, (512, 600)), fit.points @ matrix[:, :2].T + matrix[:, 2]
    for found in (face.align(image)[0], face.align(image, [Region.around(expected).box])[0]):
        assert FACE.error(found.points, expected) < 2.5


def test_a_face_cut_by_the_edge_is_found_and_unsure_beyond_it(face, portrait, fit):
    (found,) = face.align(portrait[:, :315])
    beyond = fit.points[:, 0] > 325
    assert np.linalg.norm(found.points - fit.points, axis=1)[~beyond].mean() < 4
    assert found.visibility[beyond].mean() < 0.5 < found.visibility[~beyond].mean()


def test_a_covered_mouth_is_hidden_and_has_wide_ellipses(face, portrait, fit):
    image = portrait.copy()
    image[255:345, 180:350] = portrait[20:110, :170]
    found = face.align(image, [fit.box])[0]
    assert found.visibility[48:].max() < 0.5 < found.visibility[36:48].min()
    assert (found.ellipses().semi_axes[48:].prod(axis=1) > 2 * fit.ellipses().semi_axes[48:].prod(axis=1)).all()


def test_the_portraits_eyes_are_open(fit):
    assert (eye_aspect_ratios(fit.points) > 0.2).all()


def test_min_size_sets_the_smallest_face(face, portrait):
    image = np.pad(
        cv2.resize(portrait, None, fx=0.12, fy=0.12, interpolation=cv2.INTER_AREA), ((99, 99), (99, 99), (0, 0))
    )
    assert face.align(image) == [] and len(face.align(image, min_size=16)) == 1
    with pytest.raises(bclm.InputError, match="min_size"):
        face.align(image, min_size=0)


def test_a_users_expert_is_fused_with_the_others(load, portrait):
    class ChinIsLower:
        def look(self, crop, points):
            self.centres = points + np.array([0, 9])
            return self

        def evidence(self, points, window):
            return bclm.Evidence.from_precisions(self.centres, np.eye(68)[8][:, None, None] * 100 * np.eye(2))

    paper = load("paper")
    before, expert = paper.align(portrait)[0], ChinIsLower()
    frame = paper.stages[0].framing.frame(Region.from_box(before.box))
    after = paper.with_experts(expert).align(portrait, [before.box])[0]
    assert np.linalg.norm(after.points[8] - frame.to_image(expert.centres)[8]) < 3
    assert np.linalg.norm(after.points[8] - before.points[8]) > 10


def test_paths_and_pillow_images_are_images(face, fit):
    path = bclm.sample_photo()
    for image in (path, str(path), Image.open(path)):
        np.testing.assert_array_equal(face.align(image)[0].points, fit.points)


def test_looking_again_keeps_the_pins_and_does_not_depend_on_their_order(model, portrait):
    fit = model.align(portrait)[0]
    pins = {8: tuple(fit.points[8] + (0, 8)), 0: tuple(fit.points[0] - (5, 0))}
    first, second = (model.refit(portrait, fit.condition(each)) for each in (pins, dict(reversed(pins.items()))))
    np.testing.assert_allclose(first.points, second.points, atol=1e-4)
    assert first.pins == pins and tuple(first.points[8]) == pins[8] and first.points[7, 1] > fit.points[7, 1] + 1


def test_a_pins_value_is_the_variance_that_it_removes(fit):
    after = fit.condition({4: fit.points[4]})
    assert fit.pin_values()[4] == pytest.approx(np.trace(fit.joint_covariance - after.joint_covariance), rel=1e-4)
