"""`lbnmpc tune`"""

import argparse
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from lbnmpc.cli import simulation
from lbnmpc.cli.options import Report, add_settings
from lbnmpc.tuning.settings import RECORD, TuningSettings
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.files import new_folder
from lbnmpc_core.settings import PlantSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--experiments", type=int, default=15, help="how many in all; by default 15")
    parser.add_argument(
        "-o", "--output", type=Path, help="the run's folder, by default a new one in runs/; a run that is there resumes"
    )
    add_settings(parser, "tuning", TuningSettings)
    simulation.add_arguments(
        parser.add_argument_group("in the simulator, or with --rig mujoco on that rig's own graph")
    )
    group = parser.add_argument_group("on a running ROS graph, whose controller gives the model and the start")
    group.add_argument("--live", action="store_true", help="experiment on the graph in this ROS domain")
    group.add_argument("--namespace", default="", help="of its nodes")
    group.add_argument(
        "--arm", action="store_true", help="arm the bridge, which moves the robot, and disarm at the end"
    )
    add_settings(parser, "nominal model", PlantSettings)
    add_settings(parser, "controller to start from", ControllerSettings, without=("period", "delay"))


def run(options: argparse.Namespace) -> Report:
    from gp_learner.tuning.optimiser import MAX_EXPERIMENTS
    from lbnmpc.cli.rigs import rig_of
    from lbnmpc.tuning.session import conduct

    if not 1 <= options.experiments <= MAX_EXPERIMENTS:
        raise ValueError(f"--experiments must be 1 to {MAX_EXPERIMENTS}, but is {options.experiments}")
    with _own_folder(options.output) as folder, rig_of(options, folder) as (tuner, rig):
        logging.getLogger("lbnmpc").info("Each experiment is saved. The same command with -o %s resumes.", folder)
        result = conduct(tuner, rig, options.experiments, folder)
    start = f"{result['start_cost']:.4g}" if result["start_cost"] else "aborted"
    values = [f"{name}: {' '.join(f'{v:.4g}' for v in value)}" for name, value in result["parameters"].items()]
    files = [f"parameters: {result['yaml']}", f"report: {result['report']}"]
    return result, "\n".join([f"cost {result['cost']:.4g}, from {start} at the start", *values, *files])


@contextmanager
def _own_folder(output: Path | None) -> Iterator[Path]:
    """It is new, empty or a tuning run's, and no other run uses it. If it was made for nothing, it goes again."""
    made = not (output and output.exists())
    folder = output.resolve() if output else new_folder(Path("runs"))
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", blocking=False)
    if not (folder / RECORD).exists() and {path.name for path in folder.iterdir()} - {".lock", "graph"}:
        raise ValueError(f"{folder} holds other files, and no tuning run: name a new folder")
    try:
        lock.acquire()
    except Timeout:
        raise ValueError(f"another run is using {folder}") from None
    try:
        yield folder
    finally:
        Path(lock.lock_file).unlink()
        lock.release()
        if made:
            with suppress(OSError):
                folder.rmdir()
