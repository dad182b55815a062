"""Running cells on this machine's cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from typing import Any

from lbnmpc.studies.cell import Outcome, run_cell
from lbnmpc.studies.plan import Cell

Finished = Generator[tuple[Cell, Outcome | BaseException], None, None]
"""Each cell as it ends, with its outcome, or with the reason why its worker gave none."""


def on_cores(cells: Sequence[Cell], workers: int) -> Finished:
    """Each worker is a pool of its own, so that one that dies takes only its own cell along."""
    waiting, idle = deque(cells), [_worker() for _ in range(min(workers, len(cells)))]
    running: dict[Future[Outcome], tuple[ProcessPoolExecutor, Cell]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                pool, cell = idle.pop(), waiting.popleft()
                running[pool.submit(run_cell, cell)] = pool, cell
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                pool, cell = running.pop(future)
                idle.append(_worker() if future.exception() else pool)
                yield cell, future.exception() or future.result()
    finally:
        for pool in [*idle, *(pool for pool, _ in running.values())]:
            pool.shutdown()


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


def on_cluster(cells: Sequence[Cell], address: str) -> Finished:
    from distributed import Client, as_completed

    with Client(address, set_as_default=False) as client:
        futures = dict(zip(client.map(run_cell, cells, pure=False), cells, strict=True))
        for future in as_completed(futures, loop=client.loop):
            yield futures[future], future.exception() or future.result()
