"""The nodes' plain objects joined in one process, on the plant's clock: the learning loop without ROS."""
