"""CasADi expressions and numba functions as machine code, cached on disk."""

LANES = 8
"""Rows that compiled code evaluates at once. LLVM maps them to whichever registers the CPU has."""
