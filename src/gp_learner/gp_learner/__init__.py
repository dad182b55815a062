"""Learning a model from recordings. Only `kernels` and `gp` import torch."""
