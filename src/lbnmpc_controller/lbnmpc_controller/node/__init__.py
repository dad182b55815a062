"""The controller's ROS node."""
