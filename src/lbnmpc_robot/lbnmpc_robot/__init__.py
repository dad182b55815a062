"""A real robot: its sensors, actuators, limits and ways of stopping, joined by the bridge."""
