"""How well each measure that is known before a run ranks the models by their cost in closed loop."""

import numpy as np
import pandas as pd

from lbnmpc_core.arrays import Array

TIE = 1.01
"""Cost ratios within this factor count as equal."""
PREDICTORS = {
    "selection_score": "selection score, on the test runs",
    "test_gate_score": "the gate's score, on the test runs",
    "test_error": "one-step error, on the test runs",
    "test_A": "‖A_true − A‖_F, on the test runs",
    "test_B": "‖B_true − B‖₂, on the test runs",
    "gate_score": "the gate's score, on its held-out stretches",
    "validation_error": "one-step error, on the validation set",
    "validation_A": "‖A_true − A‖_F, on the validation set",
    "validation_B": "‖B_true − B‖₂, on the validation set",
}


def models(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each learned model, with the cost ratio of its worst task."""
    learned = table[(table.model == "learned") & (table.error == "")]
    return learned.sort_values("cost_ratio", kind="stable").drop_duplicates("cell", keep="last")


def correlations(table: pd.DataFrame) -> pd.DataFrame:
    rows, ranked = [], models(table)
    for name in (name for name in PREDICTORS if name in ranked):
        predictor, ratio = ranked[[name, "cost_ratio"]].dropna().to_numpy(float).T
        if len(set(_steps(ratio))) > 1 and len(set(predictor)) > 1:
            rows.append([name, len(ratio), spearman(predictor, ratio), concordance(predictor, ratio)])
    return pd.DataFrame(rows, columns=["measure", "models", "spearman", "concordance"])


def spearman(predictor: Array, ratio: Array) -> float:
    """Spearman's ρ, with the cost ratios in steps of 1 %."""
    return float(pd.Series(predictor).rank().corr(pd.Series(_steps(ratio)).rank()))


def concordance(predictor: Array, ratio: Array) -> float:
    """Somers's D: of the pairs whose costs are over 1 % apart, the share in the right order less that in the wrong."""
    signs = pairs = 0
    for own, cost in zip(predictor, ratio, strict=True):
        others = predictor[ratio > TIE * cost]
        signs, pairs = signs + int((others > own).sum() - (others < own).sum()), pairs + len(others)
    return signs / pairs if pairs else np.nan


def _steps(ratio: Array) -> Array:
    return np.floor(np.log(np.maximum(ratio, 1)) / np.log(TIE))
