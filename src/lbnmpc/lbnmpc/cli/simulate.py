"""`lbnmpc simulate`"""

import argparse
from pathlib import Path

import numpy as np

from lbnmpc.cli import reporting, simulation
from lbnmpc.cli.options import Report, add_settings, given
from lbnmpc.runner import ideal_run, simulate
from lbnmpc_controller.controller import Controller
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.settings import PlantSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    simulation.add_arguments(parser)
    parser.add_argument("--task", default="", help="by default the plant's first")
    parser.add_argument("--excitation", type=float, default=0.0, help="how much to explore; 1 is standard")
    parser.add_argument("--process-noise", type=float, nargs="+", help="a kick in each step, for all states or each")
    parser.add_argument("--seed", type=int, default=0, help="of the excitation and the noise")
    parser.add_argument("-o", "--output", type=Path, help="a new CSV file for what was measured, which `learn` reads")
    reporting.add_arguments(parser, default=False)
    add_settings(parser, "nominal model", PlantSettings)
    add_settings(parser, "controller", ControllerSettings, without=("reference",))


def run(options: argparse.Namespace) -> Report:
    model, rig, noise = simulation.load(options)
    controller = Controller(model, **given(options, ControllerSettings))
    disturbed = {
        "excitation": options.excitation,
        "noise": noise,
        "process_noise": np.squeeze(options.process_noise or 0),
    }
    result = simulate(controller, rig, options.task, seed=options.seed, **disturbed)
    ideal = ideal_run(rig, options.task, model.dt, period=controller.period)
    ratio = result.cost / ideal.cost
    if options.output:
        with options.output.open("x") as file:
            table = np.c_[
                result.episode.t,
                result.episode.x,
                result.episode.u,
                np.reshape(list(result.episode.signals.values()), (-1, len(result.episode))).T,
            ]
            np.savetxt(file, table, delimiter=",", header=",".join(["t", *rig.names, *rig.signal_names]), comments="")
    median, final = float(np.median(result.solve_times)), result.states[-1]
    text = (
        f"cost {result.cost:.2f}, ratio {ratio:.3f}\n"
        f"final state {np.array2string(final, precision=4, suppress_small=True)}\n"
        f"median solve time {median * 1e6:.0f} µs, {result.failures} commands not ok\n{result.trouble}"
    ).strip()
    values = {"cost": result.cost, "cost_ratio": ratio, "final_state": final.tolist(), "failures": result.failures}

    def write(folder: Path) -> Path:
        from lbnmpc.reports.run import write_run_report

        return write_run_report(folder, rig, text, result, ideal.episode)

    return reporting.with_report(({**values, "solve_time": median}, text), options, "simulate", write)
