"""`lbnmpc simulate`"""

import argparse
from pathlib import Path

import numpy as np

from lbnmpc.cli.inspect import load_model
from lbnmpc.cli.options import Report, add_pairs, add_settings, given
from lbnmpc.runner import ideal_run, simulate
from lbnmpc_controller.controller import Controller
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import find
from lbnmpc_core.settings import PlantSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, help="a model file; by default the nominal model")
    parser.add_argument("--task", default="", help="by default the plant's first")
    parser.add_argument("--rig", help="the simulated plant; by default the model's, with its declared parameters")
    add_pairs(parser, "--rig-parameters", "other values for the simulated plant's parameters")
    parser.add_argument("--excitation", type=float, default=0.0, help="1 adds the standard excitation to the input")
    parser.add_argument("--noise", type=float, nargs="+", default=[0.0], help="of the sensors, for all states or each")
    parser.add_argument("--seed", type=int, default=0, help="of the excitation and the noise")
    parser.add_argument("-o", "--output", type=Path, help="a new CSV file for what was measured, which `learn` reads")
    add_settings(parser, "nominal model", PlantSettings)
    add_settings(parser, "controller", ControllerSettings, without=("reference", "period", "delay"))


def run(options: argparse.Namespace) -> Report:
    nominal = PlantSettings.of(given(options, PlantSettings))
    if options.model:
        model = load_model(options.model, options).with_parameters(**nominal.parameters)
    else:
        model = Model(nominal.make_plant(), nominal.step)
    rig = find(options.rig or vars(options).get("plant", model.plant.name))(**options.rig_parameters)
    controller = Controller(model, **given(options, ControllerSettings))
    noise = options.noise if len(options.noise) > 1 else options.noise[0]
    result = simulate(controller, rig, options.task, excitation=options.excitation, noise=noise, seed=options.seed)
    ratio = result.cost / ideal_run(rig, options.task, model.dt).cost
    if options.output:
        with options.output.open("x") as file:
            table = np.c_[result.episode.t, result.episode.x, result.episode.u]
            np.savetxt(file, table, delimiter=",", header=",".join(["t", *rig.names]), comments="")
    median, final = float(np.median(result.solve_times)), result.states[-1]
    text = (
        f"cost {result.cost:.2f}, ratio {ratio:.3f}\n"
        f"final state {np.array2string(final, precision=4, suppress_small=True)}\n"
        f"median solve time {median * 1e6:.0f} µs, {result.failures} commands not ok"
    )
    values = {"cost": result.cost, "cost_ratio": ratio, "final_state": final.tolist(), "failures": result.failures}
    return {**values, "solve_time": median}, text
