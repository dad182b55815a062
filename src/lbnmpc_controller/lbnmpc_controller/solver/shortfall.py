"""A swing-up that falls short gets more reserve.

A model that expects too much of the drive plans a last push that never quite arrives, and plans the same again in
each swing. With less force to count on, it plans one swing more. Too little would stall a weak drive, so the shares
go round.
"""

import math

from lbnmpc_controller.solver.layout import Shared
from lbnmpc_core.codegen.jit import inlined

WITHHELD, TURNS = 0.2, 3
"""Each shortfall withholds this share more of what the setting `reserve` leaves, until so many start it again."""
NEARER = 0.9
"""A swing gains if it leaves no more than this share of the way that the best one left."""


@inlined
def withheld(c: Shared) -> float:
    return 0.0 if c.balancing else WITHHELD * c.shortfalls


@inlined
def watch(c: Shared, distance: float) -> None:
    """After each plan, at this `distance` from the balance. A horizon with no gain is a shortfall. A plant that has
    been in balance for as long starts afresh, and has one more horizon in which to fall."""
    c.upright = c.upright + c.share if c.balancing else 0.0
    if c.upright > c.horizon:
        c.closest, c.short = math.inf, -c.horizon
    elif distance < NEARER * c.closest:
        c.closest, c.short = distance, min(c.short, 0.0)
    elif not c.balancing:
        c.short += c.share
    if c.short > c.horizon:
        c.shortfalls = c.shortfalls + 1 if c.shortfalls + 1 < TURNS else 0
        c.closest, c.short, c.moved = math.inf, 0.0, True
