"""Whether ellipses, standard errors, visibility and confidence mean what they say."""

from dataclasses import replace

import numpy as np
from scipy.stats import mannwhitneyu, norm

from bclm.core.scheme import FAILURE
from bclm.evaluation.evaluate import Evaluation
from bclm.images.crops import to_grey
from bclm.training.data.negatives import random_place
from benchmarks import scenes
from benchmarks.data import Face, all_test_faces, backgrounds, detected, faces, from_boxes, model
from benchmarks.report import percent, table


def run():
    for name in ("face", "face-precise"):
        measure(name, faces("300w/private"), all_test_faces(), backgrounds())
    rows = [_coverage(name, detected(model("paper"), faces(name))) for name in ("300w/common", "300w/private")]
    table("Ellipses of `paper`", _HEADER, rows)


_HEADER = ["faces", "NME", "50%", "90%", "95%", "log-likelihood"]


def measure(name, some, many, empty):
    aligner, random = model(name), np.random.default_rng(0)
    plain = detected(aligner, some)
    hidden_faces, hidden = zip(*(scenes.covered(face, random) for face in some), strict=True)
    under_cover = from_boxes(aligner, hidden_faces)
    found = [case for case in plain.cases if case.fit]
    rows = [
        _coverage("as they are, detected", plain),
        _coverage("a third covered", under_cover),
        _coverage("shrunk to 32 px", from_boxes(aligner, [scenes.shrunk(face, 32) for face in some])),
        _coverage("the other points, after 5 random pins", Evaluation([_pinned(case, random) for case in found])),
        _coverage("`300w/common`, which is like the training set", from_boxes(aligner, faces("300w/common"))),
    ]
    table(f"Ellipses of `{name}` on `300w/private`", _HEADER, rows)

    cases = from_boxes(aligner, many).cases
    confidence, good = np.array([c.fit.confidence for c in cases]), np.array([c.error <= FAILURE for c in cases])
    places = [random_place([to_grey(image)], random) for image in empty for _ in range(5)]
    walls = [aligner.align(image, [region.box])[0].confidence for image, region in places]
    visibility, hidden = np.array([case.fit.visibility for case in under_cover.cases]), np.array(hidden)
    rows = [
        ["Distances within 1.645 standard errors", percent([_distances_hold(case, random) for case in found])],
        ["Confidence: AUROC of good fits against boxes on backgrounds", _auroc(confidence[good], walls)],
        [
            f"Confidence: AUROC of good fits against the {(~good).sum()} with NME > 8",
            _auroc(confidence[good], confidence[~good]),
        ],
        ["Visibility: AUROC of clear points against covered ones", _auroc(visibility[~hidden], visibility[hidden])],
        [
            "Visibility: mean when clear; when covered",
            f"{visibility[~hidden].mean():.2f}; {visibility[hidden].mean():.2f}",
        ],
    ]
    table(f"Other uncertainties of `{name}`", ["what", "measured"], rows)


def _coverage(title, evaluation):
    figures = evaluation.summary()
    shares = [percent(figures[f"coverage_{level}"]) for level in (50, 90, 95)]
    return [title, figures["mean_nme"], *shares, figures["log_likelihood"]]


def _pinned(case, random):
    labels = case.record.points
    chosen = random.choice(len(labels), 5, replace=False)
    after = Face(None, labels).case(case.fit.condition({index: labels[index] for index in chosen}))
    free = np.delete(np.arange(len(labels)), chosen)
    error = after.error * len(labels) / len(free)
    return replace(after, error=error, inside=after.inside[:, free], log_likelihoods=after.log_likelihoods[free])


def _distances_hold(case, random):
    labels, results = case.record.points, []
    for _ in range(30):
        first, second = random.choice(len(labels), 2, replace=False)
        value, error = case.fit.distance(first, second)
        results.append(abs(value - np.linalg.norm(labels[first] - labels[second])) <= norm.ppf(0.95) * error)
    return results


def _auroc(higher, lower):
    return f"{mannwhitneyu(higher, lower).statistic / (len(higher) * len(lower)):.3f}"
