"""A run of experiments, and the files that it leaves."""

import logging
from pathlib import Path
from typing import Any, Protocol

import yaml
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from gp_learner.tuning.spaces import ControllerParameters
from lbnmpc.tuning.report import write_report
from lbnmpc.tuning.settings import RESULT
from lbnmpc.tuning.signals import uninterrupted
from lbnmpc.tuning.tuner import Tuner
from lbnmpc_core.files import write_atomically

HOPELESS = 5
"""So many aborted experiments in a row end the run."""


class Testbed(Protocol):
    def run(self, parameters: ControllerParameters) -> tuple[float | None, str]: ...

    def keep(self, parameters: ControllerParameters) -> None: ...


def conduct(tuner: Tuner, rig: Testbed, experiments: int, folder: Path) -> dict[str, Any]:
    """Go on until the tuner has that many experiments. The first is the start, which all others have to beat."""
    _keep_best(tuner, rig, folder)
    done, hopeless = len(tuner.experiments), False
    with logging_redirect_tqdm():
        for number in tqdm(range(done, experiments), "experiments", experiments, initial=done, disable=None):
            parameters = tuner.ask() if number else tuner.start
            cost, note = rig.run(parameters)
            with uninterrupted():
                tuner.tell(parameters, cost, note)
                _keep_best(tuner, rig, folder)
            outcome = f"aborted, since {note}" if cost is None else f"cost {cost:.4g}"
            logging.getLogger("lbnmpc").info("Experiment %d of %d: %s", number + 1, experiments, outcome)
            if hopeless := [experiment.cost for experiment in tuner.experiments[-HOPELESS:]] == [None] * HOPELESS:
                break
    report, best = write_report(folder, tuner), tuner.best
    if best is None or hopeless:
        which = f"the last {HOPELESS} experiments were" if best else "every experiment was"
        raise ValueError(f"{which} aborted: the model may be further off than its uncertainty says. See {report}")
    return {
        "parameters": best.parameters,
        "gain": tuner.gain(best.parameters).tolist(),
        "cost": best.cost,
        "start_cost": tuner.experiments[0].cost,
        "experiments": [vars(experiment) for experiment in tuner.experiments],
        "yaml": str(folder / RESULT),
        "report": str(report),
    }


def _keep_best(tuner: Tuner, rig: Testbed, folder: Path) -> None:
    best = tuner.best
    if best:
        more = {"terminal_weights": "lqr"} if tuner.settings.tune == "lqr" else {}  # which makes the NMPC that LQR
        content = {"/**": {"ros__parameters": best.parameters | more}}  # `ros2 param load` takes no other wildcard
        write_atomically(folder / RESULT, yaml.safe_dump(content, default_flow_style=None, width=10_000).encode())
    rig.keep(best.parameters if best else tuner.start)
