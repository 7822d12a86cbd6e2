"""Landmark error."""

import numpy as np

from bclm.core.frames import overlap
from bclm.detection.viola_jones import ViolaJones
from bclm.faces.scheme import eye_aspect_ratios
from benchmarks.data import all_test_faces, detected, faces, from_boxes, model
from benchmarks.peers import dlib_peer, mediapipe_peer
from benchmarks.report import mean_of_found, percent, table
from benchmarks.variants import paper_with_pixels_only

LEARNED = ("face", "face-precise")


def run():
    whole_photos()
    label_boxes()
    paper_on_common()
    other_boxes(faces("300w/private"))


def whole_photos():
    rows = []
    for name in ("300w/private", "bioid", "lfw"):
        some = faces(name)
        errors = {key: detected(model(key), some).errors for key in (*LEARNED, "paper")}
        errors["dlib"] = np.array([f.error_among(np.array(dlib_peer.shapes(f.image), float)) for f in some])
        by_dlib = np.isfinite(errors["dlib"])
        for tool, each in errors.items():
            rows.append([name, tool, percent(np.isfinite(each)), mean_of_found(each), mean_of_found(each[by_dlib])])
        if name == "300w/private":
            boxes = [map(mediapipe_peer.box, each) for each in mediapipe_peer.process([f.image for f in some])[1]]
            found = [any(overlap(box, f.box) >= 0.5 for box in each) for f, each in zip(some, boxes, strict=True)]
            rows.append([name, "MediaPipe", percent(found), "", ""])
    table("Detect, then align", ["set", "tool", "found", "NME", "NME on those dlib also finds"], rows)


def label_boxes():
    rows = []
    for name in LEARNED:
        cases = from_boxes(model(name), all_test_faces()).cases
        ends = np.cumsum([len(faces("300w/common")), len(faces("300w/challenging"))])
        common, challenging, private = np.split(np.array([case.error for case in cases]), ends)
        labelled = np.array([eye_aspect_ratios(case.record.points) for case in cases])
        fitted = np.array([eye_aspect_ratios(case.fit.points) for case in cases])
        shut = fitted[labelled < 0.1] < 0.15
        means = [errors.mean() for errors in (common, challenging, np.r_[common, challenging], private)]
        rows.append([name, *means, f"{shut.sum()} of {len(shut)}"])
    table("NME from the labels' boxes", ["model", "common", "challenging", "both", "private", "shut eyes seen"], rows)


def paper_on_common():
    some, full = faces("300w/common"), model("paper")
    boxes = [_best([region.box for region in ViolaJones().detect(face.image, 40)], face) for face in some]
    rows = []
    for name, aligner in (("pixels", paper_with_pixels_only()), ("pixels and gradients", full)):
        errors = _errors(aligner, some, boxes)
        rows.append([name, f"{np.isfinite(errors).sum()} of {len(some)}", mean_of_found(errors)])
    table("`paper` on the faces of `300w/common` that Viola-Jones finds", ["experts", "faces", "NME"], rows)


def other_boxes(some):
    aligner = model("face")
    ours = detected(aligner, some).errors
    sources = {
        "Viola-Jones": lambda face: [region.box for region in ViolaJones().detect(face.image, 0.6 * face.box[2])],
        "dlib": lambda face: dlib_peer.boxes(face.image),
        "tight around the labels": lambda face: [face.box],
    }
    rows = []
    for name, source in sources.items():
        theirs = _errors(aligner, some, [_best(source(face), face) for face in some])
        both = np.isfinite(ours + theirs)
        change = f"{theirs[both].mean() / ours[both].mean() - 1:+.1%}"
        rows.append([name, both.sum(), theirs[both].mean(), ours[both].mean(), change])
    table("`face` from other boxes", ["box", "faces", "NME", "from our detector", "change"], rows)


def _best(boxes, face):
    best = max(boxes, key=lambda box: overlap(box, face.box), default=None)
    return best if best and overlap(best, face.box) > 0.3 else None


def _errors(aligner, some, boxes):
    pairs = zip(some, boxes, strict=True)
    return np.array([f.target.error(aligner.align(f.image, [box])[0].points) if box else np.inf for f, box in pairs])
