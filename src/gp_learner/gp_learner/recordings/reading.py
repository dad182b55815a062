"""Any recording as episodes."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from gp_learner.recordings.columns import TIME, WHERE, Columns, sources
from gp_learner.recordings.formulas import ROW, Formula
from gp_learner.recordings.kinds import is_bag
from gp_learner.recordings.stitching import stitch
from lbnmpc_core.episode import Episode
from lbnmpc_core.mapping import Source
from lbnmpc_core.names import unknown
from lbnmpc_core.plants import SHIPPED, Plant, cartpole, find
from lbnmpc_core.settings import PlantSettings

ROLES = ("transitions", "joint_states", "poses", "commands")


@dataclass(frozen=True)
class Recording:
    """`nominal` is the model that the logger was set to. It is data: a plant's file that it names is never run."""

    episodes: list[Episode]
    nominal: PlantSettings | None = None


def read(
    path: str | PathLike[str],
    *,
    plant: Plant | None = None,
    columns: Columns | None = None,
    topics: Mapping[str, str] | None = None,
    where: str = "",
    step: float | None = None,
) -> list[Episode]:
    """A list of the episodes in the bag or table at `path`.

    `columns` says which column, or which joint of a bag, holds each variable of `plant` (by default the
    cart-pendulum), where that is not the one of the same name. `topics` names the topic of the `transitions`, or of
    the `joint_states` or `poses` and the `commands`, where a bag has several.

    In a table, a formula of its columns may stand for a column's name, and `where` is one that chooses the rows.
    `step` is the seconds from row to row, where there is no column for the time.
    """
    return open_recording(Path(path), plant, columns or {}, topics or {}, where, step).episodes


def open_recording(
    path: Path,
    plant: Plant | None,
    columns: Columns,
    topics: Mapping[str, str],
    where: str = "",
    step: float | None = None,
) -> Recording:
    for role in set(topics) - {*ROLES, *(plant.signal_names if plant else ())}:
        raise unknown("kind of topic", role, ROLES)
    try:
        if not path.exists():
            raise ValueError("it does not exist")
        if is_bag(path):
            if where or step is not None:
                raise ValueError("`where` and `step` are for the rows of a table, and this is a bag")
            return _from_bag(path, plant or (cartpole if columns else None), columns, topics)
        from gp_learner.recordings.table import read_table

        named = sources(plant or cartpole, columns)
        if step is not None:
            if not 0 < step < math.inf or TIME in named:
                raise ValueError(f"`step` is the positive seconds between rows, in place of a column for t, not {step}")
            named[TIME] = Source(name=f"{ROW} * {float(step)}")
        if where:
            Formula(where)
            named[WHERE] = Source(name=where)
        return Recording(read_table(path, plant or cartpole, named))
    except (ValueError, OSError) as error:
        raise ValueError(f"{path}: {error}") from None


def _from_bag(path: Path, plant: Plant | None, columns: Columns, topics: Mapping[str, str]) -> Recording:
    from gp_learner.recordings.bag import NOMINAL, TRANSITION, Bag
    from gp_learner.recordings.joints import COMMANDS, JOINT_STATE, read_joints
    from gp_learner.recordings.poses import POSES, TWISTS, read_poses
    from gp_learner.recordings.series import SIGNALS

    bag = Bag(path, keep=(TRANSITION, JOINT_STATE, COMMANDS, *POSES, *TWISTS, *SIGNALS))
    if not bag.counts:
        raise ValueError("the bag is empty")
    if bag.topics(TRANSITION) and "joint_states" not in topics:
        chosen = [name for name in bag.topics(TRANSITION) if topics.get("transitions", name) == name]
        if len(chosen) != 1:
            raise ValueError(f"its transitions are on {', '.join(bag.topics(TRANSITION))}: name one with `topics`")
        nominal = PlantSettings.of(json.loads(bag.metadata[NOMINAL])) if NOMINAL in bag.metadata else None
        own = find(nominal.plant) if nominal and nominal.plant in SHIPPED else plant
        return Recording(stitch((message for _, message in bag.messages(chosen[0])), path.name, own), nominal)
    if plant and bag.topics(*POSES) and ("poses" in topics or (bag.topics(*TWISTS) and "joint_states" not in topics)):
        return Recording(read_poses(bag, plant, sources(plant, columns), topics, path.name))
    if bag.topics(JOINT_STATE):
        return Recording(read_joints(bag, plant, sources(plant, columns) if plant else {}, topics, path.name))
    found = ", ".join(f"{name} ({kind})" for name, kind in bag.types.items() if bag.counts[name])
    raise ValueError(
        f"it has neither transitions nor joint states, nor for a `plant` poses with twists. Its topics are {found}"
    )
