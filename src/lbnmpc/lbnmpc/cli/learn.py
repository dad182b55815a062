"""`lbnmpc learn`"""

import argparse
import logging
from pathlib import Path

from gp_learner.learning import learn
from gp_learner.settings import LearningSettings
from lbnmpc.cli import inputs, reporting
from lbnmpc.cli.inspect import describe_model
from lbnmpc.cli.options import Report, add_settings, given
from lbnmpc_core.model.file import encode, load, store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, help="the model file; by default the next free model_N.model here")
    reporting.add_arguments(parser, default=True)
    add_settings(parser, "learning", LearningSettings)


def run(options: argparse.Namespace) -> Report:
    output = options.output
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise ValueError(f"{output} cannot be written: name a file in a folder that exists")
    episodes, nominal = inputs.load(options, {})
    if output and output.exists():
        try:
            load(output, plant=nominal.plant)
        except ValueError:
            raise ValueError(f"{output} exists and is not a model of this plant, so it is not replaced") from None
    model = learn(episodes, nominal, progress=logging.getLogger("lbnmpc").info, **given(options, LearningSettings))
    if output:
        model.save(output)
    path = output or store(encode(model), Path())
    result, text = describe_model(model)

    def write(folder: Path) -> Path:
        from lbnmpc.reports.model import write_model_report

        return write_model_report(folder, f"{path.name}, on the data that it learned from", model, nominal, episodes)

    outcome = {"model": str(path), **result}, f"{text}\nsaved: {path}"
    return reporting.with_report(outcome, options, f"learn_{path.stem}", write)
