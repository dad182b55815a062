"""`lbnmpc inspect`"""

import argparse
import math
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from lbnmpc.cli.options import Report

if TYPE_CHECKING:
    from lbnmpc_core.model.model import Model

_FORMS = {"count": "9d", "rate": "9.4g", "gap": "9.3g", "low": "10.4g", "high": "10.4g"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="a bag, a table or a model file")
    parser.add_argument(
        "--plant", default=argparse.SUPPRESS, help="the plant that it is of: a shipped one's name, or your own file"
    )


def run(options: argparse.Namespace) -> Report:
    path = options.path
    if path.is_file() and (path.suffix == ".model" or (path.suffix != ".npz" and zipfile.is_zipfile(path))):
        return describe_model(load_model(path, options))
    from gp_learner.recordings.describing import UNKNOWN, describe
    from lbnmpc_core.plants import find

    plant = find(getattr(options, "plant", "cartpole"))
    found, lines = describe(path, plant), [f"{'count':>9} {'rate, Hz':>9} {'gap, s':>9} {'lowest':>10} {'highest':>10}"]
    for name, own in found["series"].items():
        cells = (f"{own[key]:{form}}" if key in own else " " * int(float(form[:-1])) for key, form in _FORMS.items())
        lines.append(
            f"{' '.join(cells)}  {name}" + (f"  ({found['types'][name]})" if name in found.get("types", ()) else "")
        )
    if "topics" in found:
        total = sum(found["topics"].values())
        lines.append(f"{total:9d}  messages in all" if total else "The bag is empty.")
    if found["options"]:
        arguments = " ".join(found["options"])
        lines.append(
            f"To read it as {plant.name}: {arguments}" + f", with each {UNKNOWN} filled in" * (UNKNOWN in arguments)
        )
    elif "topics" not in found:
        readable = f"It has the columns of {plant.name}, and needs no options."
        lines += [f"It cannot be read as it is: {problem}" for problem in found["problems"]] or [readable]
    return found, "\n".join(lines)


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
