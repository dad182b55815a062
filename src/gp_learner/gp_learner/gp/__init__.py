"""Training a GP for each output, and turning it into the terms of a model."""

from lbnmpc_core.prerequisites import require

require("torch", "gpytorch")
