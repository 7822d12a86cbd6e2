"""What a user of dlib or MediaPipe would write: TOOL FOLDER OUTPUT WORKERS."""

import sys
from functools import cache
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np


@cache
def mesh():
    from mediapipe.python.solutions.face_mesh import FaceMesh

    return FaceMesh(static_image_mode=True, max_num_faces=100)


def with_mediapipe(path):
    faces = mesh().process(cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)).multi_face_landmarks or []
    return [np.array([(point.x, point.y) for point in face.landmark], np.float32) for face in faces]


def with_dlib(path):
    import dlib_peer

    return dlib_peer.shapes(cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB))


if __name__ == "__main__":
    tool, folder, output, workers = sys.argv[1:]
    with Pool(int(workers)) as pool:
        results = pool.map(globals()[f"with_{tool}"], sorted(Path(folder).rglob("*.jpg")), 16)
    np.save(output, np.array([face for faces in results for face in faces], np.float32))
