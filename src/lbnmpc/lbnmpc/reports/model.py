"""The page of a model: how it predicts some recordings, beside a baseline."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from gp_learner.calibration import MOST_ROWS, coverage
from gp_learner.data.transitions import Transitions
from gp_learner.recorded import transitions_of
from gp_learner.score import motion, rollout
from lbnmpc.reports.figures import BLUE, VERMILION, flowing, label, legend
from lbnmpc.reports.page import Plot, Section, write_page
from lbnmpc.reports.unknowns import learned_functions
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Verdict
from lbnmpc_core.plants import Plant

SHOWN = 240
"""Steps of the recording over which predictions are drawn."""
AHEAD = 20
"""Steps in each of those predictions."""
HORIZON = 40
_STARTS = 1000
Rivals = list[tuple[str, str, Model, Transitions]]
"""Each model with its name and colour, and the recording at its own step and delay."""


def write_model_report(folder: Path, title: str, model: Model, baseline: Model, episodes: Sequence[Episode]) -> Path:
    rivals = [
        (name, colour, own, transitions_of(episodes, own))
        for name, colour, own in [("baseline", VERMILION, baseline), ("model", BLUE, model)]
    ]
    data, verdict = rivals[-1][-1], model.verdict
    gate = f"{'Passed' if verdict.passed else 'Refused'}: {verdict.reason}." if verdict else "It has not been judged."
    with np.errstate(all="ignore"):
        ahead = f"Predictions {AHEAD * model.dt:g} s ahead from recorded states, where the recording moves most."
        predictions = [
            Plot("predictions", _predictions(rivals), ahead),
            Plot("horizon", _horizon(rivals), f"RMS error against the horizon, from up to {_STARTS} starts."),
        ]
    thin = "Steps recorded in each region. Where it is white or pale, the model has little to go on."
    sections = [
        Section("The gate's verdict", [gate, *(_describe(name, own) for name, _, own, _ in rivals[::-1])]),
        *(_findings(verdict) if verdict else []),
        Section("Predictions", predictions),
        *([_uncertainty(model, data[:: len(data) // MOST_ROWS + 1])] if model.uncertainty else []),
        *learned_functions(model, data[:: len(data) // _STARTS + 1]),
        Section("Parameters", [_parameters(model, baseline)]),
        Section("Which inputs matter", [_influence(model, baseline, data[:: max(len(data) // _STARTS, 1)])]),
        Section("Where the data is thin", [Plot("density", _density(model.plant, data), thin)]),
    ]
    return write_page(folder, title, sections)


def _findings(verdict: Verdict) -> list[Section]:
    rows = [(e.name, e.unit, e.nominal, e.value, e.low, e.high, "yes" if e.told else "no") for e in verdict.learned]
    table = pd.DataFrame(rows, columns=["", "unit", "nominal", "fitted", "95 %: from", "to", "told by the recording"])
    parts: dict[str, list[Any]] = {
        "What was learned, and how surely": [*([table] if rows else []), *verdict.remarks],
        "What was left out": [*verdict.left_out],
        "What to record next": [*verdict.advice],
    }
    return [Section(title, own) for title, own in parts.items() if own]


def _describe(name: str, model: Model) -> str:
    gp = f"a GP of {model.points} points ({model.kernel})" if model.terms else "no GP"
    return f"The {name} is a {model.box} box of {model.plant.name}, with {gp} and a step of {model.dt:g} s."


def _predictions(rivals: Rivals) -> Figure:
    *_, model, data = rivals[-1]
    activity = np.r_[0, np.cumsum(np.linalg.norm((data.following - data.x) / motion(data), axis=1))]
    count = min(SHOWN, len(data))
    first = int((activity[count:] - activity[:-count]).argmax())
    figure, axes = flowing(model.plant.nx, 1 + model.plant.nx // 7, height=1.5, sharex=True)
    for name, colour, own, whole in rivals:
        start = min(round(first * model.dt / own.dt), len(whole) - 1)
        part = whole[start : start + round(count * model.dt / own.dt) + 1]
        rows, unbroken = (array[:, ::AHEAD] for array in part.windows(AHEAD))
        ahead = np.where(unbroken[..., None], np.array(list(rollout(own, part, rows))) + part.following[rows], np.nan)
        x = np.concatenate([part.x[rows[:1]], ahead, np.nan * ahead[:1]]).swapaxes(0, 1)  # NaN lifts the pen
        t = (start + rows[0][:, None] + np.arange(AHEAD + 2)) * own.dt
        for i, axis in enumerate(axes):
            axis.plot(t.ravel(), x[..., i].ravel(), color=colour, linewidth=1.3, label=name)
    for axis, state, values in zip(axes, model.plant.states, data.x[first : first + count].T, strict=True):
        axis.plot((first + np.arange(count)) * model.dt, values, color="#ccc", linewidth=5, zorder=1, label="recorded")
        margin = 0.15 * np.ptp(values) + 1e-9
        axis.set(ylabel=label(state.name, state.unit), ylim=(values.min() - margin, values.max() + margin))
    figure.supxlabel("time, s, with the recordings end to end", fontsize=10)
    legend(figure)
    return figure


def _horizon(rivals: Rivals) -> Figure:
    plant = rivals[-1][2].plant
    figure, axes = flowing(plant.nx, height=2.2)
    for name, colour, model, data in rivals:
        rows, unbroken = data.windows(HORIZON, _STARTS)
        squares = np.where(unbroken[..., None], np.array(list(rollout(model, data, rows))) ** 2, 0)
        errors = np.sqrt(squares.sum(axis=1) / unbroken.sum(axis=1)[:, None]).clip(1e-16, 1e6)
        for axis, state, error in zip(axes, plant.states, errors.T, strict=True):
            axis.semilogy(model.dt * np.arange(1, HORIZON + 1), error, color=colour, label=name)
            axis.set(xlabel="horizon, s", ylabel=label(f"error in {state.name}", state.unit))
    legend(figure)
    return figure


def _uncertainty(model: Model, data: Transitions) -> Section:
    deviations, shares = np.median(model.deviation(data.x, data.u, data.signals), axis=0), coverage(model, data)
    rows = [
        (label(s.name, s.unit), own, 100 * shares[s.name])
        for s, own in zip(model.plant.states, deviations, strict=True)
    ]
    text = "On a new recording, about 95 % of the steps should end inside the model's 95 % interval."
    return Section(
        "How sure it is", [text, pd.DataFrame(rows, columns=["state", "median deviation in a step", "inside, %"])]
    )


def _parameters(model: Model, baseline: Model) -> pd.DataFrame:
    rows = [(p.name, p.unit, baseline.plant.values.get(p.name), float(p.value)) for p in model.plant.parameters]
    for kind, before, after in zip(model.actuators._fields, baseline.actuators, model.actuators, strict=True):
        for entry, old, new in zip(model.plant.inputs, before, after, strict=True):
            unit = {"delay": "s", "lag": "s", "gain": ""}.get(kind, entry.unit)
            rows += [(f"{kind.replace('_', ' ')} of {entry.name}", unit, old, new)] * bool(
                old != new or kind == "delay"
            )
    zeros = zip(model.plant.states, baseline.zeros, model.zeros, strict=True)
    rows += [(f"zero of {state.name}", state.unit, old, new) for state, old, new in zeros if old != new]
    return pd.DataFrame(rows, columns=["parameter", "unit", "baseline", "model"])


def _influence(model: Model, baseline: Model, data: Transitions) -> str | Plot:
    """Each entry's typical slope times its spread."""
    plant, rest = model.plant, replace(model, terms=()) if model.terms else Model(baseline.plant, model.dt)
    slopes = np.subtract(
        *(np.concatenate(own.bare.jacobians(data.x, data.u, data.signals), 2) for own in (model, rest))
    )
    spread = np.r_[plant.space.spread(data.x), data.u.std(axis=0)]
    effects = np.sqrt(np.mean(slopes[:, plant.space.dynamic] ** 2, axis=0)) * spread
    if not effects.any():
        return "The model has no GP, and its physics is the baseline's."
    shown = [(plant.states[i], own) for i, own in zip(plant.space.dynamic, effects, strict=True) if own.any()]
    figure, axes = flowing(len(shown), height=0.25 * len(plant.names) + 0.4, sharey=True)
    for axis, (state, effect) in zip(axes, shown, strict=True):
        axis.barh(plant.names, effect, color=BLUE)
        axis.set(xlabel=label(f"effect on {state.name} in a step", state.unit), ylim=(len(effect) - 0.5, -0.5))
    part = "the GP" if model.terms else "the change that the fit made (there is no GP)"
    return Plot("influence", figure, f"The slope of {part} by each variable, times that variable's spread.")


def _density(plant: Plant, data: Transitions) -> Figure:
    space, z = plant.space, np.c_[plant.space.wrap(data.x), data.u]
    loose = [i for i in range(len(plant.names)) if i not in (*space.positions, *space.velocities, 0)]
    pairs = [*space.joints, *((int(space.periodic.argmax()), i) for i in loose)]
    figure, axes = flowing(len(pairs), 3)
    scale = LogNorm(1, max(len(z) / 10, 10))
    for axis, (a, b) in zip(axes, pairs, strict=True):
        counts, across, up = np.histogram2d(z[:, a], z[:, b], 24)
        extent = (*across[[0, -1]], *up[[0, -1]])
        image = axis.imshow(counts.T, "viridis_r", scale, aspect="auto", origin="lower", extent=extent)
        axis.set_xlabel(label(plant.names[a], plant.variables[a].unit))
        axis.set_ylabel(label(plant.names[b], plant.variables[b].unit))
    figure.colorbar(image, ax=axes, label="steps", extend="max")
    return figure
