"""The mechanism of each family, in a size that is drawn, and before any fault."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from numpy.random import Generator

from cartpole_sim.rig.design import GRAVITY, Axis, Design, Drive
from cartpole_sim.rig.rehearsal import cart_bodies
from lbnmpc_core.plants import Plant, cartpole, cogging, double_pendulum, furuta, servo_cart

COUNT = math.tau / 4096


@dataclass(frozen=True)
class Mechanism:
    """`measured` holds the parameters that an owner would guess at, and `given` those known exactly. `truth` tells a
    design with its faults in a plant's terms. The rest is as in `Specimen`."""

    design: Design
    plant: str
    measured: dict[str, float]
    given: dict[str, float]
    truth: Callable[[Design], Plant]
    commands: tuple[float, ...]
    speeds: tuple[float, ...]
    period: float = 0.01
    interface: str = "effort"


def _between(rng: Generator, low: float, high: float) -> float:
    """Evenly in the logarithm."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _pivot(rng: Generator, direction: str, mass: float, length: float) -> Axis:
    """Of a uniform rod that hangs at zero, with a damping ratio of 0.2 to 1 %."""
    critical = 2 * mass * math.sqrt(GRAVITY * length**3 / 6)
    damping = rng.uniform(0.002, 0.01) * critical
    return Axis("pivot", "hinge", direction, count=COUNT, sign=-1, offset=math.pi, damping=damping)


def _rod(mass: float, length: float) -> dict[str, float]:
    return {"m": mass, "l": length / 2, "inertia": mass * length**2 / 12}


def _slip(friction: float, inertia: float, plant: Plant, name: str) -> float:
    """The speed over which a model lets dry friction set in: so slowly that it takes one of its steps."""
    return max(friction * plant.dt / inertia, plant.values[name])


def cart(rng: Generator, command: str) -> Mechanism:
    """A `command` is a force, volts or a velocity."""
    track, mass = _between(rng, 0.6, 4), _between(rng, 0.3, 3)
    length, pole = _between(rng, 0.2, min(1, 1.25 * track)), mass * rng.uniform(0.08, 0.3)
    force, rotor = (mass + pole) * rng.uniform(8, 25), mass * rng.uniform(0.1, 0.25)
    if command == "force":
        drive, largest, speed = Drive(), force, rng.uniform(2, 4)
    elif command == "volts":
        largest, free_speed = rng.choice([6.0, 12.0, 24.0]).item(), rng.uniform(1.2, 3)
        drive, speed = Drive(force / largest, unit=force / largest, back_emf=force / free_speed), 1.5 * free_speed
    else:
        rotor, largest = 10 * mass, rng.uniform(1, 2.5)
        stiffness = (mass + pole + rotor) / rng.uniform(0.03, 0.08)
        drive, speed = Drive(stiffness, back_emf=stiffness), 1.5 * largest
    slider = Axis("cart", "slide", "1 0 0", count=_between(rng, 2e-5, 1e-4), stop=track / 2, rotor=rotor, drive=drive)
    pivot = _pivot(rng, "0 1 0", pole, length)
    design = Design(cart_bodies(mass, pole, length), (slider, pivot))
    if command == "velocity":
        measured = {"lag": (mass + pole + rotor) / drive.gain, "l": 2 * length / 3}
        true = servo_cart(**measured, damping=3 * pivot.damping / pole / length**2)
        return Mechanism(design, true.name, measured, {}, lambda _: true, (largest,), (speed,), interface="velocity")
    measured = {"M": mass + rotor, **_rod(pole, length)}

    def truth(design: Design) -> Plant:
        axis, own = design.axes[0], design.axes[0].drive or Drive()
        return cogging(
            **measured,
            cart_drag=axis.damping + own.back_emf,
            cart_friction=axis.friction,
            cart_slip=_slip(axis.friction, mass + rotor, cartpole, "cart_slip"),
            pivot_drag=pivot.damping,
            offset=(mass + pole) * GRAVITY * math.sin(design.tilt),
            ripple=own.cogging,
            pitch=own.pitch,
        )

    return Mechanism(design, "cartpole", measured, {}, truth, (largest,), (speed,))


def rotary(rng: Generator) -> Mechanism:
    length = _between(rng, 0.12, 0.45)
    radius, pole = length * rng.uniform(0.55, 0.9), 0.5 * length**1.5 * _between(rng, 0.7, 1.4)
    arm, volts = pole * radius**2 * rng.uniform(0.3, 1.2), 10.0
    torque, k = rng.uniform(12, 25) * (arm + pole * radius**2) / radius, volts / rng.uniform(40, 200)
    drive = Drive(torque / volts, back_emf=k * torque / volts)
    base = Axis("arm", "hinge", "0 0 1", count=COUNT, stop=rng.uniform(2, 3), rotor=arm / 2, drive=drive)
    pivot = _pivot(rng, "1 0 0", pole, length)
    rod = f'<geom type="cylinder" fromto="0 0 0 0 0 {-length}" size="0.001" mass="{pole}"/>'
    hub = f'<inertial pos="0 0 0" mass="1" diaginertia="{arm / 2} {arm / 2} {arm / 2}"/>'
    design = Design(f'<body>{{}}{hub}<body pos="{radius} 0 0">{{}}{rod}</body></body>', (base, pivot))
    measured, given = {"r": radius, "arm_inertia": arm, **_rod(pole, length)}, {"k": k, "resistance": k / drive.gain}

    def truth(design: Design) -> Plant:
        axis = design.axes[0]
        losses = {"arm_drag": axis.damping, "arm_friction": axis.friction, "pivot_drag": pivot.damping}
        return furuta(**measured, **given, **losses, slip=_slip(axis.friction, arm, furuta, "slip"))

    return Mechanism(design, "furuta", measured, given, truth, (volts,), (rng.uniform(6, 11) / length**0.5,), 0.005)


def arm(rng: Generator) -> Mechanism:
    """Two links that hang from a shoulder, each with its mass towards its far end."""
    l1, l2, m1, m2 = *(_between(rng, 0.2, 0.35) for _ in "12"), *(_between(rng, 0.3, 0.9) for _ in "12")
    r1, r2, rotor = l1 * rng.uniform(0.6, 0.9), l2 * rng.uniform(0.6, 0.9), _between(rng, 0.003, 0.02)
    J1, J2 = m1 * l1**2 / 20, m2 * l2**2 / 20
    links = [
        f'<inertial pos="0 0 {-r}" mass="{m}" diaginertia="{J} {J} {J}"/>' for r, m, J in [(r1, m1, J1), (r2, m2, J2)]
    ]
    shoulder = Axis("shoulder", "hinge", "0 1 0", count=COUNT / 4, stop=2.6, rotor=rotor, damping=0.01, drive=Drive())
    bodies = f'<body>{{}}{links[0]}<body pos="0 0 {-l1}">{{}}{links[1]}</body></body>'
    weights = GRAVITY * (m1 * r1 + m2 * (l1 + r2)), GRAVITY * m2 * r2
    measured = {"m1": m1, "m2": m2, "r1": r1, "r2": r2, "I1": J1 + m1 * r1**2, "I2": J2 + m2 * r2**2, "Ir": rotor / 1e6}
    given = {"l1": l1, "gr": 1e3, "b1": 0, "b2": 0, "cf1": 0, "cf2": 0}

    def truth(design: Design) -> Plant:
        first, second = design.axes
        slip = _slip(second.friction, measured["I2"], double_pendulum, "slip")
        losses = {"b1": first.damping, "b2": second.damping, "cf1": first.friction * 2 / math.pi, "slip": slip}
        return double_pendulum(**measured, **given | losses | {"cf2": second.friction * 2 / math.pi})

    design, torques = (
        Design(bodies, (shoulder, replace(shoulder, name="elbow"))),
        [w * rng.uniform(1.7, 3) for w in weights],
    )
    return Mechanism(design, "double_pendulum", measured, given, truth, tuple(torques), (rng.uniform(6, 12),) * 2)
