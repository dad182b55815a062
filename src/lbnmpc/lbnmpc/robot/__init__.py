"""A robot's whole loop in one process, with no ROS."""
