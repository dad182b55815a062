"""The functions that a model has learned for its plant's unknowns."""

import numpy as np

from gp_learner.data.transitions import Transitions
from lbnmpc.reports.figures import BLUE, GREY, flowing
from lbnmpc.reports.page import Plot, Section
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants.discrepancy import discrepancy_of

SHOWN = 3
"""The inputs that matter most to each value."""


def learned_functions(model: Model, data: Transitions) -> list[Section]:
    """One section, or none if no unknown was learned."""
    unknowns, nx, plots = discrepancy_of(model.plant), model.plant.nx, list[Plot]()
    outputs = sorted({term.output for term in model.inner_terms})
    if not outputs:
        return []
    p = np.tile(list(model.plant.values.values()), (len(data), 1))
    p[:, np.isin(list(model.plant.values), model.plant.signal_names)] = data.signals
    features = unknowns.features((data.x - model.zeros).T, model.actuators.effect(data.u).T, p.T, 0)[0].full().T
    for number, own in enumerate(unknowns.unknowns):
        values = [output for output in outputs if output - nx in own.values]
        inputs, count = features[:, own.inputs], min(SHOWN, len(own.inputs))
        if not values:
            continue
        lines = np.linspace(inputs.min(axis=0), inputs.max(axis=0), 100)
        sweeps = np.where(np.eye(len(own.inputs), dtype=bool)[:, None], lines, np.median(inputs, axis=0))
        curves, recorded = model.unknown(own.name, sweeps), model.unknown(own.name, inputs)
        figure, axes = flowing(len(values) * count, count, height=1.8)
        for row, output in enumerate(values):
            j = own.values.index(output - nx)
            for axis, i in zip(axes[row * count :], np.argsort(-curves[..., j].std(axis=1))[:count], strict=False):
                axis.plot(inputs[:, i], recorded[:, j], ".", color=GREY, markersize=2, rasterized=True)
                axis.plot(lines[:, i], curves[i, :, j], color=BLUE)
                axis.set_xlabel(own.labels[i], parse_math=False)
                axis.set_ylabel(unknowns.name_of(output), parse_math=False)
        caption = (
            f"{own.name} against each input, with the others at their medians. Dots are its values along the recording."
        )
        plots.append(Plot(f"unknown_{number}", figure, caption))
    return [Section("The functions that were learned", [*plots])]
