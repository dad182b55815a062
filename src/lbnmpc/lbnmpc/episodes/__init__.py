"""Episodes of a task on the simulated graph, each scored against the ideal controller."""
