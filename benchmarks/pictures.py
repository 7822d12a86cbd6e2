"""The pictures in the docs, from a public-domain portrait."""

import cv2
import numpy as np

import bclm
from bclm.drawing.overlay import save_picture
from benchmarks.data import PICTURES, model
from benchmarks.review import screenshot


def run():
    portrait = bclm.read_image(bclm.sample_photo())
    flag, uniform = portrait[20:130, :150], portrait[480:590, 20:170]
    over_mouth, over_eye = portrait.copy(), portrait.copy()
    over_mouth[252:305, 212:318] = cv2.resize(flag, (106, 53))
    over_eye[150:262, 272:385] = cv2.resize(uniform, (113, 112))
    panels = [bclm.draw(image, model("face").align(image), zoom=2) for image in (portrait, over_mouth, over_eye)]
    save_picture(np.hstack([panel[200:760, 270:800] for panel in panels]), PICTURES / "ellipses.jpg")
    save_picture(bclm.explain(model("paper"), portrait), PICTURES / "explain.jpg")
    screenshot()
