"""Whether a model has earned the place of the one in use."""
