"""MediaPipe's face mesh, whose pinned dependencies need an environment of their own."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

PYTHON = os.environ.get("MEDIAPIPE_PYTHON", Path(__file__).parents[2] / ".venv-mediapipe/bin/python")


def process(images, mode="photos", passes=1):
    """The CPU seconds for one image, and each image's meshes (N, 468, 3). `mode` is photos or video."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "images.npz"
        np.savez(path, *(image if image.ndim == 3 else np.dstack([image] * 3) for image in images))
        command = [PYTHON, Path(__file__).with_name("mediapipe_worker.py"), path, mode, str(passes)]
        result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return result["seconds"], [np.reshape(meshes, (-1, 468, 3)) for meshes in result["meshes"]]


def box(mesh):
    return (*mesh.min(axis=0)[:2], *np.ptp(mesh, axis=0)[:2])
