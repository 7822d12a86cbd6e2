"""Running a job's chunks on this machine's cores."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from itertools import chain, islice

from bclm.batch.items import Item
from bclm.batch.work import Outcome, Work
from bclm.core.compiled import start_without_blas
from bclm.workers import cores, process_pool

Done = tuple[list[Item], list[Outcome]]
_AHEAD = 4  # chunks that wait for each worker
_work: Work  # in a worker


def run_locally(work: Work, chunks: Iterator[list[Item]], workers: int | None) -> Iterator[Done]:
    """In order. This process works while the others start, so that a short job never waits for them."""
    first = list(islice(chunks, 3))
    chunks = chain(first, chunks)
    workers = 1 if len(first) < 3 else workers or cores()
    if workers == 1:
        yield from ((chunk, work(chunk)) for chunk in chunks)
        return
    waiting: deque[tuple[list[Item], Future[list[Outcome]] | None]] = deque()
    careful = False
    while True:
        try:
            with process_pool(workers, setup=_receive, argument=work) as pool:
                ready = pool.submit(_do, [])
                while not careful and not ready.done() and (chunk := next(chunks, None)):
                    yield chunk, work(chunk)
                for chunk in chunks:
                    waiting.append((chunk, None))
                    waiting[-1] = chunk, pool.submit(_do, chunk)
                    if len(waiting) > _AHEAD * workers:
                        yield _oldest(waiting)
                while waiting:
                    yield _oldest(waiting)
                return
        except BrokenExecutor:
            careful = True
            items = [chunk for chunk, _ in waiting]
            outcomes = _one_by_one(work, [item for chunk in items for item in chunk])
            yield from ((chunk, list(islice(outcomes, len(chunk)))) for chunk in items)
            deque(outcomes, maxlen=0)
            waiting.clear()


def _oldest(waiting: deque[tuple[list[Item], Future[list[Outcome]] | None]]) -> Done:
    chunk, future = waiting[0]
    assert future
    outcomes = future.result()  # If this raises, the chunk is still waiting.
    waiting.popleft()
    return chunk, outcomes


def _one_by_one(work: Work, items: Sequence[Item]) -> Iterator[Outcome]:
    """After a worker has died: find the image that kills it, if there is one."""
    left = deque(items)
    while left:
        with process_pool(1, setup=_receive, argument=work) as pool:
            if pool.submit(_do, []).exception():
                raise MemoryError
            try:
                while left:
                    yield pool.submit(_do, [left[0]]).result()[0]
                    left.popleft()
            except BrokenExecutor:
                item = left.popleft()
                yield work.failed(item, f"{item.name}: reading it crashed the decoder, or used up the memory")


def _receive(work: Work) -> None:
    global _work
    _work = work
    start_without_blas()


def _do(chunk: list[Item]) -> list[Outcome]:
    return _work(chunk)
