"""Runs in MediaPipe's own environment: the CPU time and the faces' bounds for each image of an .npz file."""

import json
import sys
import time

import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh

images = list(np.load(sys.argv[1]).values())
with FaceMesh(static_image_mode=True, max_num_faces=100) as mesh:
    passes = []
    for _ in range(3):
        start = time.process_time()  # It counts every thread that MediaPipe starts.
        results = [mesh.process(image) for image in images]
        passes.append((time.process_time() - start) / len(images))

boxes = []
for image, result in zip(images, results, strict=True):
    meshes = [np.array([(p.x, p.y) for p in face.landmark]) for face in result.multi_face_landmarks or []]
    meshes = [points * image.shape[1::-1] for points in meshes]
    boxes.append([[*points.min(axis=0), *np.ptp(points, axis=0)] for points in meshes])
print(json.dumps({"seconds": min(passes), "boxes": boxes}))
