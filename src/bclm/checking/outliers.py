"""Landmarks that lie far from where the rest of their shape, and the other specimens, put them."""

from collections.abc import Iterator, Sequence

import numpy as np

from bclm.checking.finding import Finding, landmark
from bclm.core.blocks import diagonal_blocks, squared_distances
from bclm.core.frames import moved
from bclm.core.prior import ShapePrior
from bclm.core.shapes import learn_with_gaps, procrustes, similarity, with_free_pose
from bclm.formats.record import Record

MIN_SPECIMENS = 10
MIN_POINTS = 5
_SUSPECT = 5.5  # standard deviations; real labels have heavy tails, so this is further than it sounds
_FOLDS = 10
_MAX_TEACHERS = 400  # specimens that a prior is learned from
_MAX_PER_SPECIMEN = 3


def outliers(records: Sequence[Record]) -> list[Finding]:
    """The most surprising first. Each specimen is judged by a prior that was learned without it."""
    records = [record for record in records if record.labelled.sum() >= MIN_POINTS and np.nanstd(record.points)]
    if len(records) < MIN_SPECIMENS:
        return []
    shapes = np.array([record.points for record in records])
    judged = np.flatnonzero((~np.isnan(shapes[..., 0])).sum(axis=0) >= MIN_SPECIMENS // 2)
    if len(judged) < MIN_POINTS:
        return []
    # Mistakes widen the prior and so hide each other; one that is made twice even becomes a mode.
    # So the first round learns only from plain specimens, and the second from all but the first's suspects.
    first = _judge(records, judged, _plain(shapes[:, judged]))
    suspects = {id(finding.record) for finding in first[: len(records) // 4]}
    return _judge(records, judged, np.array([id(record) not in suspects for record in records]))


def _plain(shapes: np.ndarray) -> np.ndarray:
    """The three quarters of the shapes whose farthest point is nearest to its median place."""
    aligned = procrustes(shapes)
    distances = np.linalg.norm(aligned - np.nanmedian(aligned, axis=0), axis=-1)
    farthest = np.nan_to_num(distances / (np.nanmedian(distances, axis=0) + 1e-9)).max(axis=1)
    return farthest <= np.quantile(farthest, 0.75)


def _judge(records: Sequence[Record], judged: np.ndarray, trusted: np.ndarray) -> list[Finding]:
    shapes, folds = np.array([r.points[judged] for r in records]), np.arange(len(records)) % _FOLDS
    findings: list[Finding] = []
    teachers = np.flatnonzero(trusted & ((~np.isnan(shapes[..., 0])).sum(axis=1) >= 2))
    teachers = teachers[np.random.default_rng(0).permutation(len(teachers))[:_MAX_TEACHERS]]
    aligned = procrustes(shapes[teachers])
    for fold in range(_FOLDS):
        others = aligned[folds[teachers] != fold]
        # A landmark that none of the others has cannot be judged.
        known = (~np.isnan(others[..., 0])).any(axis=0)
        prior = with_free_pose(learn_with_gaps(others[:, known]))
        covariance = prior.covariance + 1e-7 * np.eye(2 * known.sum())
        full = np.linalg.inv(covariance)
        for index in np.flatnonzero(folds == fold).tolist():
            findings += _suspects(records[index], judged[known], prior, covariance, full)
    return sorted(findings, key=lambda finding: -finding.surprise)


def _suspects(
    record: Record, indices: np.ndarray, prior: ShapePrior, covariance: np.ndarray, full: np.ndarray
) -> Iterator[Finding]:
    """Explain the worst landmark by a swap or a slip, take that out, and look again."""
    points = record.points[indices]
    for _ in range(_MAX_PER_SPECIMEN):
        present = np.flatnonzero(~np.isnan(points[:, 0]))
        if len(present) < MIN_POINTS:
            return
        rows = (2 * present[:, None] + np.arange(2)).ravel()
        precision = full if len(rows) == len(full) else np.linalg.inv(covariance[np.ix_(rows, rows)])
        mean, shape = prior.mean[present], points[present]
        misfit, squared = _misfits(shape, mean, precision)
        # A specimen that is unusual all over is judged against its own level.
        worst = int(squared.argmax())
        level = max(1.0, min(np.quantile(squared, 0.3) / 0.713, (misfit - squared[worst]) / (len(rows) - 6)))
        if squared[worst] < _SUSPECT**2:
            return
        if _misfits(shape * (-1, 1), mean, precision)[0] < misfit / 4:
            yield Finding(record, "is the mirror image of the others", surprise=float(np.sqrt(squared[worst])))
            return
        swap, after = _best_swap(shape, mean, precision, squared)
        is_swap = misfit - after > 0.9 * squared[worst]
        surprise = float(np.sqrt(misfit - after if is_swap else squared[worst] / level))
        if surprise < _SUSPECT:
            return
        if is_swap:
            points[present[swap]] = points[present[swap[::-1]]]
            first, second = sorted(indices[present[swap]].tolist())
            message = f"{landmark(record, first)} and {landmark(record, second)} look swapped"
            yield Finding(record, message, landmarks=(first, second), surprise=surprise)
        else:
            points[present[worst]], index = np.nan, int(indices[present[worst]])
            message = f"{landmark(record, index)} lies {surprise:.0f} standard deviations from where the others put it"
            yield Finding(record, message, landmarks=(index,), surprise=surprise)


def _misfits(shape: np.ndarray, mean: np.ndarray, precision: np.ndarray) -> tuple[float, np.ndarray]:
    """The shape's squared Mahalanobis distance, and each point's from its prediction by all the others."""
    # Scaling the mean to the shape, and not the reverse, keeps a bad fit from shrinking its own errors.
    matrix = similarity(mean, shape)
    errors = ((shape - moved(mean, matrix)) @ np.linalg.pinv(matrix[:, :2]).T).ravel()
    pull = precision @ errors
    return float(errors @ pull), squared_distances(pull.reshape(-1, 2), diagonal_blocks(precision))


def _best_swap(
    shape: np.ndarray, mean: np.ndarray, precision: np.ndarray, squared: np.ndarray
) -> tuple[list[int], float]:
    """Of the swaps between the worst few points and any that is bad or near, the one that leaves the least misfit."""
    worst = np.argsort(-squared)[:4].tolist()
    nearest = {i: np.argsort(np.linalg.norm(shape - shape[i], axis=1))[:5].tolist() for i in worst}
    results = []
    for pair in {(min(i, j), max(i, j)) for i in worst for j in (*worst, *nearest[i]) if i != j}:
        swapped = shape.copy()
        swapped[list(pair)] = shape[list(pair[::-1])]
        results.append((_misfits(swapped, mean, precision)[0], pair))
    after, best = min(results)
    return list(best), after
