"""Runs in MediaPipe's own environment: the CPU time and the meshes for each image of an .npz file."""

import json
import sys
import time

import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh

path, mode, passes = sys.argv[1:]
images, seconds = list(np.load(path).values()), []
# In video it looks for more faces in every frame until it has as many as it may, so one is its fastest setting.
with FaceMesh(static_image_mode=mode == "photos", max_num_faces=100 if mode == "photos" else 1) as mesh:
    for _ in range(int(passes)):
        start = time.process_time()  # It counts every thread that MediaPipe starts.
        results = [mesh.process(image) for image in images]
        seconds.append((time.process_time() - start) / len(images))

meshes = [
    [[(p.x * width, p.y * height, p.z * width) for p in face.landmark] for face in result.multi_face_landmarks or []]
    for result, (height, width, _) in zip(results, map(np.shape, images), strict=True)
]
print(json.dumps({"seconds": min(seconds), "meshes": meshes}))
