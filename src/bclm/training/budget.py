"""Keeping to a time limit, on all cores."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from bclm.progress import ticking
from bclm.workers import cores, process_pool

Item = TypeVar("Item")
_SHORTEST = 0.5  # seconds that a task gets when the time is already up


class Task(NamedTuple):
    """`work` is told its seconds. Tasks that share a core split its time by `weight`."""

    work: Callable[[float], Any]
    weight: float = 1.0


@dataclass(frozen=True)
class Budget:
    """Small networks gain little from threads, so each core trains its own."""

    deadline: float
    lanes: int = 1
    pool: Executor | None = None

    @property
    def left(self) -> float:
        """In seconds."""
        return self.deadline - now()

    def spend(self, title: str, seconds: float, tasks: Sequence[Task]) -> list[Any]:
        """The tasks' results, in order."""
        lanes, end = min(self.lanes, len(tasks)), now() + seconds
        with ticking(title, seconds):
            if self.pool is None:
                return _run_lane(tasks, end)
            futures = [self.pool.submit(_run_lane, tasks[lane::lanes], end) for lane in range(lanes)]
            results = [future.result() for future in futures]
        return [results[index % lanes][index // lanes] for index in range(len(tasks))]


@contextmanager
def budget_until(deadline: float, most_tasks: int) -> Iterator[Budget]:
    lanes = min(cores(), most_tasks)
    if lanes == 1:
        yield Budget(deadline)
        return
    with process_pool(lanes, threads=min(cores() // lanes, 4)) as pool:
        yield Budget(deadline, lanes, pool)


def default_minutes(objects: int, least: float) -> float:
    """For a whole training: one for every 15 objects, up to 20."""
    return min(max(objects / 15, least), 20)


def now() -> float:
    return time.monotonic()


def within(seconds: float, items: Iterable[Item], at_least: int) -> Iterator[Item]:
    """The items, until the time is up."""
    end = now() + seconds
    for index, item in enumerate(items):
        if index >= at_least and now() > end:
            return
        yield item


def _run_lane(tasks: Sequence[Task], end: float) -> list[Any]:
    return [
        task.work(max((end - now()) * task.weight / sum(each.weight for each in tasks[index:]), _SHORTEST))
        for index, task in enumerate(tasks)
    ]
