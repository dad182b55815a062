"""The cart-pendulum on which to rehearse: a 1 kg cart with 0.5 N of dry friction between end stops at ±2 m, a uniform
rod of 0.2 kg and 0.8 m, and a motor with a lag of 10 ms."""

import math

from cartpole_sim.rig.design import Axis, Design, Drive

TRUE_PARAMETERS = {"M": 1.0, "m": 0.2, "l": 0.4, "inertia": 0.2 * 0.8**2 / 12, "cart_friction": 0.5}
"""The same rig in the terms of the plant `cartpole`, for the ideal controller that it is compared with."""


def cart_bodies(cart: float, pole: float, length: float) -> str:
    """A cart and a uniform rod, by their masses and the rod's length."""
    rod = f'<geom type="cylinder" fromto="0 0 0 0 0 {-length}" size="0.004" mass="{pole}"/>'
    return f'<body>{{}}<inertial pos="0 0 0" mass="{cart}" diaginertia="1 1 1"/><body>{{}}{rod}</body></body>'


def rehearsal(delay: float = 0.02) -> Design:
    """As in Gazebo's cart-pole demo, the pendulum's joint is zero when it hangs: θ = π − q."""
    drive = Drive(lag=0.01, delay=delay)
    slider = Axis("slider_to_cart", "slide", "1 0 0", count=5e-5, stop=2, friction=0.5, drive=drive)
    pivot = Axis("cart_to_pendulum", "hinge", "0 1 0", count=2 * math.pi / 4096, sign=-1, offset=math.pi)
    return Design(cart_bodies(1.0, 0.2, 0.8), (slider, pivot))
