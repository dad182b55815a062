"""Who keeps a robot's loop going: the caller for a simulator, and threads of its own for hardware."""

import atexit
import gc
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from gp_learner.logger.logger import FLUSH
from lbnmpc_core.arrays import Array
from lbnmpc_core.loop import ClosedLoop, Policy
from lbnmpc_core.scheduling import SWITCH_INTERVAL, take_priority

POLL = 0.001
"""Seconds between two reads of hardware."""


class OnItsOwnClock:
    """A simulator, whose time passes only in `wait`. `on_fault` gets each exception of a tick before the caller does,
    and `flush` is the work that can be left for later."""

    def __init__(
        self,
        policy: Policy,
        then: Callable[[], None],
        rig: Any,
        period: float,
        on_fault: Callable[[Exception], None],
        flush: Callable[[], None],
    ) -> None:
        self._loop, self._on_fault, self._flush = ClosedLoop(policy, rig, period, then=then), on_fault, flush
        self._waiting, self._owed = threading.Lock(), 0.0

    def clock(self) -> float:
        return self._loop.time

    def start(self, priority: int, close: Callable[[], None]) -> None:
        pass

    def wait(self, seconds: float, until: Callable[[], object]) -> None:
        """It returns at once if another call is passing the time, as when the rig itself calls `stop`. What
        whole periods leave over goes to the next call."""
        if not self._waiting.acquire(blocking=False):
            return
        try:
            end, self._owed = self.clock() + seconds + self._owed, 0.0
            while (left := end - self.clock()) > 0.5001 * self._loop.period and not until():
                self._loop.run(min(left, max(FLUSH, self._loop.period)), until)
                self._flush()
            self._owed = left if left <= 0.5001 * self._loop.period else 0.0
        except Exception as error:
            self._on_fault(error)
            raise
        finally:
            self._waiting.release()

    def end(self) -> None:
        pass


class OnTheWallClock:
    """Hardware does not wait. So one thread ticks from `start` to `end`, whatever the caller does meanwhile, and a
    second flushes, so that a slow disk holds up no tick. An exception in either is raised by the next `wait`."""

    clock = staticmethod(time.monotonic)

    def __init__(
        self,
        policy: Policy,
        then: Callable[[], None],
        rig: Any,
        period: float,
        on_fault: Callable[[Exception], None],
        flush: Callable[[], None],
    ) -> None:
        self._rig, self._on_fault, self._flush = rig, on_fault, flush
        self._loop = ClosedLoop(policy, self, period / max(round(period / POLL), 1), then=then)
        self._ending, self._fault = threading.Event(), list[Exception]()

    def start(self, priority: int, close: Callable[[], None]) -> None:
        """`close` is called if the program ends without it, so that the last command is not left standing."""
        self._close, self._switch_interval, self._due = close, sys.getswitchinterval(), self.clock()
        sys.setswitchinterval(SWITCH_INTERVAL)
        gc.freeze()  # a full collection of all that was imported would take several ticks
        atexit.register(close)
        self._signals = [number for number in _ENDINGS if signal.getsignal(number) == signal.SIG_DFL]
        self._handle(_exit)
        self._threads = [
            threading.Thread(target=self._tick, args=[priority], name="lbnmpc control", daemon=True),
            threading.Thread(target=self._write_out, name="lbnmpc logger", daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def wait(self, seconds: float, until: Callable[[], object]) -> None:
        end, inside = self.clock() + seconds, threading.current_thread() in self._threads
        while not (inside or self._fault or until()) and (left := end - self.clock()) > 0:
            time.sleep(min(left, 10 * POLL))
        if self._fault and not inside:
            raise self._fault.pop()

    def end(self) -> None:
        self._ending.set()
        for thread in self._threads:
            thread.join(1.0)
        self._handle(signal.SIG_DFL)
        atexit.unregister(self._close)
        gc.unfreeze()
        sys.setswitchinterval(self._switch_interval)

    def read(self) -> Any:
        return self._rig.read()

    def write(self, command: Array) -> None:
        self._rig.write(command)

    def advance(self, seconds: float) -> None:
        self._due = max(self._due + seconds, self.clock())
        time.sleep(max(self._due - self.clock(), 0))

    def _tick(self, priority: int) -> None:
        take_priority(priority, only_this_thread=True)
        while not self._ending.is_set():
            try:
                self._loop.step()
            except Exception as error:
                self._on_fault(error)
                self._fault[:] = self._fault or [error]
                time.sleep(10 * POLL)

    def _write_out(self) -> None:
        while not self._ending.wait(FLUSH):
            try:
                self._flush()
            except Exception as error:
                self._fault[:] = self._fault or [error]

    def _handle(self, handler: Any) -> None:
        for number in self._signals if threading.current_thread() is threading.main_thread() else ():
            signal.signal(number, handler)


_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def _exit(number: int, _: object) -> None:
    """By default these signals end Python with no `finally` and no `atexit`."""
    sys.exit(128 + number)
