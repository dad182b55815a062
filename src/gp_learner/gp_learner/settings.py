"""What can be set when learning."""

from typing import Literal

from lbnmpc_core.settings import Settings, setting

MAX_POINTS = 2000


class LearningSettings(Settings):
    kernel: str | None = setting(None, "A kernel, a sum such as `se+linear`, or `none`. By default the best is chosen.")
    points: int | None = setting(
        None, "GP points for each output. By default the fewest that lose no accuracy.", ge=1, le=MAX_POINTS
    )
    fit_physics: bool = setting(True, "Fit the plant's parameters, and the input's delay, before the GP.")
    box: Literal["grey", "black"] = setting("grey", "`grey` learns what the physics misses; `black` uses no physics.")
    recipe: Literal["default", "thesis"] = setting("default", "How the GP is trained: `default` or `thesis`.")
    components: int = setting(2, "Components of a spectral kernel.", ge=1, le=16)
    degree: int = setting(3, "The degree of a polynomial kernel.", ge=1, le=8)
    samples: int = setting(1, "Draws of the hyperparameters to average over; 1 takes the most probable.", ge=1, le=32)
    delay: float | None = setting(None, "How late the recorded input acts. By default it is estimated.", "s", ge=0, le=1)
    seed: int = setting(0, "The same seed and data give the same model.", ge=0, lt=2**63)

    @property
    def fitting(self) -> bool:
        return self.fit_physics and self.box == "grey"
