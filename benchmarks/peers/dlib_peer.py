"""dlib's HOG detector and 68-point predictor. As a script, it does the job of `bclm align PHOTO`."""

import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import dlib

# The package is found, not imported, since importing it needs the old pkg_resources.
WEIGHTS = Path(find_spec("face_recognition_models").origin).parent / "models/shape_predictor_68_face_landmarks.dat"
detector = cache(dlib.get_frontal_face_detector)


@cache
def predictor():
    return dlib.shape_predictor(str(WEIGHTS))


def rectangle(box):
    x, y, width, height = box
    return dlib.rectangle(round(x), round(y), round(x + width), round(y + height))


def boxes(image):
    return [(found.left(), found.top(), found.width(), found.height()) for found in detector()(image, 0)]


def shapes(image):
    return [[(point.x, point.y) for point in predictor()(image, found).parts()] for found in detector()(image, 0)]


if __name__ == "__main__":
    print(shapes(dlib.load_rgb_image(sys.argv[1])))
