"""Keeping the control path ahead of other work, in this process and on this computer."""

import logging
import os
import threading
from contextlib import suppress

SWITCH_INTERVAL = 5e-5
"""Seconds that a tick waits at most for another thread's Python."""


def take_priority(priority: int, *, only_this_thread: bool = False) -> None:
    """Give every thread so far, those of DDS too, this real-time priority, if that is allowed. 0 does nothing."""
    if not (priority and hasattr(os, "sched_setscheduler")):
        return
    try:
        for thread in ["0"] if only_this_thread else os.listdir("/proc/self/task"):
            with suppress(ProcessLookupError):
                os.sched_setscheduler(int(thread), os.SCHED_FIFO, os.sched_param(priority))
    except OSError as error:
        logging.getLogger("lbnmpc").warning("No real-time priority (%s): raise rtprio in limits.conf.", error.strerror)


def step_back() -> None:
    """Put this thread below the control path, but not so far that it could be held up while it has the GIL."""
    if hasattr(os, "sched_getparam") and os.sched_getparam(0).sched_priority > 1:
        os.sched_setparam(0, os.sched_param(1))


class Lull:
    """Lets a second thread start its work just after a tick, when the next is furthest away."""

    def __init__(self) -> None:
        self._wanted: threading.Event | None = None

    def begin(self) -> None:
        if self._wanted:
            self._wanted.set()

    def wait(self) -> None:
        self._wanted = wanted = threading.Event()
        wanted.wait(0.05)
        self._wanted = None
