"""Lowering the eyelids in a labelled photo, since few training faces are caught in a blink."""

import cv2
import numpy as np

from bclm.faces.scheme import EYES

_LID_HEIGHT = 0.3  # the skin above the lashes that stretches down, in eye widths


def lower_eyelids(image: np.ndarray, points: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """A copy of a grey image and its 68 points, with `share` (below 1) of each eye's opening closed."""
    image, points = image.copy(), points.copy()
    for eye in EYES:
        _lower(image, points[eye.start : eye.stop], share)
    return image, points


def _lower(image: np.ndarray, eye: np.ndarray, share: float) -> None:
    origin, along = eye[0], eye[3] - eye[0]
    width = float(np.linalg.norm(along))
    left, top = np.maximum(eye.min(axis=0) - width, 0).astype(int)
    right, bottom = np.minimum(eye.max(axis=0) + width, image.shape[::-1]).astype(int)
    if width < 4 or right <= left or bottom <= top:
        return
    axes = np.array([along, [-along[1], along[0]]]) / width  # along the eye, and down the face
    outline = (eye - origin) @ axes.T
    grid = np.stack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)), axis=-1)
    u, v = np.moveaxis((grid - origin) @ axes.T, -1, 0)

    def lids(at: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        upper, lower = (np.interp(at, *outline[lid].T) for lid in ([0, 1, 2, 3], [0, 5, 4, 3]))
        lower = np.maximum(lower, upper + 1e-3)
        return upper, upper + share * (lower - upper), lower

    upper, lowered, lower = lids(u)
    fold = upper - _LID_HEIGHT * width
    # The lid stretches from its fold down to the lowered lashes; the eyeball is squeezed below them.
    lid = fold + (v - fold) * (upper - fold) / (lowered - fold)
    eyeball = upper + (v - lowered) / (1 - share)
    source = np.where((v < fold) | (v > lower), v, np.where(v < lowered, lid, eyeball))
    positions = (np.stack([u, source], axis=-1) @ axes + origin).astype(np.float32)
    image[top:bottom, left:right] = cv2.remap(
        image, positions[..., 0], positions[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    outline[1:3, 1] = lids(outline[1:3, 0])[1]
    eye[1:3] = outline[1:3] @ axes + origin
