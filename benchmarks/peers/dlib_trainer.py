"""dlib's trainer of shape predictors, run as ml-morph runs it: each whole image is the object's box."""

import tempfile
from dataclasses import replace
from pathlib import Path

import dlib
import numpy as np

import bclm

# ml-morph's defaults, but for shallower trees and ten times the oversampling, which halve its error on the wings.
_OPTIONS = {
    "tree_depth": 2,
    "cascade_depth": 15,
    "nu": 0.1,
    "oversampling_amount": 100,
    "num_test_splits": 20,
    "feature_pool_size": 500,
    "num_trees_per_cascade_level": 500,
    "num_threads": 2,
}


def predictions(training, test):
    options = dlib.shape_predictor_training_options()
    for name, value in _OPTIONS.items():
        setattr(options, name, value)
    with tempfile.TemporaryDirectory() as folder:
        labels, weights = Path(folder) / "labels.xml", str(Path(folder) / "weights.dat")
        bclm.write_annotations(labels, [replace(record, box=(0, 0, *record.known_size())) for record in training])
        dlib.train_shape_predictor(str(labels), weights, options)
        predictor = dlib.shape_predictor(weights)
    shapes = [
        predictor(bclm.read_image(r.image), dlib.rectangle(0, 0, r.known_size()[0] - 1, r.known_size()[1] - 1))
        for r in test
    ]
    return np.array([[(point.x, point.y) for point in shape.parts()] for shape in shapes], float)
