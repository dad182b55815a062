"""The one rule by which a model is clearly better than another."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from lbnmpc_core.arrays import Array

CONFIDENCE = 0.95
"""Of each one-sided test, and of each interval that is stated."""
FELT = np.log(1.05)
"""A ratio nearer to one than this is no difference, however sure."""
DEARER = 1.25
"""A ratio that is a loss or a gain by itself: in the cost of a single run, or in what a GP has to bring."""


@dataclass(frozen=True)
class Comparison:
    """For each column of two tables of errors: the `ratios` of their means, and whether the first is clearly
    `better` or clearly `worse`."""

    ratios: Array
    better: np.ndarray
    worse: np.ndarray

    @classmethod
    def of(cls, errors: Array, others: Array) -> "Comparison":
        """Student's paired test on the log errors (blocks, columns), of which NaN are missing. One column that is
        worse is a veto, so for that the level is shared among the columns, as Bonferroni has it.

        Half of their mean is added to each, or the quietest blocks would decide. What happens in few blocks, such as a
        contact, escapes a t-test. So the first is also better if it halves the error, and no single block carries that.
        """
        known = np.isfinite(errors + others)
        errors, others = np.where(known, errors, 0), np.where(known, others, 0)
        usual = (errors + others).sum(axis=0) / np.maximum(2 * known.sum(axis=0), 1)
        logs = np.where(known, np.log((errors + usual / 2 + 1e-300) / (others + usual / 2 + 1e-300)), np.nan)
        counts = np.isfinite(logs).sum(axis=0)
        mean, freedom = np.nansum(logs, axis=0) / np.maximum(counts, 1), np.maximum(counts - 1, 1)
        error = np.sqrt(np.nansum((logs - mean) ** 2, axis=0) / freedom / np.maximum(counts, 1))
        levels = np.array([[CONFIDENCE], [1 - (1 - CONFIDENCE) / len(mean)]])
        gain, loss = np.where(counts > 1, stdtrit(freedom, levels) * error, np.inf)
        ratios = (errors.sum(axis=0) + 1e-300) / (others.sum(axis=0) + 1e-300)
        robustly = (DEARER * (errors.sum(axis=0) - errors) < others.sum(axis=0) - others).all(axis=0)
        return cls(
            ratios,
            ((mean < -gain) & (np.log(ratios) < -FELT)) | (robustly & (2 * ratios < 1)),
            (mean > loss) & (np.log(ratios) > FELT),
        )

    @property
    def wins(self) -> bool:
        return bool(self.better.any() and not self.worse.any())
