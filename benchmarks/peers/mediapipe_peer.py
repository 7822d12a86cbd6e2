"""MediaPipe's face mesh, whose pinned dependencies need an environment of their own."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

_PYTHON = os.environ.get("MEDIAPIPE_PYTHON", Path(__file__).parents[2] / ".venv-mediapipe/bin/python")


def process(images):
    """The CPU seconds for one image, and each image's boxes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "images.npz"
        np.savez(path, *(image if image.ndim == 3 else np.dstack([image] * 3) for image in images))
        command = [_PYTHON, Path(__file__).with_name("mediapipe_worker.py"), path]
        result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return result["seconds"], result["boxes"]
