"""The order of things. A site carries it out, on ROS nodes or in one process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from lbnmpc.commissioning.rehearsal import Rehearsal, Stage
from lbnmpc.commissioning.search import remedies, search
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict
from lbnmpc_robot.response import Response
from lbnmpc_robot.settings import BridgeSettings
from lbnmpc_robot.supervision import DISARMED, STOPPED

CHECKS = (
    "The emergency stop cuts the motors' power, and is within reach.",
    "Each end of the track lies inside the real end stop. Move the rig there by hand, and read its state.",
    "Each position reads in the plant's unit. Move it by a known amount: no recording can tell its scale.",
    "Any pendulum hangs, and nobody and nothing is where the rig can swing.",
)
"""What only a person can check."""
LONGEST = 90.0
"""Seconds of the rig's motion, within which a further round of excitation has to end."""
ROUNDS = 3


class Site(Protocol):
    @property
    def bridge(self) -> BridgeSettings: ...

    @property
    def control(self) -> ControllerSettings: ...

    @property
    def model(self) -> Model: ...

    @property
    def responses(self) -> Sequence[Response]: ...

    @property
    def reason(self) -> str:
        """The bridge's."""

    def move(self, mode: str) -> float:
        """Have the bridge make this move, and give the seconds that it took. A refusal or a trip raises ValueError."""

    @property
    def learn(self) -> Callable[[], Verdict]:
        """It trains on all that was recorded, and adopts a model that passes."""

    @property
    def configure(self) -> Callable[..., None]:
        """It changes the controller's settings."""


@dataclass
class Commissioning:
    """`ok` says that the model in use predicts the rig and that the task succeeds on it. `reason` says how it went,
    and what to change if it failed.

    `responses` are those of the inputs to the pulses, `verdict` is the learner's, and `rehearsals` start with the one
    whose settings were given to the controller. The rig moved for `seconds`. `report` is the path of a page.
    """

    ok: bool = False
    reason: str = ""
    verdict: Verdict | None = None
    responses: Sequence[Response] = ()
    rehearsals: list[Rehearsal] = field(default_factory=list)
    seconds: float = 0.0
    checks: tuple[str, ...] = CHECKS
    report: str = ""


def commission(site: Site, progress: Callable[[str], None]) -> Commissioning:
    result = Commissioning()

    def move(*modes: str) -> None:
        for mode in modes:
            if result.seconds and site.reason in (STOPPED, DISARMED):
                raise ValueError(site.reason)
            progress(mode.capitalize())
            try:
                result.seconds += site.move(mode)
            except ValueError as error:
                raise ValueError(f"{mode} failed: {error}") from None
            finally:
                result.responses = site.responses

    try:
        move("probing", "homing")
        known = False
        for _ in range(ROUNDS):
            began = result.seconds
            move("exciting", "homing")
            progress("Learning")
            verdict = site.learn()
            result.verdict = result.verdict if known and not verdict.passed else verdict
            known |= verdict.passed or verdict.confirming
            if verdict.column or (known and _sure(verdict)) or 2 * result.seconds - began > LONGEST:
                break
        if not known or verdict.column:
            raise ValueError(f"no model predicts the rig: {'; record '.join([verdict.reason, *verdict.advice[:1]])}")
        _rehearse(site, result, progress)
        move("homing")
    except ValueError as error:
        result.ok, result.reason = False, str(error)
    return result


def _sure(verdict: Verdict) -> bool:
    """More motion would add nothing if the whole fit was taken, or if it only bore out the model in use."""
    return verdict.confirming or (verdict.passed and not verdict.reason.startswith("it takes"))


def _rehearse(site: Site, result: Commissioning, progress: Callable[[str], None]) -> None:
    stage = Stage(site.model, site.bridge, site.control, site.responses)
    best, *_ = result.rehearsals = search(stage, progress)
    site.configure(**best.changes)
    arrivals = [run.seconds for run in best.runs if run.seconds < np.inf]
    known = "a learned model is in use" if site.model.verdict else "the rough model predicts the rig"
    result.ok = 2 * len(arrivals) > len(best.runs)
    if result.ok:
        count = f"{len(arrivals)} of {len(best.runs)}"
        result.reason = f"{known}, and in {count} rehearsals the task took at most {max(arrivals):.1f} s"
        return
    trouble = next(run.trouble for run in best.runs if run.trouble)
    found = remedies(stage, progress)
    advice = (
        f"It succeeds with {', or with '.join(found)}"
        if found
        else "Wider limits do not help: check the task and the weights"
    )
    result.reason = f"{known}, but the task fails in rehearsal: {trouble.rstrip('.')}. {advice}"
