"""What the Bayesian step buys: the trained `face`, with parts of its evidence or its prior withheld."""

import numpy as np

from bclm.core.energies import Evidence
from bclm.core.frames import Region
from bclm.core.posterior import solve
from bclm.images.crops import cut
from benchmarks.data import faces, model
from benchmarks.report import table

SETS = ("300w/common", "300w/challenging", "300w/private")


def run():
    columns = [[_errors(face) for face in faces(name)] for name in SETS]
    rows = [[name, *(np.mean([each[name] for each in column]) for column in columns)] for name in columns[0][0]]
    table("NME of `face` by what it is given", ["evidence", *SETS], rows)


def _errors(face):
    aligner = model("face")
    stage, frame = aligner.stages[0], aligner.believe(face.image, Region.from_box(face.box)).frame
    (experts,), crop = stage.expert_sets, cut(face.image, frame)
    features, centres, _ = experts.globally(crop)
    nothing = Evidence.none(len(centres))
    wide = experts.wide.added_to(nothing, features, centres)
    local = experts.narrow.added_to(wide, features, solve(stage.prior, wide).mean)
    *_, fused = stage.steps(crop)
    shapes = {
        "global experts only": centres,
        "local experts and the prior, in windows that the global ones place": solve(stage.prior, local).mean,
        "both, with no prior": np.linalg.solve(fused.evidence.precision, fused.evidence.information[..., None])[..., 0],
        "both and the prior": fused.mean,
    }
    return {name: face.target.error(frame.to_image(points)) for name, points in shapes.items()}
