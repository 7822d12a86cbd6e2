"""python -m benchmarks [SECTION...]: run the sections on one thread, and print their tables as Markdown."""

import argparse
import os
from importlib import import_module

SECTIONS = ("accuracy", "detection", "uncertainty", "ablation", "slices", "poster", "speed", "video", "pose")
SECTIONS += ("sources", "jobs", "files", "mishaps", "objects", "review", "pictures")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION[.PART]", help=", ".join(SECTIONS))
    sections = parser.parse_args().sections or SECTIONS
    if unknown := {section.partition(".")[0] for section in sections} - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}")
    if "BCLM_DATA" not in os.environ:
        parser.error("set BCLM_DATA to the data folder")
    # The libraries read these when they are first imported, and child processes inherit them.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    for section in sections:
        module, _, part = section.partition(".")
        getattr(import_module(f"benchmarks.{module}"), part or "run")()


main()
