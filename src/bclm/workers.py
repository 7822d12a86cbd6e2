"""Worker processes, one for each core."""

import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
# glibc would otherwise hand each large array back to the system, and fault it in again for the next image.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**28), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


def cores() -> int:
    """Those that this process may use, within a container's quota."""
    import loky

    return loky.cpu_count()


@contextmanager
def process_pool(
    count: int, threads: int = 1, setup: Callable[[Any], object] = id, argument: Any = None
) -> Iterator[Executor]:
    """Each worker first calls `setup(argument)`.

    Unlike the standard pool, it does not run the user's script again, so that needs no `__main__` guard.
    """
    import cloudpickle
    import loky

    # As bytes, since starting a worker waits until it has read its arguments, and loading them imports for a while.
    packed = cloudpickle.dumps((setup, argument))
    settings = dict.fromkeys(_THREAD_SETTINGS, str(threads)) | _KEEP_MEMORY
    pool = loky.ProcessPoolExecutor(count, initializer=_follow, initargs=(os.getpid(), packed), env=settings)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _follow(parent: int, packed: bytes) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""
    import signal

    import psutil

    def watch(process: psutil.Process) -> None:
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)

    def end_with_parent() -> None:
        try:
            watch(psutil.Process(parent))
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    setup, argument = pickle.loads(packed)
    setup(argument)
