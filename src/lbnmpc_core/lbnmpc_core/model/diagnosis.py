"""What is wrong with a plant's equations at a state, in the user's own terms."""

import casadi as ca
import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.description import Description
from lbnmpc_core.model.integration import instabilities
from lbnmpc_core.plants.scales import scales_of

NUDGE = 1e-3
"""In scales: a plant that starts on a singularity is stiffest just beside it."""


def diagnose(model: Description, state: Array, command: Array) -> str:
    """The first equation that is not finite there, or has no derivative, or is too stiff. Empty if all is well."""
    plant, z = model.plant, np.r_[state, command]
    (x, u, p), values = plant.symbols(), list(plant.values.values())
    variables, r = ca.vertcat(x, u), ca.SX(plant.goal)
    groups = {
        "the equation of": (plant.derivative(x, u, p), plant.names),
        "residual": (plant.express(plant.residuals, x=x, u=u, r=r, p=p), None),
        "terminal residual": (plant.express(plant.terminal_residuals, x=x, r=r, p=p), None),
        "constraint": (plant.express(plant.constraints, x=x, u=u, p=p), None),
        "terminal constraint": (plant.express(plant.terminal_constraints, x=x, p=p), None),
    }
    problems: list[tuple[bool, str]] = []
    for kind, (expressions, names) in groups.items():
        for i, expression in enumerate(ca.vertsplit(expressions)):
            function = ca.Function("f", [variables, p], [expression, ca.jacobian(expression, variables)])
            value, slopes = (result.full().ravel() for result in function(z, values))
            read = ca.which_depends(expression, variables, 1, False)
            at = ", ".join(
                f"{name} = {entry:.3g}" for name, entry, used in zip(plant.names, z, read, strict=True) if used
            )
            what = f"{kind} {names[i] if names else i}"
            if not np.isfinite(value).all():
                problems.append((False, f"{what} is not finite at {at}"))
            elif by := [name for name, slope in zip(plant.names, slopes, strict=True) if not np.isfinite(slope)]:
                problems.append((True, f"{what} has no finite derivative by {', '.join(by)} at {at}"))
    jacobian = ca.Function("A", [variables, p], [ca.jacobian(groups["the equation of"][0], x)])
    near = np.array([jacobian(z + side * NUDGE * scales_of(plant), values).full() for side in (0, 1, -1)])
    stiff = instabilities(model.integration, model.dt, near[np.isfinite(near).all(axis=(1, 2))])
    worst = [min(problems, key=lambda problem: problem[0])[1]] if problems else []
    return ", and there ".join([*worst, *stiff[:1]])
