"""A MuJoCo cart-pendulum that behaves like hardware."""
