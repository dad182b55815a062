"""The solver's matrix products, which are written out for each size. The first argument takes the result."""

from lbnmpc_core.codegen.matrices import Matrix, multiply, transform, transpose
from lbnmpc_core.codegen.shaping import shaped


@shaped
def last_cost(P: Matrix, H: Matrix, weighed: Matrix, G: Matrix) -> None:
    multiply(P, (weighed.T, G), plus=[H], lower=True)


@shaped
def input_rows(P: Matrix, PF: Matrix, after: Matrix, F: Matrix, H: Matrix, weighed: Matrix, G: Matrix) -> None:
    """Of H + Fᵀ P⁺ F and the constraints' curvature. It leaves P⁺ F in PF."""
    nx = F.shape[0]
    multiply(PF, (after[:nx, :nx].mirrored, F))
    multiply(P[nx:], (F.T[nx:], PF), (weighed.T[nx:], G), plus=[H[nx:]])


@shaped
def state_block(P: Matrix, PF: Matrix, F: Matrix, H: Matrix, weighed: Matrix, G: Matrix, pivot_rows: Matrix) -> None:
    """Of the same, less what the inputs' feedback saves."""
    nx = F.shape[0]
    multiply(P[:nx, :nx], (F.T, PF), (weighed.T, G), (-pivot_rows.T, P[nx:]), plus=[H], lower=True)


@shaped
def last_slope(p: Matrix, gradient: Matrix, pull: Matrix, G: Matrix) -> None:
    multiply(p, (pull[:, pull.shape[1] - G.shape[0] :], G), plus=[gradient, pull])


@shaped
def slope(p: Matrix, gradient: Matrix, carried: Matrix, pull: Matrix, G: Matrix, after: Matrix, F: Matrix) -> None:
    multiply(p, (pull[:, pull.shape[1] - G.shape[0] :], G), (after, F), plus=[gradient, carried, pull])


@shaped
def feedback(result: Matrix, P: Matrix, target: Matrix, feedforward: Matrix) -> None:
    """All of it that does not come from the other inputs."""
    nx = P.shape[0] - result.shape[1]
    transform(result, P[nx:, :nx], target[:, :nx], feedforward)


@shaped
def following(result: Matrix, F: Matrix, target: Matrix, defect: Matrix) -> None:
    transform(result, F, target, defect)


@shaped
def changes(change: Matrix, G: Matrix, target: Matrix) -> None:
    """Of z and of the constraints."""
    multiply(change[:, : G.shape[1]], plus=[target])
    transform(change[:, change.shape[1] - G.shape[0] :], G, target)


@shaped
def transposed_times(result: Matrix, A: Matrix, B: Matrix) -> None:
    """Aᵀ times as many rows of B as A has."""
    multiply(result, (A.T, B[: A.shape[0]]))


@shaped
def copy(result: Matrix, M: Matrix) -> None:
    multiply(result, plus=[M])


@shaped
def close_loop(result: Matrix, slopes: Matrix, P: Matrix) -> None:
    """The states' slopes once the inputs follow their feedback."""
    nx = result.shape[0]
    multiply(result, (-P[nx:].T, slopes[nx:]), plus=[slopes])


@shaped
def times(result: Matrix, A: Matrix, B: Matrix) -> None:
    multiply(result, (A, B))


@shaped
def add_product(result: Matrix, M: Matrix, A: Matrix, B: Matrix) -> None:
    """M + A B"""
    multiply(result, (A, B), plus=[M])


@shaped
def step_back(result: Matrix, p: Matrix, after: Matrix, A: Matrix, states: Matrix) -> None:
    """p + after · A, among the `states`."""
    nx = states.shape[1]
    multiply(result[:, :nx], (after, A[:nx]), plus=[p])


@shaped
def motion_cost(result: Matrix, WJ: Matrix, H: Matrix, W: Matrix, J: Matrix) -> None:
    """H + Jᵀ W J, for as many rows of J as WJ has."""
    nx = WJ.shape[0]
    multiply(WJ, (W, J[:nx]))
    multiply(result, (J.T, WJ), plus=[H])


@shaped
def transposed(result: Matrix, M: Matrix) -> None:
    transpose(result, M)


@shaped
def sandwich(Y: Matrix, room: Matrix, C: Matrix, noise: Matrix) -> None:
    """The lower half of Y becomes that of Cᵀ Y C + noise."""
    multiply(room, (Y.mirrored, C))
    multiply(Y, (C.T, room), plus=[noise], lower=True)


@shaped
def curvature_times(result: Matrix, P: Matrix, x: Matrix, states: Matrix) -> None:
    """P x, among the `states`."""
    nx = states.shape[1]
    multiply(result[:, :nx].T, (P[:nx, :nx].mirrored, x[:, :nx].T))
