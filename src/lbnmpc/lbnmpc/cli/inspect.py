"""`lbnmpc inspect`"""

import argparse
import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from gp_learner.recordings.kinds import is_bag
from lbnmpc.cli.options import Report

if TYPE_CHECKING:
    from lbnmpc_core.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="a bag, or a model file")
    parser.add_argument("--plant", default=argparse.SUPPRESS, help="for a model of your own plant, its file")


def run(options: argparse.Namespace) -> Report:
    if options.path.is_file() and not is_bag(options.path):
        return describe_model(load_model(options.path, options))
    from gp_learner.recordings.bag import Bag

    try:
        bag = Bag(options.path)
    except ValueError as error:
        raise ValueError(f"{options.path}: {error}") from None
    counts = {name: bag.counts[name] for name in bag.types}
    rows = [f"{count:9d}  {name}  ({bag.types[name]})" for name, count in counts.items()]
    total = f"{bag.counts.total():9d}  messages in all" if bag.counts else "The bag is empty."
    return {"topics": counts, "types": bag.types, "problems": bag.problems}, "\n".join([*rows, total])


def load_model(path: Path, options: argparse.Namespace) -> "Model":
    from lbnmpc_core.model.file import load
    from lbnmpc_core.plants import find

    return load(path, plant=find(options.plant) if "plant" in options else None)


def describe_model(model: "Model") -> Report:
    verdict, delays = model.verdict, ", ".join(f"{own:.3g}" for own in dict.fromkeys(model.actuators.delay))
    result = {
        "plant": model.plant.name,
        "parameters": model.plant.values,
        **{name: getattr(model, name) for name in ("dt", "box", "kernel", "points", "delay", "data")},
        **{name: getattr(model, name) for name in ("lag", "dead_zone", "gain", "bias", "zero", "sensor_noise")},
        "saturation": [limit if limit < math.inf else None for limit in model.actuators.saturation.tolist()],
        "verdict": verdict and asdict(verdict),
    }
    lines = [
        f"plant: {model.plant}",
        f"step: {model.dt:g} s, {model.box} box, input delay {delays} s",
        f"GP: {model.kernel}, {model.points} points" if model.terms else "GP: none",
    ]
    if "transitions" in model.data:
        lines.append(
            f"data: {model.data['transitions']} transitions, and {model.data['unexplained']} left out as unexplained"
        )
    if verdict:
        lines.append(f"gate: {verdict}")
    return result, "\n".join(lines)
