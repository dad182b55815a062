"""A MuJoCo rig that stands in for a robot's hardware on a graph."""
