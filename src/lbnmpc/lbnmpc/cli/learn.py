"""`lbnmpc learn`"""

import argparse
import logging
from pathlib import Path

from gp_learner.learning import learn
from gp_learner.settings import LearningSettings
from lbnmpc.cli import inputs, reporting
from lbnmpc.cli.inspect import describe_model
from lbnmpc.cli.options import Report, add_settings, given
from lbnmpc.graph.config import read_sections
from lbnmpc.graph.graphs import controller_of
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.model.archive import encode
from lbnmpc_core.model.file import load, store
from lbnmpc_core.settings import PlantSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, help="the model file; by default the next free model_N.model here")
    parser.add_argument("--config", type=Path, help="a robot's YAML file, for the nominal model and the controller")
    reporting.add_arguments(parser, default=True)
    add_settings(parser, "learning", LearningSettings)


def run(options: argparse.Namespace) -> Report:
    output = options.output
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise ValueError(f"{output} cannot be written: name a file in a folder that exists")
    control = controller_of(read_sections(options.config)) if options.config else None
    episodes, nominal = inputs.load(options, PlantSettings.within(control).model_dump() if control else {})
    if output and output.exists():
        try:
            load(output, plant=nominal.plant)
        except ValueError:
            raise ValueError(f"{output} exists and is not a model of this plant, so it is not replaced") from None
    settings = given(options, LearningSettings)
    model = learn(
        episodes,
        nominal,
        controller=control and ControllerSettings.within(control),
        progress=logging.getLogger("lbnmpc").info,
        **settings,
    )
    refused = not (model.verdict and model.verdict.passed)
    # A refused model is kept only if the user named its kind, and it never takes another's place.
    wanted = not refused or (bool(settings.keys() & {"kernel", "points"}) and not (output and output.exists()))
    path = (output or store(encode(model), Path())) if wanted else None
    if wanted and output:
        model.save(output)
    result, text = describe_model(model)
    if not wanted:  # the lines above the gate's are those of the nominal model
        text = f"gate: {model.verdict}"
    untouched = f"{output} is left as it was" if output and output.exists() else "nothing was saved"
    name = path or output or Path("refused")

    def write(folder: Path) -> Path:
        from lbnmpc.reports.model import write_model_report

        return write_model_report(folder, f"{name.name}, on the data that it learned from", model, nominal, episodes)

    result |= {"model": path and str(path), "refused": refused}
    text += f"\nsaved: {path}" if path else f"\n{untouched}"
    return reporting.with_report((result, text), options, f"learn_{name.stem}", write)
