"""Simulated worlds: the simulator, MuJoCo rigs, and the display."""
