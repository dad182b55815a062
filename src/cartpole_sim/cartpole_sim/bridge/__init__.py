"""The bridge to a ros2_control robot: its estimator, arming and trips."""
