"""Which inputs of an arm act the wrong way, from its last moments of motion.

A joint that is driven the wrong way falls much as one with an unstated payload does. But a payload weighs on every
joint that carries it, and does not grow when the input does. So each choice of signs gets its most probable parameters.
"""

from collections import deque
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.parameters import FreeParameters
from lbnmpc_core.plants import Plant
from lbnmpc_robot.efforts import SPAN, Moment, fitted, most_probable, values_of, with_some_load

STRONG = np.log(150)
"""The log Bayes factor that Kass and Raftery (1995) call very strong evidence."""
MOMENTS = 4
"""Those that are compared. They do not overlap."""
ROUNDS = 5


class SignTest:
    """`values` are those of all parameters that go with the last wrong sign that it found."""

    def __init__(self, plant: Plant) -> None:
        self._parameters = FreeParameters(plant)
        self.values: Array | None = None
        self._theta, self._past = with_some_load(self._parameters), deque[Moment](maxlen=2 * SPAN * (MOMENTS - 1) + 1)

    def add(self, moment: Moment, unsure: np.ndarray) -> Array:
        """In each step of the model. Gives (nu,): for each input that is `unsure`, 1 if it acts as it should, -1 if the
        other way, and otherwise 0. Meanwhile θ follows the signs as they are, by one step of Gauss-Newton."""
        self._past.appendleft(moment)
        parameters, moments = self._parameters, [*self._past][:: 2 * SPAN]
        rows = np.vstack([own.rows(parameters, self._theta) for own in moments])
        self._theta = most_probable(parameters, rows[:, : len(parameters)], rows[:, len(parameters) :].sum(axis=1))[0]
        shown = self._screened(rows, unsure)
        return shown if shown.min() >= 0 or self._confirmed(moments, np.where(shown < 0, -1, 1)) else 0 * shown

    def _screened(self, rows: Array, unsure: np.ndarray) -> Array:
        """On the linearised `rows`: the signs on which all plausible choices agree."""
        slopes, inputs, rest = np.hsplit(rows, [len(self._theta), -1])
        suspect = unsure & (np.linalg.norm(inputs, axis=0) > 1)
        suspects = np.flatnonzero(suspect).tolist()
        choices = {(), tuple(suspects), *combinations(suspects, 1), *combinations(suspects, 2)}
        signs = np.array([[-1 if j in own else 1 for j in range(len(unsure))] for own in choices])
        misfits = np.array([most_probable(self._parameters, slopes, inputs @ own + rest[:, 0])[1] for own in signs])
        plausible = signs[misfits < misfits.min() + STRONG]
        explained = misfits.min() < STRONG + len(rest) / 2  # a knock or an end stop fits no choice
        return np.asarray(plausible[0] * (plausible == plausible[0]).all(axis=0) * suspect * explained)

    def _confirmed(self, moments: Sequence[Moment], signs: Array) -> bool:
        """To turn a sound input round is as bad as to leave a wrong one, so no linearisation is trusted with that."""
        parameters, turned = self._parameters, [own._replace(u=signs * own.u) for own in moments]
        starts = self._theta, with_some_load(parameters)
        self._theta, sound = min((fitted(parameters, moments, own, ROUNDS) for own in starts), key=lambda own: own[1])
        theta, wrong = fitted(parameters, turned, starts[1], ROUNDS)
        self.values = values_of(parameters, theta)
        return sound > wrong + STRONG
