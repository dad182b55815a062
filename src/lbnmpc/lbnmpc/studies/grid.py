"""One grid's results, arranged by its factors."""

from typing import Any

import numpy as np
import pandas as pd

from lbnmpc.studies.plan import Study


class Grid:
    """The last factor that varies is the one `compared`. The first is `swept` if it takes three or more numbers."""

    def __init__(self, study: Study, name: str, table: pd.DataFrame) -> None:
        self.name, self.rows, factors = name, table[table.grid == name], study.factors(name)
        self.varying = [factor for factor in factors if self.rows[factor].nunique(dropna=False) > 1]
        self.fixed = [factor for factor in factors if factor not in self.varying]
        self.compared = self.varying[-1:]
        first = next((factor for factor in study.grids[name] if factor in self.varying), None)
        numeric = first and all(type(value) in (int, float) for value in factors[first])
        self.swept = first if numeric and self.rows[first].nunique() > 2 else None

    def labels(self, factors: list[str], rows: pd.DataFrame | None = None) -> pd.Series:
        """Each row's values of `factors`, in words."""
        rows = self.rows if rows is None else rows
        words = [[_word(factor, value) for value in rows[factor]] for factor in factors]
        return pd.Series([", ".join(own) for own in zip(*words, strict=True)] or self.name, rows.index)

    def split(self, factors: list[str], rows: pd.DataFrame | None = None) -> dict[str, pd.DataFrame]:
        """The rows for each combination of `factors`, in the file's order."""
        rows = self.rows if rows is None else rows
        return {str(text): own for text, own in rows.groupby(self.labels(factors, rows), sort=False)}

    def summary(self) -> pd.DataFrame:
        """Cost ratios over the seeds. A cell that failed counts as not completed, and has no ratio."""
        return pd.DataFrame(
            {
                "case": case,
                "task": task,
                "median": runs.cost_ratio.median(),
                "best": runs.cost_ratio.min(),
                "worst": runs.cost_ratio.max(),
                "completed": int(runs.completed.sum()),
                "seeds": len(runs),
            }
            for case, own in self.split(self.varying).items()
            for task, runs in own.groupby("task", sort=False)
        )

    def paired(self, rows: pd.DataFrame, column: str) -> dict[tuple[str, str], pd.Series]:
        """By case and value of the compared factor: each seed's `column` over that with the factor's first value."""
        ratios: dict[tuple[str, str], pd.Series] = {}
        for case, own in self.split(self.varying[:-1], rows).items():
            (_, first), *others = self.split(self.compared, own.set_index("seed")).items()
            ratios |= {(case, value): (other[column] / first[column]).dropna() for value, other in others}
        return ratios


def _word(factor: str, value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return factor if value else f"no {factor}"
    if isinstance(value, str):
        return f"{value} recipe" if factor == "recipe" else value
    return f"default {factor}" if pd.isna(value) else f"{factor} {value:g}"
