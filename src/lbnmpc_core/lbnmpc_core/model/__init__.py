"""The discrete model (physics plus a GP's mean) and its file."""
