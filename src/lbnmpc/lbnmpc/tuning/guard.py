"""The safety limits that abort an experiment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.plants.space import StateSpace

Watch = Callable[[float, Array, Array, Array], str]
"""From the time, the state, the last input and the reference to a reason to abort, or nothing."""


@dataclass(frozen=True)
class Guard:
    """Each state must stay from `low` to `high`, and within `reach` of its reference.

    The cost, by `weights` on [x, u] and about the input `rest`, must stay within `budget`. That catches a controller
    which chatters at full effort and yet keeps the state in place.
    """

    names: Sequence[str]
    space: StateSpace
    low: Array
    high: Array
    reach: Array
    weights: Array
    rest: Array
    budget: float = np.inf

    def watch(self) -> Watch:
        """For one experiment."""
        spent = before = 0.0

        def check(now: float, x: Array, u: Array, reference: Array) -> str:
            nonlocal spent, before
            spent += (now - before) * np.r_[self.space.difference(x, reference), u - self.rest] ** 2 @ self.weights
            before = now
            return self.breach(x, reference) or f"the cost has passed {self.budget:.4g}" * bool(spent > self.budget)

        return check

    def breach(self, x: Array, reference: Array, *, share: float = 1.0) -> str:
        """Why `x` is not safe with that `share` of the reach, or nothing."""
        error = self.space.difference(x, reference)
        for i in np.flatnonzero(~((self.low <= x) & (x <= self.high) & np.isfinite(x))).tolist():
            return f"{self.names[i]} is {x[i]:.3g}, outside [{self.low[i]:.3g}, {self.high[i]:.3g}]"
        for i in np.flatnonzero(abs(error) > share * self.reach).tolist():
            return f"{self.names[i]} is {abs(error[i]):.3g} from its reference, more than {share * self.reach[i]:.3g}"
        return ""
