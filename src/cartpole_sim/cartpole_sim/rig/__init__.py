"""MuJoCo rigs that behave like hardware. They share no equations with the plants."""
