"""Experiments that compare ways of learning, over many cases and seeds."""
