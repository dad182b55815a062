"""The file that holds a tuner's experiments."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from gp_learner.tuning.optimiser import Experiment
from lbnmpc_core.files import write_atomically

MAX_BYTES = 2**26


class Record(BaseModel):
    """`problem` is all that must be the same for the experiments to be comparable."""

    format: Literal[1]
    problem: dict[str, Any]
    experiments: list[Experiment]


def write(path: Path, problem: dict[str, Any], experiments: Sequence[Experiment]) -> None:
    record = {"format": 1, "problem": _plain(problem), "experiments": [vars(experiment) for experiment in experiments]}
    write_atomically(path, json.dumps(record, indent=1).encode())


def read(path: Path, problem: dict[str, Any] | None = None) -> list[Experiment]:
    """The experiments, which must be of `problem` if that is given. A file that does not exist has none."""
    if not path.exists():
        return []
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than a tuning record can be")
    try:
        record = Record.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise ValueError(f"{path} is not a tuning record, or is damaged: {where} {first['msg']}") from None
    if problem is not None:
        now, then = _plain(problem), record.problem
        for name in sorted(now.keys() | then.keys()):
            if now.get(name) != then.get(name):
                raise ValueError(
                    f"{path} is of another problem, and stays as it is: "
                    f"{name} was {then.get(name, 'the default')}, and is now {now.get(name, 'the default')}"
                )
    return record.experiments


def _plain(problem: dict[str, Any]) -> dict[str, Any]:
    """As it comes back from strict JSON, with an infinite bound as text."""
    return dict(json.loads(json.dumps(problem), parse_constant=str))
