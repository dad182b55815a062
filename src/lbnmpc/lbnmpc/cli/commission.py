"""`lbnmpc commission`"""

import argparse
import logging
import sys
from dataclasses import asdict
from pathlib import Path

from lbnmpc.cli.options import Report
from lbnmpc_core.prerequisites import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="the checks by hand are done: do not ask")
    parser.add_argument("--namespace", default="", help="of the graph's nodes")
    parser.add_argument("--wait", type=float, default=60, help="seconds to wait for the graph; by default 60")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="the report gets a new folder in this one")


def run(options: argparse.Namespace) -> Report:
    require("rclpy", "lbnmpc_msgs")
    from lbnmpc.commissioning.node import on_graph
    from lbnmpc.commissioning.procedure import CHECKS, commission
    from lbnmpc.reports.commissioning import summary, write_report
    from lbnmpc_core.files import new_folder

    with on_graph(options.namespace, options.wait) as site:
        if not options.yes:
            _ask(CHECKS)
        folder, plant = new_folder(options.runs, "commissioning"), site.bridge.make_plant()
        result = commission(site, logging.getLogger("lbnmpc").info)
    result.report = str(write_report(folder, result, plant))
    responses = [own._asdict() for own in result.responses]
    return asdict(result) | {"responses": responses, "refused": not result.ok}, summary(result, plant)


def _ask(checks: tuple[str, ...]) -> None:
    print("The rig is about to move by itself. Software cannot check the following.", file=sys.stderr)
    for check in checks:
        print(f"{check} Is that so? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise ValueError("nothing has moved: make that check first. A script confirms them all with --yes")
