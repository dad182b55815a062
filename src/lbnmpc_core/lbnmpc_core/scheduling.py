"""Keeping the control path ahead of other work, in this process and on this computer."""

import logging
import os
import threading
from contextlib import suppress


def take_priority(priority: int) -> None:
    """Give every thread so far, those of DDS too, this real-time priority, where the system allows it. 0 does nothing."""
    try:
        for thread in os.listdir("/proc/self/task") if priority else ():
            with suppress(ProcessLookupError):
                os.sched_setscheduler(int(thread), os.SCHED_FIFO, os.sched_param(priority))
    except OSError as error:
        logging.getLogger("lbnmpc").warning("No real-time priority (%s): raise rtprio in limits.conf.", error.strerror)


def step_back() -> None:
    """Return this thread to ordinary scheduling."""
    if hasattr(os, "sched_getparam") and os.sched_getparam(0).sched_priority:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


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
