"""Closed loops in which bounds bind, the reference moves, the model is wrong and the sensors are noisy."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import casadi as ca
import numpy as np

from lbnmpc import Episode, Input, Model, Parameter, Plant, State, plants
from lbnmpc_core.plants.quadrotor import body_velocity, path, rigid_body


@dataclass
class Busy:
    """`reference` and `signals` are functions of an array of times. `settings` are the controller's."""

    plant: Plant
    true: Plant
    horizon: int
    start: np.ndarray
    reference: Callable
    noise: np.ndarray
    signals: Callable | None = None
    ticks: int = 400
    settings: dict = field(default_factory=dict)

    def run(self, policy, seed=3):
        """`policy(x, references, signals)` gives the input. Gives what was measured, and the true motion's cost."""
        plant, world, rng = self.plant, Model(self.true), np.random.default_rng(seed)
        x, rows, cost, residuals = np.array(self.start, float), [], 0.0, self._residuals()
        for k in range(self.ticks):
            t = plant.dt * (k + np.arange(self.horizon + 1))
            wanted, signals = self.reference(t), self.signals and self.signals(t)
            u = policy(measured := plant.space.add(x, self.noise * rng.normal(size=plant.nx)), wanted, signals)
            errors = np.r_[plant.difference(x, wanted[0]), u - plant.input_reference]
            cost += plant.dt * (plant.weights @ errors**2 + float(residuals(x, u, wanted[0])))
            rows.append((t[0], measured, u))
            x = world.step(x, u)
        return Episode(*map(np.array, zip(*rows, strict=True))), cost

    def _residuals(self):
        (x, u, _), r, p = self.plant.symbols(), ca.SX.sym("r", self.plant.nx), ca.SX(list(self.plant.values.values()))
        return ca.Function(
            "squares", [x, u, r], [ca.sumsqr(self.plant.express(self.plant.residuals, x=x, u=u, r=r, p=p))]
        )


def rows(nx, columns):
    """A reference from a function that gives some of its columns, by their places."""
    return lambda t: np.column_stack([columns(t).get(i, 0) + 0 * t for i in range(nx)])


def square(angle):
    return np.sign(np.sin(angle + 0.01))


def cart():
    """A pendulum that balances on 0.8 m of track, between goals that take all its force and speed."""
    base, limits = plants.cartpole(M=0.6, m=0.15, l=0.3), {"p": (-0.4, 0.4), "v": (-0.5, 0.5)}
    states = [
        replace(own, weight=weight, bounds=limits.get(own.name, (-np.inf, np.inf)))
        for own, weight in zip(base.states, [30, 5, 0.1, 0.1], strict=True)
    ]
    plant = replace(base, name="cart", states=states, inputs=[Input("F", weight=0.02, bounds=(-4, 4))], tasks=())
    goals = rows(4, lambda t: {0: 0.3 * square(2.1 * t)})
    return Busy(plant, plant(M=0.63, l=0.29), 40, np.zeros(4), goals, np.array([1e-4, 5e-4, 2e-3, 1e-2]))


def _steering(x, u, p):
    along = x.v * ca.vertcat(ca.cos(x.heading), ca.sin(x.heading))
    return [along, x.v / p.wheelbase * ca.tan(x.steer), u.push - p.drag * x.v, u.turn]


def _cones(x, u, p):
    phase = (x.x - 6) / 4
    return [1 - ca.sqrt(1e-6 + 16 * ca.sin(phase) ** 2 + (x.y - ca.cos(phase) / 2) ** 2)]


def car():
    """A kinematic car on a slalom, inside a lane."""
    states = [State("x"), State("y", weight=3, bounds=(-1.2, 1.2)), State("heading"), State("v", bounds=(0, 5.2))]
    plant = Plant(
        "car",
        _steering,
        states=[*states, State("steer", weight=0.1, bounds=(-0.4, 0.4))],
        inputs=[Input("push", weight=0.2, bounds=(-3, 2)), Input("turn", weight=0.5, bounds=(-0.8, 0.8))],
        parameters=[Parameter("wheelbase", 1.0), Parameter("drag", 0, spread=0.2)],
        constraints=_cones,
        dt=0.05,
        substeps=1,
    )
    ahead, noise = rows(5, lambda t: {0: 5 * t, 3: 5}), np.array([2e-3, 2e-3, 1e-3, 1e-2, 1e-3])
    return Busy(plant, plant(wheelbase=1.05, drag=0.05), 40, ahead(np.zeros(1))[0], ahead, noise)


def _hovering(x, u, p):
    (sr, sp, sy), (cr, cp, cy) = ([f(angle) for angle in x[3:6]] for f in (ca.sin, ca.cos))
    v, yawing = ca.vertcat(*x[6:9]), x.q * sr + x.r * cr
    up = ca.vertcat(cr * sp * cy + sr * sy, cr * sp * sy - sr * cy, cr * cp)
    return [
        v,
        *(x.p + yawing * ca.tan(x.pitch), x.q * cr - x.r * sr, yawing / cp),
        up * sum(u) / p.mass - p.drag * v - ca.DM([0, 0, 9.81]),
        *(20 * (u.b - u.d) - x.q * x.r, 20 * (u.c - u.a) + x.p * x.r, u.a - u.b + u.c - u.d),
    ]


def drone():
    """A quadrotor in Euler's angles, on a figure of eight that saturates its rotors."""
    plant = Plant(
        "drone",
        _hovering,
        states=[
            *(State(axis, weight=20, velocity=f"v{axis}") for axis in "xyz"),
            *(State(angle, angle=True) for angle in ("roll", "pitch", "yaw")),
            *(State(f"v{axis}") for axis in "xyz"),
            *(State(rate, weight=0.1) for rate in "pqr"),
        ],
        inputs=[Input(rotor, weight=0.3, bounds=(0.5, 3.1), reference=2.45) for rotor in "abcd"],
        parameters=[Parameter("mass", 1.0), Parameter("drag", 0, spread=0.3)],
        dt=0.04,
        substeps=1,
    )

    def eight(t):
        s = 1.3 * t
        return {0: 2.5 * np.sin(s), 1: 1.2 * np.sin(2 * s), 6: 3.25 * np.cos(s), 7: 3.12 * np.cos(2 * s)}

    way = rows(12, eight)
    return Busy(plant, plant(mass=1.03, drag=0.2), 25, way(np.zeros(1))[0], way, np.repeat([1e-3, 1e-2], 6))


def chain(masses=12, horizon=30):
    """Masses on stiffening springs between two walls. Every third has a weak actuator."""
    driven = range(min(1, masses - 1), masses, 3)

    def dynamics(x, u, p):
        q, v = ca.vertcat(*x[:masses]), ca.vertcat(*x[masses:])
        stretch = ca.diff(ca.vertcat(0, q, 0))
        forces = ca.diff(p.k * stretch + 2 * stretch**3) - 0.02 * v
        forces[list(driven)] += ca.vertcat(*u)
        return [v, forces]

    plant = Plant(
        "chain",
        dynamics,
        states=[
            *(State(f"q{i}", weight=10, velocity=f"v{i}") for i in range(masses)),
            *(State(f"v{i}", weight=0.5) for i in range(masses)),
        ],
        inputs=[Input(f"u{i}", weight=0.1, bounds=(-0.4, 0.4)) for i in driven],
        parameters=[Parameter("k", 4.0)],
        dt=0.1,
        substeps=1,
    )
    bow = np.pad(0.6 * np.sin(np.pi * np.arange(1, masses + 1) / (masses + 1)), (0, masses))
    noise = np.repeat([1e-3, 3e-3], masses)
    return Busy(plant, plant(k=4.2), horizon, 0 * bow, lambda t: np.outer(square(0.7 * t), bow), noise)


def _dragged(x, u, p):
    v = body_velocity(x)
    return rigid_body(x, u, p, -0.2 * v - 0.03 * v * ca.fabs(v))


def quadrotor():
    """The shipped one with rotors of 4.6 N, on a figure of eight at 10 m/s."""
    plant = replace(plants.quadrotor, inputs=[replace(own, bounds=(0, 4.6)) for own in plants.quadrotor.inputs])
    task, noise = path("eight", [8, 4, 0], [1, 2, 0], [0, 0, 0], speed=10), np.repeat([1e-3, 1e-2], [7, 6])
    return Busy(plant, replace(plant, dynamics=_dragged), 40, task.start, task.preview, noise, ticks=600)


def race_car():
    """The shipped one in its race, on tyres with less grip."""
    plant, noise = plants.race_car, np.array([2e-3, 2e-3, 2e-3, 1e-2, 1e-2, 1e-2, 1e-3])
    task = plant.task()
    return Busy(plant, plant(grip=0.9, resistance=0.2), 40, task.start, task.preview, noise, task.signals)


def arm():
    """The shipped one with a payload, on a motion that passes its joints' speed limits. Those are rigid."""
    plant, rates = plants.arm, np.array([3.3, 2.1, 3.6, 4.5, 3.9, 5.1])

    def waving(t):
        return plant.goal + np.c_[np.sin(np.outer(t, rates)), rates * np.cos(np.outer(t, rates))]

    return Busy(
        plant,
        plant(payload=0.5),
        20,
        plant.goal,
        waving,
        np.repeat([2e-5, 2e-3], 6),
        settings={"rigid": [*plant.names[:12], "inputs"]},
    )


def crane():
    """A gantry that carries a swinging load between places, as fast as its motors and the sway's limit allow."""

    def dynamics(x, u, p):
        swings = [
            -(9.81 * ca.sin(angle) + push * ca.cos(angle)) / p.rope - p.damping * rate
            for angle, rate, push in [(x.a, x.wa, u.ax), (x.b, x.wb, u.ay)]
        ]
        return [x.vx, x.vy, x.wa, x.wb, u.ax, u.ay, *swings]

    plant = Plant(
        "crane",
        dynamics,
        states=[
            *(State(axis, weight=10, velocity=f"v{axis}") for axis in "xy"),
            *(State(angle, weight=5, bounds=(-0.12, 0.12), velocity=f"w{angle}") for angle in "ab"),
            *(State(f"v{axis}", weight=0.5, bounds=(-0.8, 0.8)) for axis in "xy"),
            *(State(f"w{angle}", weight=0.5) for angle in "ab"),
        ],
        inputs=[Input(f"a{axis}", weight=0.2, bounds=(-1, 1)) for axis in "xy"],
        parameters=[Parameter("rope", 1.2), Parameter("damping", 0, spread=0.2)],
        dt=0.05,
        substeps=1,
    )
    places = rows(8, lambda t: {0: square(0.7 * t), 1: 0.6 * square(1.1 * t)})
    return Busy(plant, plant(rope=1.26, damping=0.05), 50, np.zeros(8), places, np.repeat([1e-3, 3e-3], 4))


def platoon(cars=6):
    """Cars with slow engines and air drag, which keep their gaps while the pace that is asked for jumps."""

    def dynamics(x, u, p):
        v, a = ca.vertcat(*x[cars - 1 : 2 * cars - 1]), ca.vertcat(*x[2 * cars - 1 :])
        return [-ca.diff(v), a - p.drag * (v + 20) ** 2 + 0.4, (ca.vertcat(*u) - a) / p.lag]

    plant = Plant(
        "platoon",
        dynamics,
        states=[
            *(State(f"gap{i}", weight=4, bounds=(-0.5, 2)) for i in range(cars - 1)),
            *(State(f"v{i}", weight=1) for i in range(cars)),
            *(State(f"a{i}", weight=0.1) for i in range(cars)),
        ],
        inputs=[Input(f"u{i}", weight=0.3, bounds=(-3 + 0.2 * i, 1 + 0.15 * i)) for i in range(cars)],
        parameters=[Parameter("drag", 1e-3), Parameter("lag", 0.4)],
        dt=0.1,
        substeps=1,
    )
    pace = rows(plant.nx, lambda t: dict.fromkeys(range(cars - 1, 2 * cars - 1), 3 * square(0.45 * t)))
    return Busy(plant, plant(drag=1.2e-3, lag=0.45), 35, np.zeros(plant.nx), pace, np.full(plant.nx, 5e-3))


LATER = {make.__name__: make for make in (crane, platoon)}
"""Problems that the solver was not tuned on."""
SUITE = {make.__name__: make for make in (cart, car, drone, chain, quadrotor, race_car, arm)}
