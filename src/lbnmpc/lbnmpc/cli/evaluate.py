"""`lbnmpc evaluate`"""

import argparse
from pathlib import Path

from gp_learner.calibration import MOST_ROWS, coverage
from gp_learner.recorded import transitions_of
from gp_learner.score import evaluate, selection_score
from lbnmpc.cli import inputs, reporting
from lbnmpc.cli.inspect import load_model
from lbnmpc.cli.options import Report, given
from lbnmpc_core.settings import PlantSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="the model file")
    inputs.add_arguments(parser)
    parser.add_argument("--ahead", type=float, default=0.2, help="seconds to predict ahead (default: %(default)s)")
    parser.add_argument("--against", type=Path, help="a model file to compare with, in place of the nominal model")
    reporting.add_arguments(parser, default=False)


def run(options: argparse.Namespace) -> Report:
    """With no other model named, the comparison is with the one that learning started from."""
    model = load_model(options.model, options)
    fallback = {"plant": model.plant.name, "dt": model.dt, "parameters": model.data.get("nominal", {})}
    if given(options, PlantSettings).keys() & {"parameters"}:
        del fallback["parameters"]
    episodes, nominal = inputs.load(options, fallback)
    models = {"model": model, "baseline": load_model(options.against, options) if options.against else nominal}
    errors = {name: evaluate(own, episodes, ahead=options.ahead) for name, own in models.items()}
    scores = {name: selection_score(own, episodes) for name, own in models.items()}
    rows = [
        f"{f'{state.name}, {state.unit}':<20}{errors['model'][state.name]:12.4g}{errors['baseline'][state.name]:12.4g}"
        for state in model.plant.states
    ]
    rows.append(f"{'selection score':<20}{scores['model']:12.4g}{scores['baseline']:12.4g}")
    covered = None
    if model.uncertainty:
        data = transitions_of(episodes, model)
        covered = coverage(model, data[:: len(data) // MOST_ROWS + 1])
        shares = ", ".join(f"{name} {share:.1%}" for name, share in covered.items())
        rows.append(f"steps inside the model's 95 % interval: {shares}")
    heading = f"{f'RMSE {options.ahead:g} s ahead':<20}{'model':>12}{'baseline':>12}"
    text = "\n".join([heading, *rows, f"baseline: {options.against or nominal.plant}"])

    def write(folder: Path) -> Path:
        from lbnmpc.reports.model import write_model_report

        title = f"{options.model.name}, on {', '.join(path.name for path in options.recordings)}"
        return write_model_report(folder, title, model, models["baseline"], episodes)

    result = {"ahead": options.ahead, "rmse": errors["model"], "baseline_rmse": errors["baseline"]}
    result |= {"score": scores["model"], "baseline_score": scores["baseline"], "coverage": covered}
    return reporting.with_report((result, text), options, f"evaluate_{options.model.stem}", write)
