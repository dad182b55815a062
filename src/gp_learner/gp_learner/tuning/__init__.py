"""Tuning a controller from few experiments, by Bayesian optimisation with LQR kernels."""
