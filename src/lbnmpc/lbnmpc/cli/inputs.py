"""The recordings and the nominal model that a subcommand is given."""

import argparse
from pathlib import Path
from typing import Any

from gp_learner.recordings.reading import open_recording
from lbnmpc.cli.options import add_pairs, add_settings, given
from lbnmpc_core import plants
from lbnmpc_core.episode import Episode
from lbnmpc_core.model.model import Model
from lbnmpc_core.settings import PlantSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recordings",
        nargs="+",
        type=Path,
        metavar="RECORDING",
        help="a bag, or a table: CSV, TSV, Parquet, .mat or .npz",
    )
    group = parser.add_argument_group("recordings")
    add_pairs(
        group, "--columns", "the column or joint of each variable, such as t=time p=cart_pos, or a formula of columns"
    )
    group.add_argument("--where", default="", metavar="FORMULA", help="the rows of a table to use, such as 'z > 0.5'")
    group.add_argument("--step", type=float, metavar="SECONDS", help="from row to row, in a table with no time")
    add_pairs(group, "--scale", "a variable's factor to the plant's unit, such as t=0.001")
    add_pairs(group, "--sign", "-1 for a variable that counts the other way")
    add_pairs(group, "--offset", "added to a variable last, such as theta=3.14159")
    add_pairs(
        group,
        "--topics",
        "the topic of the transitions, joint_states, poses, commands or a signal, where a bag has several",
    )
    add_settings(parser, "nominal model (by default the one that our logger was set to)", PlantSettings)


def load(options: argparse.Namespace, fallback: dict[str, Any]) -> tuple[list[Episode], Model]:
    """The episodes, and the nominal model: as the options say, or else the first bag, or else `fallback`."""
    columns: dict[str, dict[str, Any]] = {}
    for field, values in {
        "name": options.columns,
        **{k: vars(options)[k] for k in ("scale", "sign", "offset")},
    }.items():
        for variable, value in values.items():
            columns.setdefault(variable, {})[field] = value
    asked = given(options, PlantSettings)
    plant = PlantSettings.of({**fallback, **asked}).make_plant()
    recordings = [
        open_recording(path, plant, columns, options.topics, options.where, options.step) for path in options.recordings
    ]
    logged = next((recording.nominal for recording in recordings if recording.nominal), None)
    if logged and logged.plant not in plants.SHIPPED:
        if "plant" not in asked:
            raise ValueError(
                f"the bag is of a plant of your own ({Path(logged.plant).name}): name its file with --plant"
            )
        logged = logged.changed({"plant": asked["plant"]})
    base = logged.model_dump() if logged and asked.get("plant", logged.plant) == logged.plant else fallback
    parameters = {**base.get("parameters", {}), **asked.get("parameters", {})}
    settings = PlantSettings.of({**base, **asked, "parameters": parameters})
    episodes = [episode for recording in recordings for episode in recording.episodes]
    return episodes, Model(settings.make_plant(), settings.step)
