"""The records that the solver works on. Their types carry the sizes, so its loops are unrolled when compiling.

z = [x, u] has nz entries. What can be bounded has nc: z, the input's change, and ng constraints.
"""

from typing import Any

import numpy as np

Shared = Any
Stage = Any
Stages = Any
Bound = Any
Bounds = Any


def _record(**fields: Any) -> np.dtype:
    """A field is `int`, `float`, or the shape of an array of float."""
    return np.dtype([(name, kind) if kind in (int, float) else (name, float, kind) for name, kind in fields.items()])


def shared(nx: int, nu: int) -> np.dtype:
    """What the stages have in common."""
    nz = nx + nu
    return _record(
        # This tick's arguments
        state=(nx,),
        excitation=(nu,),
        references=int,  # rows given: 0 for `reference`, 1, or one for each stage
        started=float,
        # The problem
        horizon=int,
        bounds=int,
        steady=int,  # whether the input's reference is the equilibrium
        coupled=int,  # whether the input's change is weighted or bounded
        max_iterations=int,
        fallback_ticks=int,
        share=float,  # of a stage that passes in one tick
        tolerance=float,
        deadline=float,
        reference=(nz,),
        rate_weights=(nu,),
        low=(nz + nu,),
        high=(nz + nu,),
        overreach=(nx,),
        safe=(nu,),
        angle=(nx,),
        driven=(nx,),  # 1 for each state that is not a position
        metric=(nz,),  # weights that measure a step
        # Addresses. Each `RowFunction` is followed by that of its parameters.
        clock=int,
        physics=int,
        physics_data=int,
        gp=int,
        gp_data=int,
        stage_cost=int,
        stage_data=int,
        terminal_cost=int,
        terminal_data=int,
        rows=int,
        stride=int,
        cost_offset=int,
        model_offset=int,
        # Caution. `quantile` is NaN without it, and the rest describes the model's `Spread` and its table.
        quantile=float,
        lead=float,  # stages of noise between the measured state and the plan's first
        noise=(nz, nz),
        sensitivity=int,
        sensitivity_data=int,
        spread=int,
        spread_data=int,
        table=int,
        width=int,
        offset=int,
        directions=int,
        # Kept from tick to tick. An age counts ticks, and is `NEVER` for what does not exist.
        age=int,
        plan_age=int,
        previous=(nu,),
        holding=(nu,),  # the input at the equilibrium
        retreat=(nx,),
        inset=(nx,),  # how far inside its bounds the reference is kept; without caution, minus the overreach
        # Within a tick
        x=(nx,),  # the state, with its angles on the plan's branch
        checked=float,
        longest=float,
        damping=float,
        multiplier=float,  # the largest of a soft bound in the last QP
        bound_merit_weight=float,  # of passing a soft bound, unless its penalty is less
        iterations=int,
        qp_iterations=int,
        tightening=int,  # whether the next QP renews the margins
        direction=(nz,),
        **dict.fromkeys(["T", "C", "white", "covariance", "product"], (nz, nz)),
    )


NEVER = 1 << 40


def stage(nx: int, nu: int, ng: int) -> np.dtype:
    nz = nx + nu
    nc = nz + nu + ng
    return _record(
        # The row that `Costs` and the model read, and what each writes
        z=(nz,),
        previous=(nu,),
        reference=(nz,),
        cost=float,
        gradient=(nz,),
        H=(nz, nz),
        value=(nc,),
        G=(ng, nz),
        following=(nx,),
        F=(nx, nz),
        # The QP
        defect=(nx,),
        pinned=(nc,),  # the sign of the bound that held with equality in the last QP, or 0
        curvature=(nc,),
        pull=(nc,),
        target=(nz,),
        change=(nc,),
        step=(nz,),
        # The Riccati recursion. v is the previous input.
        P=(nz, nz),
        p=(nz,),
        PF=(nx, nz),
        inverse=(nu,),
        feedforward=(nu,),
        v=(nu,),
        Pvz=(nu, nz),
        Pvv=(nu, nu),
        Lv=(nu, nu),
        pv=(nu,),
        L=(nu, nz),  # the rows of P below nx, before any bound was added
        # The line search
        origin=(nz,),
        merit_weight=(nx,),  # of each defect
        best=(nz,),  # of the cold starts so far
        best_L=(nu, nz),
        # The last good plan, and its L
        plan=(nz,),
        gain=(nu, nz),
        # This tick's reference, as given
        wanted=(nx,),
        # The standard deviation of `value`, and the noise's part in it
        deviation=(nc,),
        jitter=(nc,),
    )


BOUND = _record(
    # sign · (value[index] − limit) ≤ σ at one stage, at a cost of penalty · σ. A hard bound has penalty 0 and σ = 0.
    stage=int,
    index=int,
    sign=float,
    limit=float,
    penalty=float,
    # Caution moves the limit from the one that was given. The span is the way to the opposite bound.
    given=float,
    span=float,
    inner=int,
    primed=int,  # whether it starts pinned if its entry was in the last QP
    # The interior point: slack s with dual λ, violation σ with dual ν, their Newton steps, and λ⁺ = D (y⁺ + shift).
    room=float,
    s=float,
    lam=float,
    sigma=float,
    nu=float,
    ds=float,
    dlam=float,
    dsigma=float,
    per_lam=float,
    per_nu=float,
    D=float,
    shift=float,
    aim_s=float,
    aim_sigma=float,
)
