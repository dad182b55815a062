"""The bridge to a robot with joints: its own moves, and everything that stops it."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_robot.arm_knowledge import ArmKnowledge
from lbnmpc_robot.drive import OBSERVED, Drive, own_joints
from lbnmpc_robot.interface import Interface
from lbnmpc_robot.joints import Joints
from lbnmpc_robot.knowledge import Knowledge
from lbnmpc_robot.limits import Limits
from lbnmpc_robot.moves import Excite, Home, Move
from lbnmpc_robot.probing import Failure, Probe
from lbnmpc_robot.stopping import SLIGHT, Brake, Fade, Hold, Lower, Steady, falls
from lbnmpc_robot.supervision import ARMED, DRIVING, Supervision
from lbnmpc_robot.ticker import JUMP, Blind, Ticker
from lbnmpc_robot.watchdog import FrozenWatch

RESPITE, INSISTING = 0.25, 0.6
"""A controller that has to be overruled for so many seconds, with no respite of so many, trips."""
SHARES = (1 / 2, 1 / 4, 1 / 8)
"""Of the way from the brake's input to an arm's command that goes too far, in turn."""
_ALSO = ". It may also be that "
_CAUSES: dict[type, str] = {
    Probe: ": under the pulses, so check its sign, its scale and the model's masses",
    Steady: ": it sagged when it was first held, so state its payload in model.parameters, and check its sign",
}


class Bridge(Supervision):
    def _set_up(self) -> None:
        settings = self.settings
        self.joints, self._limits = Joints(self.plant, settings), Limits(self.plant, settings)
        self._interface, nominal = Interface(self.plant, settings), Model(self.plant, settings.step)
        self.ticker = Ticker(nominal, settings, self.joints, self._clock)
        self._many = len(set(own_joints(self.plant, self._limits))) > OBSERVED
        self.known: Knowledge = (ArmKnowledge if self._many else Knowledge)(
            nominal, self._limits, self.ticker, settings.delay
        )
        self._blind = False
        self._overruling = (-math.inf, -math.inf)
        self._watch: FrozenWatch | None = None
        self._fade: Fade | None = None
        self._frozen: tuple[int, float] | None = None
        self._slack = dict[int, tuple[float, float]]()
        self._move: Move | None = None
        self._last_holding: Array | None = None
        self._enter("disarmed", "")
        self._output(self._interface.safe)

    @property
    def _drive(self) -> Drive:
        return self.known.drive

    @property
    def holding(self) -> bool:
        return self.mode not in DRIVING and bool(self._fade or (self._move and getattr(self._move, "active", True)))

    @property
    def lowering(self) -> bool:
        return isinstance(self._move, Lower) or self._fade is not None

    @property
    def _missing(self) -> list[str]:
        return self._limits.missing

    def _hindrance(self, mode: str) -> str:
        if self.known.miswired and mode == "control":
            return f"{self.known.miswired}; or probe again"
        outside = self._limits.outside(self.ticker.x) if mode in ("control", "exciting") else ""
        return f"{outside}: home first" if outside else self._limits.too_fast(self._by_the_encoders())

    def _begin(self, mode: str) -> None:
        """Homing and exciting begin with the pulses, unless those have passed."""
        driven, self._frozen = self.mode in DRIVING or self.holding, None
        self._slack = self._limits.widened(self.ticker.x) if mode in ("probing", "homing") else {}
        self._overruling, self._watch = (-math.inf, -math.inf), FrozenWatch(self.ticker)
        known = self.known
        enough = {"probing": False, "homing": known.responses, "exciting": known.proved and not known.hemmed}
        if not enough.get(mode, True):
            known.forget_pulses()
            if self._many and falls(self._drive, self.ticker.x):
                self._enter(mode, "", Steady(self._drive, self.ticker))
            else:
                self._probe(mode, carried=driven and not self._drive.free)
        else:
            self._enter(mode, "", self._next_move(mode))
        self._apply(self.u if driven else self._interface.safe)

    def _probe(self, mode: str, *, carried: bool) -> None:
        base = self._drive.holding(self.ticker) if carried else self._drive.hold(self.ticker.x)
        held = self.known.sound if carried and self._many else None
        self._enter(mode, "", Probe(self._drive, self.ticker, base, thorough=mode != "homing", held=held))

    def _brake(self, reason: str) -> None:
        self._enter("braking", reason, Brake(self._drive, self.ticker, proved=self.known.signed))

    def release(self) -> None:
        """Lower a plant that is being held, and let go."""
        super().release()
        if isinstance(self._move, Hold):
            self._enter(self.mode, self.reason, Lower(self._drive, self.ticker) if self.holding else None)

    def on_joint_state(
        self, stamp: float, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float]
    ) -> None:
        try:
            tick = self.ticker.add(stamp, names, positions, velocities, self.mode in DRIVING and not self._blind)
        except Blind as problem:
            self.lose_sight(str(problem))
            return
        if not tick:
            return
        if self.mode in ARMED and (breach := self._breach()):
            self.halt(breach + _CAUSES.get(type(self._move), ""))
        elif self.mode != "control":
            self._run_move()
        self._asked = self._asked or self._clock()
        self._publish(tick)
        if (
            self._watch
            and (self.mode in DRIVING or self.holding)
            and not (self._blind or isinstance(self._move, Probe))
        ):
            self._check_sensors(self._watch)
        else:
            self._watch = self._watch and FrozenWatch(self.ticker)

    def _obey(self, u: Array, ok: bool) -> None:
        """A controller with no plan gives the safe input, under which an arm would drop."""
        heeded = (ok or (u != self._limits.safe).any()) and not self.known.on_trial
        self._guard(u if heeded else self._drive.towards(self.ticker, 0.0))

    def lose_sight(self, problem: str) -> None:
        """With no good state there is nothing to brake by. A plant that would fall, and declares no safe input of its
        own, is let down gradually."""
        fade, held = self._fade, self._last_holding
        driven = (
            (self.mode in DRIVING or (self._move and self.holding))
            and not self._interface.servo
            and not self._limits.safe.any()
        )
        if driven and np.isfinite(self.ticker.x).all() and falls(self._drive, self.ticker.x):
            holding = self._drive.hold(self.ticker.x) if held is None else held
            fade = Fade(np.clip(holding, self._limits.low, self._limits.high), self._limits.safe, self._clock())
        self.let_go(problem, fade)

    def let_go(self, problem: str, fade: Fade | None = None) -> None:
        if self.mode in DRIVING or (self._move and self.holding):
            self._last_holding = None
            self._trip_now(problem)
        self._move = None
        self._fade, self._blind = fade, False
        self.ticker.forget(problem)
        self._interface.stop()
        self._output(self._idle())

    def _breach(self) -> str:
        """The encoders have to bear a speed out, since a rough model or a motor in its backlash can give a spike."""
        x = self.ticker.x.tolist()
        return self._limits.breach(x, self._slack) and self._limits.breach(self._by_the_encoders(), self._slack)

    def _by_the_encoders(self) -> list[float]:
        return list(self.ticker.speeds(self.plant.dt)[1].tolist())

    def _next_move(self, mode: str) -> Move | None:
        drive, envelope, ticker, settings = self._drive, self.known.envelope, self.ticker, self.settings
        if mode == "exciting":
            return Excite(drive, envelope, ticker, 2 * settings.excitation, settings.excite_for)
        return Home(drive, envelope, ticker, proved=self.known.proved) if mode == "homing" else None

    def _enter(self, mode: str, reason: str, move: Move | None = None) -> None:
        if isinstance(self._move, Probe):
            self._drive.take_over(self.ticker, self._move.holding)
        self.mode, self.reason, self._move, self._moved = mode, reason, move, self.ticker.stamp
        self._fade = self._last_holding = None

    def _run_move(self) -> None:
        if self._fade and self._sees_again():
            self._after = "tripped"
            self._enter("braking", self.reason, Brake(self._drive, self.ticker, proved=True))
        move = self._move
        if not move:
            self._interface.rest_at(self.ticker.x, 2 * SLIGHT * self._drive.reach[self._drive.joints])
            self._apply(self._idle())
            return
        if isinstance(move, Steady | Brake):
            self.known.weigh_in_motion()
        try:
            u = move(max(self.ticker.ticked - self._moved, 0))
        except Failure as failure:
            if isinstance(move, Probe):
                self.known.take_pulses(move, str(failure))
            self.halt(str(failure))
            return
        if u is None:
            self._finish(move)
        elif isinstance(move, Home | Excite):
            self._guard(u)
            if isinstance(move, Home):
                self.known.weigh(self.u, anew=False)
        else:
            self._apply(u)
            if isinstance(move, Hold) and move.active:
                self._last_holding = self._drive.holding(self.ticker)

    def _sees_again(self) -> bool:
        """Whether there is a state, with an encoder that has changed if it was taken for frozen."""
        if self.ticker.unready:
            return False
        q, reading = self._frozen or (0, math.inf)
        return bool(abs(self.ticker.measured[q] - reading) > JUMP * self.ticker.counts[q])

    def _finish(self, move: Move) -> None:
        if isinstance(move, Probe):
            self.known.take_pulses(move, "")
        if isinstance(move, Steady):
            self.known.weigh(self.u, anew=True)
            self._probe(self.mode, carried=True)
        elif isinstance(move, Probe) and self.mode != "probing":
            self._enter(self.mode, "", self._next_move(self.mode))
        elif self.mode in ARMED:
            self.halt(f"{self.mode} is over", trip=False)
            return
        elif self._blind:
            self.lose_sight(self.reason)
            return
        elif isinstance(move, Brake):
            held = not (self._interface.servo or move.failed)
            self._enter(self._after, self.reason, Hold(self._drive, self.ticker) if held else None)
            self._interface.stop()
        else:
            self._enter(self.mode, self.reason)
        self._run_move()

    def _guard(self, u: Array) -> None:
        """Any input after which it could no longer stop gives way to the brake, for one tick."""
        now, u = self.ticker.ticked, np.minimum(np.maximum(u, self._limits.low), self._limits.high)
        if not (objection := self.known.envelope.objection(self.ticker, u)):
            self._apply(u)
            return
        brake = np.clip(self._drive.towards(self.ticker, 0.0), self._limits.low, self._limits.high)
        self.overruled += 1
        if self._many and (eased := self._eased(u, brake)) is not None:
            self._apply(eased)
            return
        first, last = self._overruling
        self._overruling = first if now - last < RESPITE else now, now
        if now - self._overruling[0] > INSISTING and self.mode == "control":
            self.halt(objection)
        else:
            self._apply(brake)

    def _eased(self, u: Array, brake: Array) -> Array | None:
        """What an arm gets in place of `u` with no blame on the controller, if anything. One period of full effort can
        take a light joint beyond its speed limit, so with the brake alone it would never set off. If even the brake
        is too late, what is on its way is to blame."""
        objection = partial(self.known.envelope.objection, self.ticker)
        for share in SHARES:
            if not objection(eased := brake + share * (u - brake)):
                return eased
        return brake if objection(brake) else None

    def _check_sensors(self, watch: FrozenWatch) -> None:
        drive, ticker = self._drive, self.ticker
        outdated = self.known.miswired
        if self.known.finds_a_wrong_sign():
            self.reason = self.reason.removesuffix(outdated).removesuffix(_ALSO).removesuffix(_CAUSES[Steady])
            self._brake_anew(self.known.miswired)
        frozen = watch.check(drive, self._interface.integrated) if self.mode in ARMED else None
        if frozen is None or (frozen not in drive.positions and self.mode == "homing"):
            return
        if frozen in drive.positions:
            self._blind, self._frozen = True, (frozen, ticker.measured[frozen])
            ticker.reckon(frozen, watch.reckoned(drive, frozen))
            self.known.renew()
        name = self.plant.names[frozen]
        self._brake_anew(
            f"{name} does not change, though it should have moved: check its encoder, the drive, and for a jam"
        )

    def _brake_anew(self, reason: str) -> None:
        """With what is now known of the drive."""
        if self.mode in ARMED or self._after != "tripped":
            self._on_trip(reason)
        else:
            reason = _ALSO.join(filter(None, (self.reason, reason)))
        self._after = "tripped"
        self._brake(reason)
        self._run_move()

    def _idle(self) -> Array:
        u = self._fade(self._clock()) if self._fade else None
        self._fade = None if u is None else self._fade
        return self._interface.safe if u is None else u

    def _apply(self, u: Array) -> None:
        self._output(
            np.minimum(np.maximum(u, self._limits.low), self._limits.high) if self.mode in DRIVING or self._move else u
        )
        self.ticker.record(self.u)

    def _output(self, u: Array) -> None:
        self.u = u
        if (command := self._interface.command(u, self.ticker.ticked)) is not None:
            self._send(command)
