"""The extended Kalman filter: on a robot, and under the learner's likelihood."""
