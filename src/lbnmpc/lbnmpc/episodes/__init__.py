"""Episodes of a task on a running graph, each scored against the ideal controller."""
