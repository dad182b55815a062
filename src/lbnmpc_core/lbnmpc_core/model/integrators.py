"""One substep of a plant's equations, with its exact sensitivities.

Each takes y = [x, ∂x/∂by] and a `slope`, which gives ẋ at a state, its Jacobian by the state, and that by `by` at a
fixed state. The chain rule on these takes fewer operations than differentiating the whole step.
"""

from collections.abc import Callable

import casadi as ca

Slope = Callable[[ca.SX], tuple[ca.SX, ca.SX, ca.SX]]

GAMMA = 0.43586652150845899942
"""The root of 6γ³ − 18γ² + 9γ − 1 that makes the implicit method L-stable."""
TABLEAU = ((), ((1 - GAMMA) / 2,), (-(6 * GAMMA**2 - 16 * GAMMA + 1) / 4, (6 * GAMMA**2 - 20 * GAMMA + 5) / 4))
NEWTON_STEPS = 4


def rk4(slope: Slope, y: ca.SX, h: ca.SX) -> ca.SX:
    def rates(y: ca.SX) -> ca.SX:
        f, A, B = slope(y[:, 0])
        return ca.horzcat(f, A @ y[:, 1:] + B)

    k1 = rates(y)
    k2 = rates(y + h / 2 * k1)
    k3 = rates(y + h / 2 * k2)
    k4 = rates(y + h * k3)
    return y + h / 6 * (k1 + k4 + 2 * (k2 + k3))


def implicit(slope: Slope, y: ca.SX, h: ca.SX) -> ca.SX:
    """Alexander's diagonally implicit Runge-Kutta method of order 3, whose last stage is the result.

    Each stage solves x = known + γ h f(x) by Newton's method. Its sensitivities are the implicit function theorem's.
    """
    stage, moves, identity = y, list[ca.SX](), ca.SX.eye(y.shape[0])
    for weights in TABLEAU:
        known, x = y + sum(weight / GAMMA * move for weight, move in zip(weights, moves, strict=True)), stage[:, 0]
        for _ in range(NEWTON_STEPS):
            f, A, _ = slope(x)
            x = x + _solve(identity - GAMMA * h * A, known[:, 0] + GAMMA * h * f - x)
        _, A, B = slope(x)
        stage = ca.horzcat(x, _solve(identity - GAMMA * h * A, known[:, 1:] + GAMMA * h * B))
        moves.append(stage - known)
    return stage


def _solve(M: ca.SX, right: ca.SX) -> ca.SX:
    """Gaussian elimination. It does not pivot, since compiled code has no branches; nor do units then matter to it,
    as they do to CasADi's QR."""
    size = M.shape[0]
    rows = ca.vertsplit(ca.horzcat(M, right))
    for i in range(size):
        rows[i] = rows[i] * (1 / rows[i][i])
        for j in range(i + 1, size):
            rows[j] = rows[j] - rows[j][i] * rows[i]
    solved = [row[:, size:] for row in rows]
    for i in reversed(range(size)):
        for j in range(i + 1, size):
            solved[i] = solved[i] - rows[i][j] * solved[j]
    return ca.vertcat(*solved)


METHODS = {"rk4": rk4, "implicit": implicit}
