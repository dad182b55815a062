"""What a verdict says beside its reason: what was learned, what no recording can tell, and what to record next."""

import numpy as np
from scipy.special import stdtrit

from gp_learner.data.samples import Samples
from gp_learner.fit.confounding import untold_scales
from gp_learner.fit.fitting import Fit
from gp_learner.fit.posterior import BLOCKS
from gp_learner.fit.saturation import narrow_inputs
from gp_learner.fit.unknowns import Fault, Unknowns
from gp_learner.paired import CONFIDENCE
from lbnmpc_core.arrays import Array
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.verdict import Estimate, Verdict
from lbnmpc_core.plants.discrepancy import discrepancy_of

REACH = stdtrit(BLOCKS - 1, (1 + CONFIDENCE) / 2)
"""Half an interval, in standard deviations. It is Student's, since those are estimated from the blocks."""
HALF = 0.5
"""What "most" and "well" mean in the verdict's words."""


def estimates(fit: Fit, model: Model) -> dict[int, Estimate]:
    """By their places in θ: the parameters as `model` has them, and the faults that were kept."""
    unknowns, posterior, found = fit.unknowns, fit.posterior, {}
    centre, plant = posterior.theta.copy(), unknowns.base.plant
    centre[unknowns.physical] = unknowns.parameters.of(model.plant)
    for i in posterior.free[posterior.free < unknowns.noisy.start].tolist():
        thetas = np.tile(centre, (3, 1))
        thetas[:, i] = np.clip(
            centre[i] + np.array([0, -REACH, REACH]) * posterior.stated[i], *np.array(unknowns.bounds)[:, i]
        )
        if i < unknowns.physical.stop:
            own = plant.parameters[unknowns.parameters.free[i]]
            name, unit = own.name, own.unit
            nominal: float | None = float(own.value)
            values = [unknowns.parameters.values(theta[unknowns.physical])[i].item() for theta in thetas]
        else:
            fault = unknowns.faults[i - unknowns.faulty.start]
            (name, unit), nominal = _described(fault, unknowns), {"saturation": None, "gain": 1.0}.get(fault.kind, 0.0)
            values = [_size(fault, unknowns, theta) for theta in thetas]
        found[i] = Estimate(name, unit, nominal, values[0], min(values), max(values), bool(posterior.stated[i] < HALF))
    return found


def _kind(fault: Fault) -> str:
    """A model's delay includes its lag, and the fault is the rest."""
    return "dead_time" if fault.kind == "delay" else fault.kind


def _described(fault: Fault, unknowns: Unknowns) -> tuple[str, str]:
    plant = unknowns.base.plant
    variable = (plant.states if fault.kind == "zero" else plant.inputs)[fault.place or 0]
    name = "the quickest input" if fault.place is None and plant.nu > 1 else variable.name
    return f"{_kind(fault).replace('_', ' ')} of {name}", {"delay": "s", "lag": "s", "gain": ""}.get(
        fault.kind, variable.unit
    )


def _size(fault: Fault, unknowns: Unknowns, theta: Array) -> float:
    actuators, zeros = unknowns.hardware(theta)
    values = zeros if fault.kind == "zero" else getattr(actuators, _kind(fault))
    size = values.min() if fault.place is None else values[fault.place]
    return float(size if size < np.inf else unknowns.largest[fault.place])


def remarks(fit: Fit, model: Model) -> list[str]:
    notes = []
    for group, names in untold_scales(model.plant).items() if fit.unknowns.parameters else ():
        inputs = ", ".join(model.plant.inputs[j].name for j in group)
        notes.append(
            f"no recording can tell the scale of {inputs} from {', '.join(names)}: the model controls as well either "
            "way, but their values are true only if the commands are in the unit that the plant declares"
        )
    narrow = np.ptp(fit.likelihood.samples.guess, axis=0) < np.pi / 2
    for i in np.flatnonzero(model.zeros * model.plant.space.periodic * narrow):
        notes.append(
            f"{model.plant.names[i]} turned little, so a steady force or a spring would look just like its zero"
        )
    for own in model.plant.parameters:
        if own.spread != 0 and own.value and own.value in (own.minimum, own.maximum):
            notes.append(f"{own.name} lies on its bound, so the other values may be making up for it")
    if model.terms:
        states = ", ".join(dict.fromkeys(discrepancy_of(model.plant).name_of(term.output) for term in model.terms))
        notes.append(f"these parameters hold only together with a GP of {model.points} points on {states}")
    if fit.posterior.temperature > 1 / HALF:
        wider = np.sqrt(fit.posterior.temperature)
        notes.append(
            f"the residuals show that the physics lacks something, so the intervals are {wider:.2g} times as wide"
        )
    return notes


def advice(samples: Samples, goal: Array, limits: Array, verdict: Verdict) -> list[str]:
    """For a controller with this `goal` (nx,), and these `limits` (2, nu) on its inputs."""
    plant, notes, moving = samples.plant, [*verdict.advice], ~samples.resting
    ways = abs(plant.difference(samples.guess[moving], goal)).min(axis=0, initial=np.pi)
    for i in np.flatnonzero(plant.space.periodic & (ways > HALF) & np.isin(np.arange(plant.nx), samples.sensors)):
        where = f"{plant.names[i]} near {goal[i]:.3g}, where it is to be held"
        notes.append(f"motion with {where}: none came within {ways[i]:.2g} rad")
    for entry, sent, stuck, narrow in zip(
        plant.inputs, samples.commands.T, samples.stuck.T, narrow_inputs(samples.sent, limits), strict=True
    ):
        if stuck[moving].sum() > HALF * moving.sum():
            notes.append(f"{entry.name} large enough to keep its joint moving, which mostly stood still")
        elif not np.ptp(sent):
            notes.append(f"motion in which {entry.name} varies")
        elif narrow:
            reach = f"{sent.min():.3g} to {sent.max():.3g}"
            notes.append(f"{entry.name} beyond {reach}, since the controller's range is over twice as wide")
    if not (notes or verdict.passed or verdict.confirming or verdict.column):
        notes.append("wider motion, with an excitation added to the commands")
    return notes
