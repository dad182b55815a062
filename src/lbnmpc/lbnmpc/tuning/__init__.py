"""Tuning a plant's controller by experiments, in the simulator or on a live graph."""
