"""Running a job's chunks on Ray Data. Every node must see the inputs and the crops' folder at the same paths."""

import logging
import os
import pickle
from collections.abc import Iterator
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import cv2

from bclm.batch.items import Item, batches
from bclm.batch.local import Done
from bclm.batch.work import Work
from bclm.errors import InputError

# A data set is made of this many chunks at most, so that the driver never lists the whole job.
_WINDOW, _WINDOW_BYTES = 8192, 256_000_000
_BLOCKS_A_CPU = 8


def run_on_ray(work: Work, chunks: Iterator[list[Item]], address: str, workers: int | None) -> Iterator[Done]:
    """In order. Ray runs a task again if its worker dies."""
    if not find_spec("ray"):
        raise InputError("--ray needs Ray: pip install 'bclm[cluster]'")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":  # It then listens on loopback only.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray.data

    is_ours = not ray.is_initialized()
    if is_ours:
        local: dict[str, Any] = {"num_cpus": workers, "include_dashboard": False} if address == "local" else {}
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise InputError(f"no Ray cluster answers at {address} ({error})") from None
    try:
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order, context.enable_progress_bars = True, False
        shared, most = ray.put(work), _BLOCKS_A_CPU * max(int(ray.cluster_resources().get("CPU", 1)), 1)
        for window in batches(chunks, _WINDOW, _WINDOW_BYTES, _carried):
            rows = [{"chunk": pickle.dumps(chunk)} for chunk in window]
            blocks = max(min(len(rows), most), len(rows) // 32)
            results = ray.data.from_items(rows, override_num_blocks=blocks).map(lambda row: _do(row, shared))
            for chunk, row in zip(window, results.iter_rows(), strict=True):
                if isinstance(outcomes := pickle.loads(row["outcomes"]), Exception):
                    raise outcomes
                yield chunk, outcomes
    except ray.exceptions.RayError as error:
        raise InputError(f"Ray failed; the same command resumes ({str(error).strip().splitlines()[-1]})") from None
    finally:
        if is_ours:
            ray.shutdown()


def _carried(chunk: list[Item]) -> int:
    """The bytes of images that travel with it."""
    return sum(item.size for item in chunk if item.member and isinstance(item.member.place, bytes))


def _do(row: dict[str, bytes], shared: Any) -> dict[str, bytes]:
    try:
        return {"outcomes": pickle.dumps(_fetch(shared)(pickle.loads(row["chunk"])))}
    except (InputError, OSError) as error:  # The driver reports it as it would its own.
        return {"outcomes": pickle.dumps(error)}


@lru_cache(1)
def _fetch(shared: Any) -> Any:
    import ray

    cv2.setNumThreads(1)
    return ray.get(shared)
