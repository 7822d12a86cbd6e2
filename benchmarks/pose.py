"""Head pose against OpenFace, against MediaPipe's 3-D mesh, and against known turns of the photo."""

import csv

import numpy as np

import bclm
from bclm.core.frames import Framing, overlap
from bclm.faces.pose import head_pose
from bclm.faces.scheme import FACE
from benchmarks import scenes
from benchmarks.data import ROOT, Face, faces, model
from benchmarks.peers import mediapipe_peer
from benchmarks.report import table

# The file does not give its clips' sizes; with these, OpenFace's own positions project onto its landmarks.
_SIZES = {"subj01_timepoint02": (1080, 720), "subj02_timepoint02": (1080, 720), "video2": (1280, 720)}


def run():
    against_openface()
    against_mediapipe(faces("300w/challenging"))
    under_known_changes(faces("300w/private"))


def openface_clips(root=ROOT):
    """For each clip, OpenFace's poses and ours from the same landmarks, (N, 6) each."""
    rows = list(csv.DictReader((root / "formats/openface/poses.csv").read_text().splitlines()))
    for clip, size in _SIZES.items():
        own = [row for row in rows if row["clip"] == clip]
        theirs = np.array([[row[f"pose_{kind}{axis}"] for kind in "TR" for axis in "xyz"] for row in own], float)
        shapes = np.array([[(row[f"x_{n}"], row[f"y_{n}"]) for n in range(68)] for row in own], float)
        yield clip, theirs, np.array([head_pose(shape, size, bclm.Camera())[0] for shape in shapes])


def against_openface():
    rows = []
    for clip, theirs, ours in openface_clips():
        for axis, name in enumerate(("pitch", "yaw", "roll"), 3):
            gaps = np.degrees(ours[:, axis] - theirs[:, axis])
            changes = np.abs(gaps - gaps.mean())
            rows.append(
                [
                    clip,
                    name,
                    np.corrcoef(ours[:, axis], theirs[:, axis])[0, 1],
                    gaps.mean(),
                    changes.mean(),
                    changes.max(),
                ]
            )
    header = ["clip", "angle", "correlation", "offset, °", "mean difference in change, °", "greatest, °"]
    table("Against OpenFace, from its landmarks", header, rows)


def against_mediapipe(some):
    pairs = []
    for face, meshes in zip(some, mediapipe_peer.process([face.image for face in some])[1], strict=True):
        for mesh in meshes:
            if overlap(mediapipe_peer.box(mesh), face.box) > 0.5:
                across = (mesh[[263, 454, 291]] - mesh[[33, 234, 61]]).sum(axis=0)
                forward = np.cross(across, mesh[152] - mesh[10])
                pairs.append((np.arcsin(forward[0] / np.linalg.norm(forward)), _pose(face).yaw))
    theirs, ours = np.transpose(pairs)
    row = [len(pairs), np.polyfit(theirs, ours, 1)[0], np.corrcoef(theirs, ours)[0, 1]]
    table("Yaw against MediaPipe's mesh", ["faces", "slope", "correlation"], [row])


def under_known_changes(some):
    rolls, yaws = [], []
    for index, face in enumerate(some):
        degrees, plain = (-30, -15, 15, 30)[index % 4], scenes.reframed(face, Framing(300, 300, 2.5))
        mirrored = Face(plain.image[:, ::-1], FACE.mirrored(plain.points, 300))
        rolls.append(np.degrees(_pose(plain).roll - _pose(scenes.rolled(face, degrees)).roll) - degrees)
        yaws.append(np.degrees(_pose(plain).yaw + _pose(mirrored).yaw))
    named = {"roll, in a photo turned by 15° or 30°": rolls, "yaw, in a mirrored photo": yaws}
    rows = [[name, np.abs(each).mean(), float(np.median(np.abs(each)))] for name, each in named.items()]
    table("Pose on `300w/private` against what the change should give", ["what", "mean, °", "median, °"], rows)


def _pose(face):
    return model("face").align(face.image, [face.box])[0].head_pose()[0]
