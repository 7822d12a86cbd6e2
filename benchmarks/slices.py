"""Error by pose, face size, blur and brightness, for the model cards."""

from itertools import pairwise

import cv2
import numpy as np

from bclm.core.frames import Framing
from benchmarks import scenes
from benchmarks.data import all_test_faces, detected, from_boxes, model
from benchmarks.report import mean_of_found, percent, table


def run():
    some = all_test_faces()
    crops = [scenes.reframed(face, Framing(64, 64, 1)).image for face in some]
    measures = {
        "turn": ([_turn(face.points) for face in some], (0, 0.15, 0.35, 0.6, np.inf)),
        "size in px": ([max(face.box[2:]) for face in some], (0, 100, 140, 200, np.inf)),
        "sharpness": (
            [cv2.Laplacian(crop, cv2.CV_32F).std() / crop.std() for crop in crops],
            (0, 0.35, 0.5, 0.7, np.inf),
        ),
        "brightness": ([crop.mean() for crop in crops], (0, 70, 110, 150, np.inf)),
    }
    errors = [from_boxes(model(name), some).errors for name in ("face", "face-precise")]
    paper = detected(model("paper"), some).errors
    rows = []
    for name, (values, edges) in measures.items():
        for low, high in pairwise(edges):
            chosen = (low <= np.array(values)) & (np.array(values) < high)
            span = f"{low} to {high}" if high < np.inf else f"{low} and up"
            by_paper = f"{mean_of_found(paper[chosen]):.2f} ({percent(np.isfinite(paper[chosen]))})"
            rows.append([name, span, chosen.sum(), *(each[chosen].mean() for each in errors), by_paper])
    table("NME by kind of face", ["by", "range", "faces", "`face`", "`face-precise`", "`paper` (found)"], rows)


def _turn(points):
    """How far the nose's ridge lies from the middle of the face: 0 is frontal, and 1 is at the cheek's outline."""
    across = points[15] - points[1]
    return abs(2 * (points[29] - points[1]) @ across / (across @ across) - 1)
