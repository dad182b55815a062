"""The records that the solver works on. Their types carry the sizes, so its loops are unrolled when compiling.

z = [x, u] has nz entries. What can be bounded has nc: z, the input's change, and ng constraints.
"""

from typing import Any

import numpy as np

from lbnmpc_core.codegen import LANES
from lbnmpc_core.model.uncertainty import MAX_DIRECTIONS

LINE = 64
MEMBERS = 64
"""The most bounds that are corrected on one factorisation."""

Shared = Any
Stage = Any
Stages = Any
Bound = Any
Bounds = Any


def _record(*aligned: tuple[str, int], **fields: Any) -> np.dtype:
    """A field is `int`, `float`, or the shape of an array of float. Each of the `aligned` names a field, and the number
    of it at which a cache line is to start."""
    kinds, offsets, end = [np.dtype(own if own in (int, float) else (float, own)) for own in fields.values()], [], 0
    for name, kind in zip(fields, kinds, strict=True):
        offsets.append(end + sum(-(end + 8 * start) % LINE for own, start in aligned if own == name))
        end = offsets[-1] + kind.itemsize
    size = end + -end % LINE * bool(aligned)
    return np.dtype({"names": list(fields), "formats": kinds, "offsets": offsets, "itemsize": size})


def shared(nx: int, nu: int, ng: int, ns: int) -> np.dtype:
    """What the stages have in common."""
    nz = nx + nu
    return _record(
        # Room for products. These come first, so that their rows lie on whole cache lines.
        PF=(nx, nz + -nz % LANES),
        slopes=(nz, LANES),
        later_slopes=(nx, LANES),
        rate_slopes=(nu, LANES),
        # The tableau, as the factorisation gives it and as it is now
        **dict.fromkeys(
            ["first_tableau", "tableau"], (MEMBERS, MEMBERS + LANES)
        ),  # rows 4 kB apart would clash in cache
        **dict.fromkeys(["output", "column", "applied", "member"], (MEMBERS,)),
        reach=(MEMBERS // LANES,),  # the stages on which each group of members acts
        members=int,
        weighed=(ng, nz),  # the constraints' Jacobian times their curvature
        pivot_rows=(nu, nz),
        curved=(nz,),
        # This tick's arguments
        state=(nx,),
        excitation=(nu,),
        references=int,  # rows given: 0 for `reference`, or else the last one holds
        started=float,
        anticipating=int,  # whether this call only prepares the next tick
        staged=int,  # whether the stages hold the `wanted_input`
        moved=int,  # whether it, or any bound's given limit, has changed
        # The problem
        horizon=int,
        bounds=int,
        extras=int,  # the last of the bounds, which are there only in balance
        steady=int,  # whether the input's reference is the equilibrium
        automatic=int,  # whether the terminal cost is the tail's
        time_scale=float,  # in stages: the horizon that suits the plant
        stopping=float,  # in stages: the time in which the tail is to come to rest
        tail_steps=int,
        coupled=int,  # whether the input's change is weighted or bounded
        varying=int,  # whether residuals make H differ from stage to stage. If not, the first stage has it
        max_iterations=int,
        fallback_ticks=int,
        share=float,  # of a stage that passes in one tick
        tolerance=float,
        deadline=float,
        last_varying=int,  # whether the terminal program gives an H
        dense=int,  # whether W has more than its `diagonal`
        **dict.fromkeys(["W", "last_W"], (nz, nz)),
        diagonal=(nz,),
        reference=(nz,),
        rate_weights=(nu,),
        low=(nz + nu,),
        high=(nz + nu,),
        unit=(nx,),  # of each state's bounds
        gives=(nx,),  # 1 if they give way in balance
        weighted=(nx,),  # 1 for each state that has a weight
        driving=(ns,),  # 1 for each signal that the equations read
        governed=(nx,),  # 1 for each position whose reference is kept within reach
        cruise=(nx,),  # how far its speed limit lets it go in the time scale
        safe=(nu,),
        angle=(nx,),
        quaternion=(nx,),  # 1 for the first entry of each
        rotating=int,  # whether there is any
        kinematic=(nx,),  # 1 for each state on which no force acts
        speed=(nx,),  # 1 for each velocity of a position
        metric=(nz,),  # 1 / scale²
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
        tail=int,
        stride=int,
        cost_offset=int,
        model_offset=int,
        wanted_offset=int,
        # Delay. The commands' effects are `sent` in a ring of rows, and the model `ahead` takes one of the `pieces`.
        lead=float,  # stages between the measured state and the plan's first
        delays=(nu,),  # in ticks
        **dict.fromkeys(["sent", "remembered", "ticks", "pieces", "ahead", "ahead_width"], int),
        **dict.fromkeys(["ahead_physics", "ahead_physics_data", "ahead_gp", "ahead_gp_data"], int),
        # From an effect to its command, if `compensated`
        compensated=int,
        **dict.fromkeys(["gain", "bias", "dead_zone"], (nu,)),
        commands=(2, nu),
        # Caution. `quantile` is NaN without it, and the rest describes the model's `Spread` and its table.
        quantile=float,
        noise=(nz, nz),
        sensitivity=int,
        sensitivity_data=int,
        spread=int,
        spread_data=int,
        table=int,
        width=int,
        offset=int,
        directions=int,
        assessed=int,  # whether the table's rows are of this model
        # Kept from tick to tick. An age counts ticks, and is `NEVER` for what does not exist.
        age=int,
        plan_age=int,
        prepared=int,  # whether the stages hold the model, the tail and the margins for the next tick
        factored=int,  # which factorisation they hold for the next QP, or 0
        previous=(nu,),
        trust=float,  # the share of `TRUSTED` that holds
        retreat=(nx,),
        inset=(nx,),  # how far inside its bounds caution keeps the reference
        # The tail
        stale=int,  # 1 if the model may have changed since it was made, and 2 if the problem has
        pace=(nx,),  # the reference's change in a stage
        steps_left=int,  # of its draft's recursion
        times=(nx,),  # each state's stopping time
        centre=(nz,),  # its cost, which is zero for the inputs
        slope=(nz,),
        terminal=(nz, nz),
        participation=(nx,),
        yielding=int,  # whether any bound would give way for a balance
        unstable=int,
        balancing=int,
        unrest=(nx,),
        drift=(nx,),  # the model's recent mean error in a stage
        spinning=(nx,),  # 1 for an angle whose plan ends on another turn
        # Swinging up: the `closest` it has come, and the stages since then or in balance
        sparing=int,  # whether there is a reserve
        closest=float,
        short=float,
        upright=float,
        shortfalls=int,
        # Progress, since the plant last got nearer to the reference that is `watched`
        goal=(nx,),
        watched=(nx,),
        error=(nx,),
        nearest=float,
        waited=int,
        saturated=int,  # ticks in which an input was at a bound
        saturating=int,
        unforeseen=(nx,),  # the sum of the model's errors
        # Within a tick
        x=(nx,),  # the state, with its angles on the plan's branch
        checked=float,
        longest=float,
        damping=float,
        radius=float,
        multiplier=float,  # the largest of a soft bound in the last QP
        bound_merit_weight=float,  # of passing a soft bound, unless its penalty is less
        iterations=int,
        qp_iterations=int,
        tightening=int,  # whether the next QP renews the margins
        direction=(nz,),
        **dict.fromkeys(["T", "C", "white", "product"], (nz, nz)),
        excess=(nz,),  # of the drift, over what the model's uncertainty explains
        effects=(MAX_DIRECTIONS + 1, nz),  # the last is that of the excess
        beyond=(LANES,),  # a product reads whole vectors
    )


NEVER = 1 << 40
GUESSED, UNBOUNDED = 1, 2
"""Factorisations: with the last QP's active set, and with no bound."""
TAIL_STAGES = LANES + 4


def stage(nx: int, nu: int, ng: int, ns: int) -> np.dtype:
    nz = nx + nu
    nc = nz + nu + ng
    return _record(
        *[("following", nx), ("P", 0), ("response", 0)],
        # The row that `Costs` and the model read, and what each writes
        z=(nz,),
        signals=(ns,),
        previous=(nu,),
        reference=(nz,),
        value=(nc,),  # all that can be bounded
        G=(ng, nz),
        cost=float,
        gradient=(nz,),  # like H, without the rate's cost, which ties two stages together
        H=(nz, nz),
        following=(nx,),
        F=(nx, nz),
        # The QP
        defect=(nx,),
        pinned=(nc + nz,),  # `sign` times `status` in the last QP, for each bound and then each extra one
        curvature=(nc,),
        pull=(nc,),
        target=(nz,),
        change=(nc,),
        step=(nz,),
        # The Riccati recursion. v is the previous input.
        P=(nz, nz),
        p=(nz,),
        carried=(nz,),  # what the defect adds to p
        response=(nu, MEMBERS),  # the inputs' slopes for each member of the tableau
        inverse=(nu,),
        feedforward=(nu,),
        v=(nu,),
        Pvz=(nu, nz),
        Pvv=(nu, nu),
        Lv=(nu, nu),
        pv=(nu,),
        L=(nu, nz),  # the rows of P below nx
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
        wanted_input=(nu,),
        foreseen=(ns,),  # the signals with which it was prepared
        box=(2, nu),  # the lowest inputs and the highest
        # The standard deviation of `value`
        deviation=(nc,),
    )


BOUND = _record(
    ("stage", 0),  # what every pass reads fills one cache line
    # sign · (value[index] − limit) ≤ σ + compliance · λ at one stage, at a cost of penalty · σ + compliance · λ² / 2.
    # The size of `sign` makes that a share of the bound's unit. A hard bound has penalty 0 and σ = 0.
    stage=int,
    index=int,
    sign=float,
    limit=float,
    # The active set: its status now and in the factorisation, whether it is in the tableau, and its `first` crossing.
    status=int,
    factored=int,
    joined=int,
    slot=int,  # in `pinned`
    first=float,
    penalty=float,
    compliance=float,
    # In balance it has this compliance, and starts this far inside.
    give=float,
    cushion=float,
    relative=int,  # whether its limit counts from the reference, and only if its state takes part in the balance
    # The limit that was given, the way from there to the opposite one, and how far caution has moved it in.
    given=float,
    span=float,
    margin=float,
    sparing=float,  # how much of a reserve has built up at its stage, if it is an input's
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


def arguments(nx: int, nu: int, ng: int, ns: int) -> list[np.dtype]:
    """What those of `tick` point to."""
    return [shared(nx, nu, ng, ns), stage(nx, nu, ng, ns), BOUND, stage(nx, nu, ng, ns), np.dtype(float)]
