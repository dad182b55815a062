"""The logger as a plain object: each state is paired with the input applied and the next state, and recorded."""

import logging
from collections.abc import Callable
from pathlib import Path

from gp_learner.recordings.bag_writer import BagWriter
from gp_learner.settings import LoggerSettings
from lbnmpc_core.messages import Tick, Transition
from lbnmpc_core.settings import PlantSettings

FLUSH = 0.25
"""Seconds of data that a killed logger may lose."""


def pair(last: Tick, state: Tick) -> Transition | None:
    """There is no transition across a reset or a gap, or to a repeated state."""
    follows = (state.episode, state.step) == (last.episode, last.step + 1) and state.time > last.time
    if not (follows and len(state.applied)):
        return None
    # An estimate would teach the learner its own model.
    x, x_next = (tick.measured if len(tick.measured) else tick.x for tick in (last, state))
    u = [*state.applied, *last.signals] if len(last.signals) else state.applied
    return Transition(last.episode, last.step, state.time - last.time, x, u, x_next)


class Logger:
    """`error` says why the bag is no longer written. Transitions still come out then."""

    def __init__(self, settings: LoggerSettings, topic: str = "/transition") -> None:
        self._bag = BagWriter(Path(settings.bag), topic, PlantSettings.within(settings))
        self.path, self.error = self._bag.path, ""
        self.states = self.transitions = 0
        self._last: Tick | None = None

    def add(self, state: Tick, stamp: int) -> Transition | None:
        """The transition that ends at `state`, whose `stamp` is in nanoseconds."""
        last, self._last, self.states = self._last, state, self.states + 1
        transition = pair(last, state) if last else None
        if transition:
            self.transitions += 1
            self._attempt(lambda: self._bag.write(transition, stamp))
        return transition

    def flush(self) -> None:
        self._attempt(self._bag.flush)

    def close(self) -> None:
        self._attempt(self._bag.close)

    def _attempt(self, action: Callable[[], None]) -> None:
        """After a failed write nothing more is added, so what is there stays readable."""
        try:
            if not self.error:
                action()
        except OSError as error:
            self.error = f"{self.path} is no longer written: {error.strerror}"
            logging.getLogger("lbnmpc").error(self.error)
