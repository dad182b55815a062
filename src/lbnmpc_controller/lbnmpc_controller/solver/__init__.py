"""The compiled tick. `layout` says what its records hold, and `workspace` is the way in from Python."""
