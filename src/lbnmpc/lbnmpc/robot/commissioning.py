"""From a rig that has never run to a learned model in the controller."""

from dataclasses import dataclass
from typing import Protocol

from lbnmpc_core.model.verdict import Verdict
from lbnmpc_robot.bridge import Refused


@dataclass(frozen=True)
class Commissioning:
    """`ok` says that the model in use predicts the rig, and `reason` how it went. `verdict` is the learner's, if it
    came to that."""

    ok: bool
    reason: str
    verdict: Verdict | None = None


class Commissioned(Protocol):
    @property
    def mode(self) -> str: ...

    @property
    def reason(self) -> str: ...

    def home(self) -> None: ...

    def excite(self) -> None: ...

    def learn(self) -> Verdict: ...


def commission(robot: Commissioned) -> Commissioning:
    notes: list[str] = []
    for name, move in {"homing": robot.home, "exciting": robot.excite}.items():
        try:
            move()
        except Refused as error:
            return Commissioning(False, "; ".join([*notes, f"{name} could not start: {error}"]))
        if robot.mode == "tripped":
            return Commissioning(False, "; ".join([*notes, f"it tripped while {name}: {robot.reason}"]))
        if robot.reason != f"{name} is over":
            notes.append(robot.reason)
    try:
        verdict = robot.learn()
    except ValueError as error:
        return Commissioning(False, "; ".join([*notes, f"learning failed: {error}"]))
    outcome = "a learned model is in use" if verdict.passed else "the model in use stays"
    ok = verdict.passed or verdict.confirming
    return Commissioning(ok, "; ".join([*notes, f"{outcome}: {verdict.reason}"]), verdict)
