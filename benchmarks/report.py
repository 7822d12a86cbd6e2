"""Printing results."""

import numpy as np


def table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print(f"### {title}\n", *("| " + " | ".join(map(_cell, line)) + " |" for line in lines), "", sep="\n", flush=True)


def percent(values):
    return f"{np.mean(values):.1%}"


def mean_of_found(errors):
    return float(np.mean(errors[np.isfinite(errors)]))


def _cell(value):
    return f"{value:.2f}" if isinstance(value, float) else str(value)
