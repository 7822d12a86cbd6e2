"""An expert set of your own: the line between the lips is dark, so darkness is evidence for the inner lip."""

import cv2
import numpy as np

import bclm

INNER_LIP = range(60, 68)


class DarkLine:
    def look(self, crop: np.ndarray, points: np.ndarray) -> bclm.Responses:
        darkness = cv2.morphologyEx(crop, cv2.MORPH_BLACKHAT, np.ones((7, 1), np.uint8)) / 255
        maps = np.zeros((len(points), *crop.shape))  # A map of zeros says nothing about its landmark.
        maps[INNER_LIP] = darkness**4
        return bclm.Responses(maps, origins=np.zeros_like(points), weight=0.2)


image = bclm.read_image(bclm.sample_photo())
model = bclm.load("paper")
before, after = (each.align(image)[0] for each in (model, model.with_experts(DarkLine())))
print(f"the inner lip moved by {np.linalg.norm(after.points - before.points, axis=1)[INNER_LIP].mean():.2f} px")
