from dataclasses import replace

import cv2
import numpy as np
import pytest

import bclm
from bclm.core.frames import Framing, roll
from bclm.faces.scheme import FACE
from bclm.training.data.damage import bend
from bclm.training.data.loading import load_dataset
from bclm.training.data.patches import Patches
from bclm.training.data.views import ANY_BOX, Views
from bclm.training.habits import learn_habits
from tests.builders import KITE, write_kites

GREY = [np.full((50, 50), 128, np.uint8)]


@pytest.fixture(scope="module")
def kites(tmp_path_factory):
    return bclm.read_annotations(write_kites(tmp_path_factory.mktemp("kites"), 12))


@pytest.fixture(scope="module")
def faces(data):
    return bclm.read_annotations(data / "300w/train")[:200]


def test_the_faces_of_one_photo_stay_on_one_side(faces):
    dataset = load_dataset(faces)
    assert dataset.scheme == FACE and abs(dataset.upright[45, 1] - dataset.upright[36, 1]) < 1e-3
    assert dataset.upright[8, 1] > dataset.upright[27, 1]
    for fold in dataset.folds():
        training, validation = ({sample.photo for sample in part.samples} for part in fold)
        assert validation and not training & validation and len(training | validation) < 150
    assert sum(len(fold.validation.samples) for fold in dataset.folds()) == 200


def test_symmetry_that_shapes_and_images_show_is_found(faces):
    some = [replace(face, points=face.points[[36, 45, 30, 48, 54, 8]]) for face in faces]
    assert load_dataset(some).scheme.mirror_pairs == ((0, 1), (3, 4))
    assert load_dataset(some, mirror=[]).scheme.mirror_pairs == ()


def test_a_symmetric_shape_on_an_asymmetric_object_is_not_mirrored_unless_named(kites):
    diamond = np.array([[-30, 0], [0, -20], [30, 0], [0, 20], [0, 5]])
    some = [replace(kite, points=kite.points.mean(axis=0) + diamond * 1.1) for kite in kites]
    assert load_dataset(some).scheme.mirror_pairs == ()
    named = [replace(kite, names=("Left tip", "top", "Right tip", "tail", "spot")) for kite in some]
    assert load_dataset(named).scheme.mirror_pairs == load_dataset(some, [("1", "3")]).scheme.mirror_pairs == ((0, 2),)


def test_other_objects_are_never_mirrored(kites):
    dataset = load_dataset(kites)
    assert dataset.scheme.mirror_pairs == () and len(dataset.with_mirror_images().samples) == 12
    assert abs(roll(dataset.upright, KITE)) < 0.05
    with pytest.raises(bclm.InputError, match="far from symmetric"):
        load_dataset(kites, [("1", "2")])


def test_a_specimen_of_the_other_hand_is_turned_over_and_remembered(kites, tmp_path):
    cv2.imwrite(str(tmp_path / "left.png"), bclm.read_image(kites[0].image)[:, ::-1])
    left = replace(kites[0], image=tmp_path / "left.png", points=kites[0].points * (-1, 1) + (159, 0))
    dataset = load_dataset([left, *kites[1:]])
    assert all(abs(region.angle) < 0.3 for region in dataset.regions)
    assert learn_habits(dataset, 0).orientations.tolist() == [[1, 0, 0, 0], [1, 0, 0, 0]]


def test_a_missing_label_is_guessed_and_marked(kites):
    gapped = replace(kites[0], points=np.where(np.arange(5)[:, None] == 4, np.nan, kites[0].points))
    whole, sample = (load_dataset([first, *kites[1:]]).samples[0] for first in (kites[0], gapped))
    assert sample.labelled.tolist() == [True] * 4 + [False] and np.abs(sample.points - whole.points).max() < 8


def test_bending_moves_pixels_and_points_together(random):
    spot, (y, x) = random.uniform(20, 60, (1, 2)), np.indices((80, 96))
    crop = (255 * np.exp(-((x - spot[0, 0]) ** 2 + (y - spot[0, 1]) ** 2) / 8)).astype(np.uint8)
    bent, moved = bend(crop, spot, random)
    np.testing.assert_allclose(np.array([(x * bent).sum(), (y * bent).sum()]) / bent.sum(), moved[0], atol=0.25)


def on_the_dark_spot(crop, point):
    x, y = point.round().astype(int)
    return crop[y, x] < np.median(crop[max(y - 12, 0) : y + 12, max(x - 12, 0) : x + 12])


def test_the_points_of_views_and_patches_stay_on_their_pixels(kites):
    dataset, random = load_dataset(kites), np.random.default_rng(0)
    views = [Views(dataset, Framing(96, 96, 1.2), ANY_BOX, GREY).of(each, random) for each in dataset.samples * 10]
    assert np.mean([on_the_dark_spot(view.crop, view.points[4]) for view in views if view.visible[4]]) > 0.9
    patches = [patch for patch in Patches(dataset, Framing(90, 60, 1), GREY).draw(300, random) if patch.landmark == 4]
    assert np.mean([on_the_dark_spot(patch.pixels, patch.point[0]) for patch in patches if patch.visible]) > 0.9
