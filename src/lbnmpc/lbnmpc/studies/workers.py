"""Running cells on this machine's cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

Outcome = dict[str, Any]
type Finished[C] = Generator[tuple[C, Outcome | BaseException], None, None]
"""Each cell as it ends, with its outcome, or with the reason why its worker gave none."""
_TURN = threading.Lock()


def on_cores[C](run: Callable[[C], Outcome], cells: Sequence[C], workers: int) -> Finished[C]:
    """Each worker is a pool of its own, so that one that dies takes only its own cell along."""
    waiting, idle = deque(cells), [_worker() for _ in range(min(workers, len(cells)))]
    running: dict[Future[Outcome], tuple[ProcessPoolExecutor, C]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                pool, cell = idle.pop(), waiting.popleft()
                running[pool.submit(_alone, run, cell)] = pool, cell
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                pool, cell = running.pop(future)
                idle.append(_worker() if future.exception() else pool)
                yield cell, future.exception() or future.result()
    finally:
        for pool in [*idle, *(pool for pool, _ in running.values())]:
            pool.shutdown()


def _alone[C](run: Callable[[C], Outcome], cell: C) -> Outcome:
    """Cells take turns within a process, as on a Dask worker with threads: torch has one random state."""
    with _TURN, threadpool_limits(1):
        return run(cell)


def _worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive one that was killed."""
    parent: Any = multiprocessing.parent_process()

    def watch() -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def on_cluster[C](run: Callable[[C], Outcome], cells: Sequence[C], address: str) -> Finished[C]:
    from distributed import Client, as_completed

    with Client(address, set_as_default=False) as client:
        futures = dict(zip(client.map(partial(_alone, run), cells, pure=False), cells, strict=True))
        for future in as_completed(futures, loop=client.loop):
            yield futures[future], future.exception() or future.result()
