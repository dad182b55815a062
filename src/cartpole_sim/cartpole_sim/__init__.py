"""Where states come from: the simulator and its node."""
