"""Fitting the physics, the hardware's faults and the noise by one likelihood."""
