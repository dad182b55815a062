"""Where a subcommand's report goes."""

import argparse
import logging
from collections.abc import Callable
from pathlib import Path

from lbnmpc.cli.options import Report
from lbnmpc_core.files import new_folder

RUNS = Path("runs")


def add_arguments(parser: argparse.ArgumentParser, *, default: bool) -> None:
    """`default` is whether a report is made unasked."""
    about = f"make an HTML report in this new or empty folder, or else in a new one in {RUNS}/"
    parser.add_argument("--report", nargs="?", type=_unused, const=True, default=default, metavar="FOLDER", help=about)
    if default:
        parser.add_argument("--no-report", dest="report", action="store_false", help="make no report")


def _unused(text: str) -> Path:
    folder = Path(text)
    if folder.suffix == ".html" or (folder.exists() and (not folder.is_dir() or any(folder.iterdir()))):
        raise argparse.ArgumentTypeError(f"{folder} is not a new or empty folder")
    return folder


def with_report(outcome: Report, options: argparse.Namespace, name: str, write: Callable[[Path], Path]) -> Report:
    """The outcome, with the page that `write` makes in a folder. It is not lost for want of a page."""
    if not options.report:
        return outcome
    try:
        page = write(new_folder(RUNS, name) if options.report is True else options.report)
    except (OSError, ValueError) as error:
        logging.getLogger("lbnmpc").warning(f"The report could not be made: {error}")
        return outcome
    return outcome[0] | {"report": str(page)}, f"{outcome[1]}\nreport: {page}"
