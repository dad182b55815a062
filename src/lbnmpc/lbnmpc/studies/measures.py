"""What a study measures of a model, given the true one."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from gp_learner.data.transitions import Transitions
from lbnmpc.runner import Run
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.terms import Activation, Profile, Term
from lbnmpc_core.plants import Plant

AT_REST = 0.01
"""An input this close to its reference, as a share of its largest swing, counts as near zero."""
ARRIVED = 0.1
"""A task is completed if each position stays this close to the ideal run's for the last `LAST` seconds."""
LAST = 0.5


def moving(plant: Plant, data: Transitions) -> np.ndarray:
    """False where all inputs are near zero. The task is done there, and such points would swamp the rest."""
    swing = abs(data.u - plant.input_reference)
    return (swing >= AT_REST * swing.max(axis=0)).any(axis=1)


def fit(where: str, model: Model, true: Model, data: Transitions) -> dict[str, float]:
    """The RMS error in one step, of each output and of all, and the mean ‖A_true − A‖_F and ‖B_true − B‖₂."""
    if not len(data):
        return {}
    plant = model.plant
    errors = np.sqrt(np.mean(data.errors(model)[:, plant.space.dynamic] ** 2, axis=0))
    A, B = (a - b for a, b in zip(true.jacobians(data.x, data.u), model.jacobians(data.x, data.u), strict=True))
    return {
        f"{where}_error": float(np.linalg.norm(errors)),
        **{
            f"{where}_error_{plant.names[i]}": float(error)
            for i, error in zip(plant.space.dynamic, errors, strict=True)
        },
        f"{where}_A": float(np.linalg.norm(A, axis=(1, 2)).mean()),
        f"{where}_B": float(np.linalg.norm(B, 2, axis=(1, 2)).mean()) if np.isfinite(B).all() else np.inf,
    }


def control(plant: Plant, run: Run, ideal: Run) -> dict[str, Any]:
    """`distance` is the RMS length of the state's difference from the ideal run's, and `early_distance` that over
    the first sixth of the task. `offset` is the last difference."""
    difference, t = plant.difference(run.states, ideal.states), run.episode.t
    late = difference[t >= t[-1] - LAST][:, plant.space.coordinates]
    return {
        "cost": run.cost,
        "cost_ratio": run.cost / ideal.cost if np.isfinite(run.cost) else np.inf,
        "completed": bool((abs(late) <= ARRIVED).all()),
        **{f"offset_{plant.names[i]}": float(abs(difference[-1, i])) for i in plant.space.coordinates},
        "distance": float(np.sqrt(np.mean(np.sum(difference**2, axis=1)))),
        "early_distance": float(np.sqrt(np.mean(np.sum(difference[t <= t[-1] / 6] ** 2, axis=1)))),
        "failures": run.failures,
        "solve_time": float(np.median(run.solve_times)),
    }


def gp_points(model: Model, data: Transitions) -> np.ndarray:
    """Which transitions are among the GP's points: the thesis's training set, with the rest for validation."""
    found = np.zeros(len(data), dtype=bool)
    for term in model.terms:
        distances, rows = KDTree(_features(term, np.c_[data.x, data.u])).query(term.centres)
        found[rows[distances < 1e-9]] = True
    return found


def _features(term: Term, values: Array) -> Array:
    for layer in term.layers:
        values = values @ layer.weight.T + layer.bias
        kinds = [layer.activation == Activation.SINE, layer.activation == Activation.TANH]
        values = np.select(kinds, [np.sin(values), np.tanh(values)], values)
    return values[:, : term.centres.shape[1]]


def frequencies(model: Model) -> dict[str, float]:
    """μ of each spectral component on raw inputs, as `frequency_OUTPUT_COMPONENT_INPUT`, in rad per unit."""
    names = model.plant.names
    found: dict[str, float] = {}
    for output in model.plant.space.dynamic:
        waves = [term for term in model.terms if term.output == output and _is_raw_wave(term)]
        for component, term in enumerate(waves, 1):
            mu = term.layers[1].weight[-1] @ term.layers[0].weight
            found |= {f"frequency_{names[output]}_{component}_{n}": float(f) for n, f in zip(names, mu, strict=True)}
    return found


def _is_raw_wave(term: Term) -> bool:
    raw = len(term.layers) == 2 and (term.layers[0].activation == Activation.IDENTITY).all()
    return bool(raw and term.profile != Profile.POWER and term.weights.shape[1] == 2)
