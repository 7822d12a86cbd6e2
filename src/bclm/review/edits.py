"""What the page may ask to change. An edit names only its own change, so two tabs do not undo each other's."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from bclm.core.frames import Box
from bclm.errors import InputError
from bclm.model.model import MAX_COORDINATE
from bclm.review.shapes import Shape
from bclm.review.store import State
from bclm.training.data.loading import MAX_LANDMARKS

_MAX_OBJECTS = 1000


class Outdated(InputError):
    """The page shows something that has since changed."""


def edited(
    state: State,
    edit: Mapping[str, Any],
    count: int | None,
    refit: Callable[[Shape], Shape],
    fit: Callable[[Box], Shape],
) -> State:
    """`count` is the number of landmarks, which is open until the first object is accepted."""
    shapes, kind = list(state.shapes), edit["kind"]
    if kind == "accept":
        if edit["seen"] != [shape.as_json() for shape in shapes]:
            raise Outdated("This image has changed since it was shown. Look again before you accept it.")
        # A listed specimen stays, with its id and scale, even if it has no points.
        return State(tuple(each.settled() for each in shapes if any(each.points) or each.source is not None), True)
    if kind == "add":
        if len(shapes) >= _MAX_OBJECTS:
            raise InputError(f"An image holds at most {_MAX_OBJECTS} objects.")
        x, y, width, height = _numbers(edit["box"])
        return State((*shapes, fit((x, y, width, height))), state.accepted)
    place = next((index for index, shape in enumerate(shapes) if shape.id == edit["shape"]), None)
    if place is None:
        raise Outdated("That object was replaced or deleted elsewhere.")
    if kind == "delete":
        del shapes[place]
        return State(tuple(shapes), state.accepted)
    shape, landmark = shapes[place], edit["landmark"]
    if not (isinstance(landmark, int) and 0 <= landmark < min(len(shape.points) + (count is None), MAX_LANDMARKS)):
        raise InputError(f"There is no landmark {landmark}.")
    if kind == "pin":
        x, y = _numbers(edit["point"])
        shape = shape.marked(landmark, pinned=True, point=[round(x, 3), round(y, 3)])
    elif kind in ("unpin", "missing"):
        shape = shape.marked(landmark, pinned=False, missing=kind == "missing")
    else:
        raise InputError(f"There is no edit {kind!r}.")
    is_settled = len({*shape.pinned, *shape.missing}) == len(shape.points)
    shapes[place] = shape.settled() if is_settled else refit(shape)
    return State(tuple(shapes), state.accepted)


def _numbers(values: Any) -> list[float]:
    numbers = [float(value) for value in values]
    if not all(math.isfinite(number) and abs(number) < MAX_COORDINATE for number in numbers):
        raise InputError("Coordinates must be pixels.")
    return numbers
