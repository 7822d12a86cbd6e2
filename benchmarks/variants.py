"""The shipped models, with parts left out."""

from dataclasses import replace

from benchmarks.data import model


def with_stage(aligner, **changes):
    return replace(aligner, stages=(replace(aligner.stages[0], **changes),))


def paper_with_pixels_only():
    return with_stage(model("paper"), expert_sets=model("paper").stages[0].expert_sets[:1])
