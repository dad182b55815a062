"""What every part of lbnmpc agrees on: plants, models, episodes, settings and compiled code."""
