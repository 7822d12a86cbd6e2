import re
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

import bclm
from bclm.training.budget import Task, budget_until, now
from bclm.training.networks.detector import DetectorNetwork
from bclm.training.networks.export import export_network
from bclm.training.networks.loop import Run, optimise
from bclm.training.networks.optimiser import Optimiser
from bclm.training.networks.quantise import quantised
from tests.builders import kite, write_kites

ZOOM = 4  # large enough for a close-up


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A model of large kites with a tenth of their labels missing, and its folder."""
    folder, random = write_kites(tmp_path_factory.mktemp("kites"), 40, ZOOM), np.random.default_rng(0)
    records = [
        replace(record, points=np.where(random.random((5, 1)) < 0.1, np.nan, record.points), names=tuple("ab<de"))
        for record in bclm.read_annotations(folder)
    ]
    with pytest.MonkeyPatch.context() as patch:
        # Each step takes a second by this clock, so the result does not depend on the machine's speed.
        patch.setattr("bclm.training.budget.time", SimpleNamespace(monotonic=count().__next__))
        patch.setattr("bclm.training.budget.cores", lambda: 1)
        settings = {"report": folder / "report.html", "checkpoints": folder / "work", "scale": 0.5, "unit": "mm"}
        return bclm.train(records, minutes=26, **settings), folder


def measure(model, zoom=1, spread=20):
    """The mean error in pixels of an unzoomed kite and the 90% coverage, on new kites."""
    random, errors, inside = np.random.default_rng(1), [], []
    for image, points in (kite(random, zoom, spread) for _ in range(30)):
        (fit,) = model.align(image)
        errors.append(np.linalg.norm(fit.points - points, axis=1) / zoom)
        inside.append(fit.ellipses(0.9).contain(points))
    return np.mean(errors), np.mean(inside)


def test_the_learned_recipe_learns_to_find_and_fit_an_object(trained, tmp_path):
    model, folder = trained
    bclm.save(model, tmp_path / "kite.bclm")
    error, coverage = measure(bclm.load(tmp_path / "kite.bclm"), ZOOM)
    assert model.close_up and error < 0.5 and coverage > 0.8
    assert not list((folder / "work").iterdir())


def test_an_unusual_pose_is_fitted_or_doubted_and_an_absent_object_is_doubted(trained):
    image, points = kite(np.random.default_rng(2), ZOOM)
    for signs in ((-1, 1), (1, -1), (-1, -1)):
        expected = np.where(np.array(signs) < 0, len(image) - 1 - points, points)
        for fit in trained[0].align(image[:: signs[1], :: signs[0]]):
            assert fit.confidence < 0.5 or np.abs(fit.points - expected).max() < 3 * ZOOM
    assert all(fit.confidence < 0.5 for fit in trained[0].align(cv2.resize(image[:150, :150], (640, 640))))


def test_an_object_that_is_no_face_is_tracked(trained):
    (image, points), tracker = kite(np.random.default_rng(4), ZOOM), bclm.Tracker(trained[0])
    fits = [tracker.update(np.roll(image, 9 * frame, axis=1), frame / 30) for frame in range(8)]
    assert [[fit.track_id for fit in each] for each in fits] == [[0]] * 8
    assert np.abs(fits[-1][0].points - points - (63, 0)).mean() < ZOOM


def test_the_report_is_in_the_users_units_and_shows_names_as_text(trained):
    page = (trained[1] / "report.html").read_text()
    assert re.search(r"mean error[^<]*</td><td>[\d.]+ mm", page) and "<td>&lt;</td>" in page
    assert "Procrustes variance" in page and page.count("data:image/jpeg") == 2


def test_a_partly_labelled_specimen_is_completed(trained):
    points = kite(np.random.default_rng(3))[1] @ [[0, 3], [-3, 0]]
    fit = trained[0].complete(np.where(np.arange(5)[:, None] == 1, np.nan, points))
    np.testing.assert_array_equal(np.delete(fit.points, 1, 0), np.delete(points, 1, 0))
    assert fit.ellipses(0.99).contain(points)[1] and fit.ellipses(0.99).semi_axes[1, 0] < 45


def test_the_paper_recipe_learns_an_object(tmp_path):
    error, coverage = measure(bclm.train(write_kites(tmp_path, 40, spread=6), "paper"), spread=6)
    assert error < 1.2 and coverage > 0.75


def test_the_paper_recipe_learns_faces_in_the_detectors_box(data, portrait, fit):
    model = bclm.train(bclm.read_annotations(data / "300w/train")[-70:], "paper")
    assert model.scheme.error(model.align(portrait)[0].points, fit.points) < 8


def test_a_face_model_is_refined_by_a_second_stage(data, face, portrait):
    model = bclm.train(bclm.read_annotations(data / "300w/train")[-650:], minutes=0.01, refine=face)
    assert model.stages[0] is face.stages[0] and len(model.stages) == 2
    assert np.isfinite(model.align(portrait, [(150, 130, 200, 200)])[0].covariances).all()


def test_plenty_of_faces_give_a_detector_with_a_screen(data, portrait, tmp_path, monkeypatch):
    monkeypatch.setattr("bclm.training.data.dataset._PLENTY", 60)
    bclm.save(bclm.train(bclm.read_annotations(data / "300w/train")[-70:], minutes=0.01), tmp_path / "face.bclm")
    detector = bclm.load(tmp_path / "face.bclm").detector
    assert replace(detector, threshold=-99, proposer=replace(detector.proposer, threshold=-99)).detect(portrait, 200)


def test_8_bits_change_a_networks_outputs_little(portrait):
    torch.manual_seed(0)
    exact = export_network(DetectorNetwork(32).eval(), 64, 64, any_size=True)
    tiles = [np.ascontiguousarray(portrait[None, top : top + 256, 128:384, 1]) for top in (0, 300, 150)]
    rounded = quantised(exact, ("fine", "coarse"), tiles[:2])
    for before, after in zip(exact(tiles[2]), rounded(tiles[2]), strict=True):
        assert 0 < np.abs(after - before).mean() < 0.1 * before.std(axis=(2, 3)).mean()
    assert len(rounded.graph) < 0.5 * len(exact.graph)


def test_tasks_share_their_cores_time_and_come_back_in_order():
    with budget_until(now() + 1000, 2) as budget:
        results = budget.spend("test", 1000, [Task(lambda seconds, n=n: (n, seconds), 1 + n) for n in range(5)])
    assert [n for n, _ in results] == list(range(5)) and results[0][1] < 200 and 900 < results[4][1] <= 1000


def test_an_interrupted_run_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr("bclm.training.networks.loop._SAVE_INTERVAL", 0)
    seen = []

    def attempt(seconds, stop):
        network = torch.nn.Linear(3, 1)

        def loss(*_):
            seen.append(network.weight.detach().clone())
            if len(seen) == stop:
                raise KeyboardInterrupt
            return network(torch.ones(3)).square().sum()

        return optimise(network, Optimiser(network, [], 0.1, 0), loss, Run(seconds, tmp_path / "state.pt"))

    with pytest.raises(KeyboardInterrupt):
        attempt(600, stop=5)
    assert attempt(1e-9, stop=None) == 5
    assert torch.equal(seen[4], seen[5]) and not torch.equal(seen[0], seen[5])


def test_labels_that_cannot_teach_are_refused(tmp_path):
    kites = bclm.read_annotations(write_kites(tmp_path, 10))
    for records, message in [
        (kites[:4], "at least 5 labelled photos, but there are 4"),
        ([replace(kites[0], points=kites[0].points[:4]), *kites[1:]], r"kite0.pts: 4 landmarks, but the others have 5"),
        ([replace(each, accepted=False) for each in kites], "only predictions"),
    ]:
        with pytest.raises(bclm.InputError, match=message):
            bclm.train(records, "paper")
