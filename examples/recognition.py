"""Our crops in dlib's recognition network. It needs `pip install dlib-bin face_recognition_models`."""

from importlib.util import find_spec
from pathlib import Path

import dlib
import numpy as np
from PIL import Image

import bclm

weights = Path(find_spec("face_recognition_models").origin).parent / "models/dlib_face_recognition_resnet_model_v1.dat"
network, model = dlib.face_recognition_model_v1(str(weights)), bclm.load()


def describe(image: Image.Image) -> np.ndarray:
    chip = model.align(image)[0].crop(image, "dlib").image
    return np.array(network.compute_face_descriptor(chip))


portrait = Image.open(bclm.sample_photo())
distance = np.linalg.norm(describe(portrait) - describe(portrait.reduce(2).rotate(30)))
print(f"the 150 px chips of a portrait and its turned copy are {distance:.2f} apart; below 0.6 is one person")
