"""The model and the simulated plant that a subcommand is given."""

import argparse
from pathlib import Path
from typing import Any

from lbnmpc.cli.inspect import load_model
from lbnmpc.cli.options import add_pairs, given
from lbnmpc_core.model.model import Model
from lbnmpc_core.plants import Plant, find
from lbnmpc_core.settings import PlantSettings


def add_arguments(parser: Any) -> None:
    parser.add_argument("--model", type=Path, help="a model file; by default the nominal model")
    parser.add_argument("--rig", help="the simulated plant; by default the model's, with its declared parameters")
    add_pairs(parser, "--rig-parameters", "other values for the simulated plant's parameters")
    parser.add_argument("--noise", type=float, nargs="+", help="of the sensors, for all states or each")


def load(options: argparse.Namespace) -> tuple[Model, Plant, float | list[float]]:
    """The model, the plant, and the noise of its sensors."""
    nominal, noise = PlantSettings.of(given(options, PlantSettings)), options.noise or [0.0]
    if options.model:
        model = load_model(options.model, options).with_parameters(**nominal.parameters)
    else:
        model = Model(nominal.make_plant(), nominal.step)
    rig = find(options.rig or vars(options).get("plant", model.plant.name))(**options.rig_parameters)
    return model, rig, noise if len(noise) > 1 else noise[0]
