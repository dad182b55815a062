"""What a user does with a robot."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lbnmpc.commissioning.procedure import Commissioning, commission
from lbnmpc.graph.config import checked_sections, read_sections
from lbnmpc.graph.graphs import Graph, robot
from lbnmpc.reports.commissioning import write_report
from lbnmpc.robot.rig import Rig, check_rig
from lbnmpc.robot.wiring import Wiring
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_controller.trajectory import of_states
from lbnmpc_core.arrays import Array, numbers
from lbnmpc_core.episode import Episode
from lbnmpc_core.files import new_folder
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict
from lbnmpc_core.prerequisites import lack
from lbnmpc_robot.response import Response
from lbnmpc_robot.stopping import Fade, Lower
from lbnmpc_robot.supervision import DISARMED, DRIVING, STOPPED

FIRST_STATE = 2.0
"""Seconds that arming waits for the rig's first readings, and for the estimator to settle on them."""
_log = logging.getLogger("lbnmpc")


class Robot:
    """A robot's nodes in one process. `config` is the YAML file of `robot.launch.py`, or its sections as a dict, and
    `rig` is any object with the methods of `Rig`.

    It starts disarmed. Leaving the `with` block, or `close`, brakes, lowers what would fall, sends the safe input and
    closes the bag. The bag and the models go to a new `folder` in `runs`.
    """

    def __init__(
        self, config: str | PathLike[str] | Mapping[str, Any] | Graph, rig: Rig, *, runs: str | PathLike[str] = "runs"
    ) -> None:
        check_rig(rig)
        graph = config if isinstance(config, Graph) else _graph(config, Path(runs))
        self._wiring = wiring = Wiring(graph, rig)
        self._bridge, self._nodes, self._pace, self._lock = wiring.bridge, wiring.nodes, wiring.pace, wiring.lock
        self.folder, self._closed = graph.folder, False
        self.solve_times: list[float] = []
        """Of the controller's steps in the last `run`, in seconds."""
        self._pace.start(graph.settings["bridge"].priority, self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def mode(self) -> str:
        """disarmed, control, probing, homing, exciting, braking or tripped."""
        return self._bridge.mode

    @property
    def reason(self) -> str:
        """Why it tripped or disarmed, what keeps it from being armed, or what keeps the controller from its goal."""
        with self._lock:
            explanation, asked = self._bridge.explanation, self.mode == "control" and self._bridge.ticker.step >= 0
        blamed = asked or explanation.startswith("the solver")
        return ". ".join(filter(None, [explanation, self._nodes.running.trouble if blamed else ""]))

    @property
    def model(self) -> Model:
        """The one in use."""
        return self._nodes.running.controller.model

    @property
    def version(self) -> int:
        """How often the model has been swapped."""
        return self._nodes.running.version

    @property
    def files(self) -> tuple[str, str]:
        """The paths of the bag and of the model in use. The nominal model has none."""
        return self._nodes.files

    @property
    def state(self) -> Array:
        """The estimate (nx,), or NaN while there is none."""
        with self._lock:
            return self._bridge.ticker.x + (math.nan if self._bridge.ticker.unready else 0)

    @property
    def holding(self) -> bool:
        """Whether it is disarmed or tripped, but still keeps the plant from falling or from running off its track."""
        return self._bridge.holding

    def commission(self, progress: Callable[[str], None] | None = None) -> Commissioning:
        """Probe, home, excite, learn, rehearse the task, and set the controller for it. It ends disarmed, or tripped.

        This moves the rig at once, so make the manual's checks by hand first. `progress` is told of each step,
        which is otherwise logged.
        """
        with self._call():
            result = commission(_Site(self), progress or _log.info)
        result.report = str(write_report(new_folder(self.folder, "commissioning"), result, self._bridge.plant))
        return result

    def probe(self) -> None:
        """Prove the signs and the encoders by small pulses, and disarm. `mode` and `reason` say how it ended."""
        self._start("probing")
        self._finish()

    def arm(self) -> None:
        """Put it under control, towards the last reference. It raises ValueError, with the reason, if it cannot."""
        self._start("control")

    def home(self) -> None:
        """Creep to the middle of the track, and disarm. `mode` and `reason` say how it ended."""
        self._start("homing")
        self._finish()

    def excite(self) -> None:
        """Move it about with no controller, and disarm. `mode` and `reason` say how it ended."""
        self._start("exciting")
        self._finish()

    def run(self, seconds: float, reference: ArrayLike | None = None) -> Episode:
        """Let so many `seconds` pass, in any mode. It gives an `Episode` of the estimated states and the inputs sent.

        `reference` is a state (nx,) or one for each stage (horizon + 1, nx), and holds until the next.
        """
        if not (isinstance(seconds, Real) and 0 <= seconds < math.inf):
            raise ValueError(f"seconds must be a finite number and not negative, but is {seconds!r}")
        if reference is not None:
            self._nodes.running.refer(reference)
        plant, began, rows = self._bridge.plant, self._pace.clock(), list[tuple[float, Array, Array, float | None]]()
        self._wiring.observer = lambda *row: rows.append(row)
        try:
            self._wait(seconds)
        finally:
            with self._lock:
                self._wiring.observer = None
        t, x, u, solve_times = zip(*rows, strict=True) if rows else [()] * 4
        self.solve_times = [time for time in solve_times if time is not None]
        return Episode(np.subtract(t, began), np.reshape(x, (-1, plant.nx)), np.reshape(u, (-1, plant.nu)), "estimated")

    def follow(self, times: ArrayLike, states: ArrayLike) -> None:
        """Pass through `states` (count, nx) at these `times`, in seconds from when it is next under control. NaN marks
        a state that is not asked for. `run` lets the time pass, and `progress` says how it goes."""
        self._nodes.running.follow(of_states(self._bridge.plant, numbers("times", times), numbers("states", states)))

    @property
    def progress(self) -> str:
        """Of `follow`: idle, waiting, following, done, aborted, or short with the state that did not arrive."""
        return self._nodes.running.following.status

    def learn(self) -> Verdict:
        """Train on all that was recorded while it drove, and adopt a model that passes. Control goes on meanwhile."""
        with self._call():
            verdict = self._nodes.learn() or Verdict(False, "the configuration has no learner")
            if self._nodes.handover.proposed:
                self._nodes.handover.approve()
        return verdict

    def roll_back(self) -> None:
        """Go back to the model before."""
        with self._call():
            self._nodes.handover.roll_back()

    def configure(self, **settings: Any) -> None:
        """Change live `settings` of the controller, such as `state_weights` or `model_path`: all of them, or none."""
        with self._call():
            self._nodes.configure(**settings)

    def stop(self) -> None:
        """Brake, and trip. A plant that would fall is then held."""
        self._halt(STOPPED, trip=True)

    def disarm(self) -> None:
        """Brake, and let go. A plant that would fall is held instead."""
        self._halt(DISARMED, trip=False)

    def release(self) -> None:
        """Lower a plant that is being held, and let go."""
        with self._lock:
            self._bridge.release()
        self._wait(Lower.LONGEST + Fade.LONGEST, lambda: not self._bridge.lowering)

    def close(self) -> None:
        """Brake, release, send the safe input and close the bag."""
        if self._closed:
            return
        try:
            self._halt("the robot was closed", trip=False)
            self.release()
        finally:
            self._closed = True
            try:
                self._pace.end()
                self._wiring.let_go("the robot was closed")
            finally:
                self._nodes.close()

    @contextmanager
    def _call(self) -> Iterator[None]:
        if self._closed:
            raise ValueError("the robot was closed: make another")
        try:
            yield
        except KeyboardInterrupt:  # at a prompt, no `with` block is there to end the motion
            with self._lock:
                self._bridge.halt("it was interrupted")
            raise

    def _wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        with self._call():
            self._pace.wait(seconds, until)

    def _start(self, mode: str) -> None:
        if self.mode not in DRIVING:  # a simulator may have been reset since it was last read
            self._wait(self._bridge.ticker.period)
        self._wait(FIRST_STATE, lambda: not self._bridge.ticker.unready and self.mode != "braking")
        with self._lock:
            self._bridge.arm(mode)

    def _halt(self, reason: str, *, trip: bool) -> None:
        with self._lock:
            self._bridge.halt(reason, trip=trip)
        if not self._closed:
            self._finish()

    def _finish(self) -> None:
        def over() -> bool:
            with self._lock:
                self._bridge.watch()  # a rig that hangs in its read() makes no tick
                return self.mode not in DRIVING

        self._wait(math.inf, over)


class _Site:
    """A robot as commissioning sees it."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self.bridge, self.learn, self.configure = (
            robot,
            robot._bridge.settings,
            robot.learn,
            robot.configure,
        )

    @property
    def control(self) -> ControllerSettings:
        return ControllerSettings.within(self._robot._nodes.running.settings)

    @property
    def model(self) -> Model:
        return self._robot.model

    @property
    def responses(self) -> Sequence[Response]:
        return list(self._robot._bridge.known.responses)

    @property
    def reason(self) -> str:
        return self._robot._bridge.reason

    def move(self, mode: str) -> float:
        robot, began = self._robot, self._robot._pace.clock()
        robot._start(mode)
        robot._finish()
        if robot._bridge.reason != f"{mode} is over":
            raise ValueError(robot._bridge.reason)
        return robot._pace.clock() - began


def _graph(config: str | PathLike[str] | Mapping[str, Any], runs: Path) -> Graph:
    """The rig stands in for the sections that would start one, or draw it. There is always a learner."""
    given = checked_sections(config, Path()) if isinstance(config, Mapping) else read_sections(Path(config))
    sections = {name: values for name, values in given.items() if name not in ("rig", "display", "operator")}
    learner = sections["learner"] = dict(sections.get("learner", {}))
    if not learner.keys() & {"kernel", "points", "box"} and (no_torch := lack("torch", "gpytorch")):
        _log.warning("Only the physics will be fitted, with no GP, because %s.", no_torch)
        learner["kernel"] = "none"
    return robot(sections, runs)
