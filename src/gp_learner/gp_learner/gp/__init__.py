"""Training a GP for each output, and turning it into the terms of a model."""
