"""The NMPC: its problem, its compiled solver and its node."""
