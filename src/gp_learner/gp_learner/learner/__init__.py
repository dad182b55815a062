"""The learner that runs beside a controller."""
