"""A model in words, for `bclm info`."""

from bclm.experts.committee import Committee
from bclm.experts.mirrored import BothWays
from bclm.experts.patches import PatchExperts
from bclm.model.model import Model

_NAMES = {
    "NoneType": "none; pass boxes",
    "ViolaJones": "Viola-Jones",
    "LearnedDetector": "learned",
    "ScreenedDetector": "learned, with a screen",
    "LearnedExperts": "learned global and local experts",
}


def describe(model: Model) -> dict[str, str]:
    facts = {
        "landmarks": f"{len(model.landmark_names)}, with {len(model.mirror_pairs)} mirror pairs",
        "detector": _name(model.detector) if model.detector or not model.finds_objects else "the usual place",
    }
    for number, stage in enumerate(model.stages, 1):
        facts[f"stage {number}"] = (
            f"{stage.framing.width} x {stage.framing.height} pixels; {len(stage.prior.basis)} shape modes; "
            f"windows {', '.join(map(str, stage.windows))}; {' and '.join(map(_name, stage.expert_sets))}"
        )
    if close := model.close_up:
        facts["close-up"] = f"patches of a {close.framing.width} x {close.framing.height} pixel frame"
    if model.habits:
        facts["objects in an image"] = "one" if model.habits.place else "any number"
    return facts | dict(model.card)


def _name(part: object) -> str:
    if isinstance(part, BothWays):
        return f"{_name(part.experts)}, also on the mirror image"
    if isinstance(part, Committee):
        return f"{len(part.members)} sets of {_name(part.members[0])}"
    if isinstance(part, PatchExperts):
        return f"patch experts on {part.feature}"
    return _NAMES.get(type(part).__name__, type(part).__name__)
