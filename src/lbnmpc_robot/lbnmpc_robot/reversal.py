"""Which inputs of an arm act the wrong way, from its last moments of motion.

A joint that is driven the wrong way falls much as one with an unstated payload does. But a payload weighs on every
joint that carries it, and does not grow when the input does. So each choice of signs gets its most probable parameters.
"""

from collections import deque
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from lbnmpc_core.arrays import Array
from lbnmpc_core.evidence import STRONG
from lbnmpc_core.plants import Plant
from lbnmpc_robot.efforts import SPAN, InverseDynamics, Moment, Rows

MOMENTS = 4
"""Those that are compared. They do not overlap."""
ROUNDS = 4


class SignTest:
    def __init__(self, plant: Plant) -> None:
        self._dynamics = InverseDynamics(plant)
        self._theta, self._past = self._dynamics.loaded, deque[Moment](maxlen=2 * SPAN * (MOMENTS - 1) + 1)

    def add(self, moment: Moment, unsure: np.ndarray, *, early: bool = False) -> Array:
        """In each step of the model. Gives (nu,): for each input that is `unsure`, 1 if it acts as it should, -1 if the
        other way, and otherwise 0. Meanwhile θ follows the signs as they are, by one step of Gauss-Newton.

        A brake may have held for a part of an `early` moment. That looks like a sound input, so such a moment
        counts only against one, and is not kept."""
        if not early:
            self._past.appendleft(moment)
        moments = [moment] if early else [*self._past][:: 2 * SPAN]
        rows = self._dynamics.rows(moments, self._theta)
        self._theta, shown = self._dynamics.most_probable(rows)[0], self._screened(rows, unsure)
        shown = np.minimum(shown, 0) if early else shown
        return shown if shown.min() >= 0 else -1.0 * self._confirmed(moments, shown < 0)

    def _screened(self, rows: Rows, unsure: np.ndarray) -> Array:
        """The signs on which all plausible choices agree. One input may be wrong, or two, or all."""
        suspect = unsure & (np.linalg.norm(np.r_[rows.U, rows.T], axis=0) > 1)
        suspects = np.flatnonzero(suspect).tolist()
        choices = {(), tuple(suspects), *combinations(suspects, 1), *combinations(suspects, 2)}
        signs = np.array([[-1 if j in own else 1 for j in range(len(unsure))] for own in choices])
        misfits = np.array([self._dynamics.most_probable(rows, own)[1] for own in signs])
        plausible = signs[misfits < misfits.min() + STRONG]
        explained = misfits.min() < STRONG + len(rows.r) / 2  # a knock or an end stop fits no choice
        return np.asarray(plausible[0] * (plausible == plausible[0]).all(axis=0) * suspect * explained)

    def _confirmed(self, moments: Sequence[Moment], accused: np.ndarray) -> np.ndarray:
        """Those of the `accused` inputs that each have very strong evidence of their own. To turn a sound input round
        is as bad as to leave a wrong one, so no linearisation is trusted with that."""
        dynamics, signs = self._dynamics, np.where(accused, -1.0, 1.0)
        misfit, wrong = dynamics.fitted(moments, dynamics.loaded, ROUNDS, signs)[1], accused.copy()
        for j in np.flatnonzero(accused):
            acquitting = np.where(np.arange(len(signs)) == j, 1.0, signs)
            fits = (dynamics.fitted(moments, start, ROUNDS, acquitting) for start in (self._theta, dynamics.loaded))
            self._theta, sound = min(fits, key=lambda fit: fit[1])
            wrong[j] = sound > misfit + STRONG
        return wrong
