"""A face's pose and openings with their standard errors, as columns of a table."""

from typing import TYPE_CHECKING

import numpy as np

from bclm.faces.openings import Openings, openings
from bclm.faces.pose import Camera, head_pose

if TYPE_CHECKING:
    from bclm.model.fit import Fit

_POSE = {"Tx": "%.1f", "Ty": "%.1f", "Tz": "%.1f", "Rx": "%.4f", "Ry": "%.4f", "Rz": "%.4f"}
_OPENINGS = {f"opening_{part}": "%.3f" for part in Openings._fields}
# Scripts for OpenFace gather the columns that contain "pose_", so the errors' names leave it out.
COLUMNS = {f"pose_{name}": style for name, style in _POSE.items()} | _OPENINGS
COLUMNS |= {f"se_{name}": style for name, style in (_POSE | _OPENINGS).items()}
PITCH, YAW, RIGHT_EYE, LEFT_EYE = 3, 4, 6, 7


def measure(fit: "Fit", camera: Camera) -> np.ndarray:
    """The values of `COLUMNS`."""
    (pose, by_pose), (opened, by_opening) = head_pose(fit.points, fit.known_image_size, camera), openings(fit.points)
    return np.concatenate([pose, opened, fit.standard_errors(np.concatenate([by_pose, by_opening]))])
