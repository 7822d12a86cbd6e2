"""Progress bars for long work, on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
_LOG_INTERVAL = 30.0  # seconds between lines when standard error is not a terminal


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float | None, str], None]]:
    """Yield a function that reports the share of the work done, if it is known, and a remark."""
    if not sys.stderr.isatty():
        yield _logger(title)
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[remark]}", markup=False))
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None, remark="")
        yield lambda share, remark: bar.update(task, total=share and 1.0, completed=share, remark=remark)


def tracked(items: Collection[Item], title: str) -> Iterator[Item]:
    """Iterate over `items` under a progress bar."""
    with progress_bar(title) as report:
        for index, item in enumerate(items):
            yield item
            report((index + 1) / len(items), "")


@contextmanager
def ticking(title: str, seconds: float) -> Iterator[None]:
    """A progress bar for work that will take a known time."""
    start, done = time.monotonic(), threading.Event()

    def tick() -> None:
        with progress_bar(title) as report:
            while not done.wait(0.5):
                report(min((time.monotonic() - start) / max(seconds, 0.5), 1), "")

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _logger(title: str) -> Callable[[float | None, str], None]:
    last = time.monotonic()

    def report(share: float | None, remark: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_INTERVAL:
            last = time.monotonic()
            print(f"{title}:", *([f"{share:.0%}"] if share else []), remark, file=sys.stderr, flush=True)

    return report
