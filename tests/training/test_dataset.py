from dataclasses import replace

import numpy as np
import pytest

import bclm
from bclm.core.frames import Framing
from bclm.faces.scheme import FACE
from bclm.training.damage import bend
from bclm.training.dataset import load_dataset
from bclm.training.views import ANY_BOX, Views
from tests.builders import write_kites


@pytest.fixture(scope="module")
def kites(tmp_path_factory):
    return bclm.read_annotations(write_kites(tmp_path_factory.mktemp("kites"), 12))


def test_the_faces_of_one_photo_stay_on_one_side(data):
    dataset = load_dataset(bclm.read_annotations(data / "300w/train")[:200])
    training, validation = ({sample.photo for sample in part.samples} for part in dataset.split())
    assert dataset.scheme == FACE and "afw_1051618982" in training | validation
    assert validation and not training & validation and len(training | validation) < 150


def test_other_objects_are_never_mirrored(kites):
    dataset = load_dataset(kites)
    assert dataset.scheme.mirror_pairs == () and len(dataset.with_mirror_images().samples) == 12


def test_a_bad_record_is_named(kites):
    with pytest.raises(bclm.InputError, match=r"kite0.pts: 4 landmarks, but the others have 5"):
        load_dataset([replace(kites[0], points=kites[0].points[:4]), *kites[1:]])


def test_bending_moves_pixels_and_points_together(random):
    spot, (y, x) = random.uniform(20, 60, (1, 2)), np.indices((80, 96))
    crop = (255 * np.exp(-((x - spot[0, 0]) ** 2 + (y - spot[0, 1]) ** 2) / 8)).astype(np.uint8)
    bent, moved = bend(crop, spot, random)
    np.testing.assert_allclose(np.array([(x * bent).sum(), (y * bent).sum()]) / bent.sum(), moved[0], atol=0.25)


def test_a_views_points_stay_on_their_pixels(kites):
    dataset, random = load_dataset(kites), np.random.default_rng(0)
    views, dark = Views(dataset, Framing(96, 96, 1.2), ANY_BOX, [np.full((50, 50), 128, np.uint8)]), []
    for sample in list(dataset.samples) * 10:
        crop, points, visible = views.of(sample, random)
        x, y = points[4].round().astype(int)
        if visible[4]:
            dark.append(crop[y, x] < np.median(crop[y - 12 : y + 12, x - 12 : x + 12]))
    assert np.mean(dark) > 0.9
