"""A filter over a recording, whose estimate leaves the equations' domain."""

import casadi as ca
import numpy as np

from lbnmpc import Input, Model, Plant, State
from lbnmpc_core.estimation.filter import Filter


def test_it_starts_again_from_the_readings():
    tank = Plant("tank", lambda x, u, p: [u.pump - ca.sqrt(x.level)], states=[State("level")], inputs=[Input("pump")])
    own = Filter(Model(tank), [0], 400)
    own.measured[:] = own.guess[:] = own.u[:] = own.known[:] = own.diffuse[:] = 1
    own.R[:], own.Q[:], own.measured[100] = 1e-6, 1e-2, -1
    own.run()
    np.testing.assert_allclose(np.delete(own.states, 100), 1, atol=1e-3)
