"""Learning on a vehicle of the proving ground, and how it then follows its tasks."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from cartpole_sim.ground.vehicles import Vehicle, draw
from gp_learner.learning import learn
from lbnmpc.runner import Run, drive
from lbnmpc_controller.controller import Controller
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Task
from lbnmpc_core.plants.quadrotor import rigid_body
from lbnmpc_core.plants.race_car import clearance, half_width

CONFIDENCE = 0.95
"""With which the car races."""
EXCITATION = 0.2
"""In practice. A fifth of the standard, since the paths excite too."""


def run(vehicle: Vehicle, model: Model, task: Task, seed: int, excitation: float = 0.0, **settings: Any) -> Run:
    world = vehicle.world(task, seed)
    return drive(
        Controller(model, **settings), world, vehicle.nominal, task, excitation=excitation, delay=0.0, seed=seed
    )


def learned(vehicle: Vehicle, seed: int) -> Model:
    """From its practice with the nominal model, with default settings."""
    nominal = Model(vehicle.nominal)
    return learn(
        [run(vehicle, nominal, task, seed + k, EXCITATION).episode for k, task in enumerate(vehicle.practice)], nominal
    )


def tracking_error(vehicle: Vehicle, model: Model, seed: int) -> float:
    """The root mean square distance of the positions from their reference, over the vehicle's tasks."""
    runs = [(task, run(vehicle, model, task, seed)) for task in vehicle.tasks]
    errors = np.concatenate([own.states - task.preview(own.episode.t) for task, own in runs])
    return float(np.sqrt(np.mean(np.sum(errors[:, vehicle.nominal.space.positions] ** 2, axis=1))))


def race(vehicle: Vehicle, model: Model, seed: int, confidence: float | None) -> dict[str, float]:
    """The distance driven, the least way to the track's edge, and the least clearance of the obstacle less 1."""
    result = run(vehicle, model, vehicle.tasks[0], seed, confidence=confidence)
    (s, n), signals = result.states.T[:2], result.episode.signals
    edge, obstacle = half_width(s[None]).full()[0] - abs(n), clearance(s, n, *signals.values()).full() - 1
    return {"distance": s[-1], "edge": edge.min(), "obstacle": obstacle.min()}


def trial(family: str, seed: int, *, declared: bool = True) -> dict[str, Any]:
    """How it does `before` and `after` learning. A quadrotor's drag may be left out of its plant: not `declared`."""
    vehicle = draw(family, seed)
    if not declared:
        vehicle = replace(vehicle, nominal=replace(vehicle.nominal, dynamics=rigid_body))
    started = time.perf_counter()
    models = {"before": Model(vehicle.nominal), "after": learned(vehicle, seed)}
    row: dict[str, Any] = {"verdict": models["after"].verdict, "seconds": time.perf_counter() - started}
    if vehicle.true:
        row["true"] = race(vehicle, Model(vehicle.true), seed, None)
        return row | {when: race(vehicle, model, seed, CONFIDENCE) for when, model in models.items()}
    return row | {when: tracking_error(vehicle, model, seed) for when, model in models.items()}
