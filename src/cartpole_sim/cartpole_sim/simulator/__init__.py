"""A plant simulated from its own equations."""
