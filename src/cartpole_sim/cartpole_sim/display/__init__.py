"""The cart-pendulum and its plan, for RViz and Foxglove."""
