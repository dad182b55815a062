"""The proving ground's figures."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from lbnmpc.ground.trials import ACCUSED, COMMISSIONED, IDEAL, NOMINAL, WAYS, Trial
from lbnmpc.studies.workers import Outcome

WORSE = 1.25
"""Learning made a rig worse if a task that the rough model completes is lost, or costs this many times as much."""
_RUN = ["family", "seed", "task"]


def tabulate(outcomes: Mapping[Trial, Outcome]) -> pd.DataFrame:
    """A row for each trial and task. `ratio` is its cost over the ideal controller's, where that one completes."""
    table = pd.DataFrame(
        trial._asdict() | {"task": task, **result, "faults": outcome["faults"], "note": outcome["note"]}
        for trial, outcome in sorted(outcomes.items())
        for task, result in outcome["tasks"].items()
    )
    ideal, nominal = (table[_RUN].merge(table[table.way == way], "left", _RUN) for way in (IDEAL, NOMINAL))
    table["ratio"] = (table.cost / ideal.cost).where(ideal.completed.eq(True))
    learned = ~table.way.isin([IDEAL, NOMINAL, COMMISSIONED])
    worse = nominal.completed.eq(True) & (~table.completed | (table.cost > WORSE * nominal.cost))
    table["worse"] = worse.astype("boolean").where(learned)
    table["lost"] = (nominal.completed.eq(True) & ~table.completed).astype("boolean").where(learned)
    table["gained"], table["gap"] = (nominal.cost - table.cost).where(learned), nominal.cost - ideal.cost
    return table


def learning(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each kind of recording, and one for all. The gap is that between the nominal and the ideal controller
    in the cost of both tasks, over the rigs that have one."""
    learned = table[table.worse.notna()]
    trials = learned.groupby(["way", "family", "seed"]).agg(
        {"note": "first", "worse": "any", "lost": "any", "gained": "sum", "gap": "sum"}
    )
    parts = {way: trials.loc[way] for way in WAYS if way in trials.index} | {"all": trials}
    return pd.DataFrame(
        {
            "recording": way,
            "trials": len(own),
            "passed": own.note.str.startswith("passed").sum(),
            "made worse": own.worse.sum(),
            "of those, lost a task": own.lost.sum(),
            "a column blamed": own.note.str.startswith(ACCUSED).sum(),
            "median gap closed, %": 100 * (own.gained / own.gap)[own.gap > 0].median(),
        }
        for way, own in parts.items()
    )


def by_family(table: pd.DataFrame) -> pd.DataFrame:
    """The six kinds of recording count together, as `learned`."""
    ways = table.way.where(table.way.isin([IDEAL, NOMINAL, COMMISSIONED]), "learned")
    return _figures(table, [table.family, ways])


def by_way(table: pd.DataFrame) -> pd.DataFrame:
    return _figures(table, [table.way])


def _figures(table: pd.DataFrame, groups: list[pd.Series]) -> pd.DataFrame:
    """The shares are of trials, in per cent, and a trial is made worse or hits a stop if any of its tasks does."""
    rows, order = [], [*WAYS, "learned"]
    for key, own in sorted(table.groupby(groups), key=lambda group: (group[0][:-1], order.index(group[0][-1]))):
        trials = own.groupby(["family", "seed", "way"])[["worse", "hits"]].any()
        row = {group.name: value for group, value in zip(groups, key, strict=True)} | {"trials": len(trials)}
        for task, runs in own.groupby("task", sort=False):
            ratios = runs.ratio.dropna()
            row |= {f"{task}: completed, %": 100 * runs.completed.mean()}
            row |= {f"{task}: cost over ideal": ratios.median() if len(ratios) else np.nan}
        row["made worse, %"] = np.nan if key[-1] in (IDEAL, NOMINAL, COMMISSIONED) else 100 * trials.worse.mean()
        rows.append(row | {"hit a stop, %": 100 * trials.hits.mean()})
    return pd.DataFrame(rows)
