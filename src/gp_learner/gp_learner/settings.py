"""What can be set when learning."""

from typing import Any, Literal

from lbnmpc_core.settings import ON_A_ROBOT, PlantSettings, Settings, setting

MAX_POINTS = 2000


class LearningSettings(Settings):
    kernel: str | None = setting(None, "A kernel, a sum such as `se+linear`, or `none`. By default the best is chosen.")
    points: int | None = setting(
        None, "GP points for each output. By default the fewest that lose no accuracy.", ge=1, le=MAX_POINTS
    )
    fit_physics: bool = setting(True, "Fit the plant's parameters, and the input's delay, before the GP.")
    box: Literal["grey", "black"] = setting("grey", "`grey` learns what the physics misses; `black` uses no physics.")
    recipe: Literal["default", "thesis"] = setting("default", "How the GP is trained: `default` or `thesis`.")
    steps: int = setting(150, "Steps of gradient descent in the thesis's recipe.", ge=1, le=100_000)
    learn_scales: bool = setting(False, "Train the scales α in the thesis's recipe too. The default always does.")
    mini_batches: bool = setting(
        True, "In the thesis's recipe, train on all the data, and not only on the GP's points."
    )
    components: int = setting(2, "Components of a spectral kernel.", ge=1, le=16)
    degree: int = setting(3, "The degree of a polynomial kernel.", ge=1, le=8)
    samples: int = setting(1, "Draws of the hyperparameters to average over; 1 takes the most probable.", ge=1, le=32)
    delay: float | None = setting(None, "How late the recorded input acts. By default it is estimated.", "s", ge=0)
    seed: int = setting(0, "The same seed and data give the same model.", ge=0, lt=2**63)

    @property
    def fitting(self) -> bool:
        return self.fit_physics and self.box == "grey"


class OnlineSettings(LearningSettings):
    retrain_after: float = setting(6.0, "New motion that starts a training.", "s", gt=0)
    memory: int = setting(20_000, "Transitions to keep. The old ones that move least go first.", ge=1000, le=1_000_000)

    @property
    def learning(self) -> dict[str, Any]:
        """The options for `learn` that were set."""
        return self.model_dump(include=set(LearningSettings.model_fields), exclude_unset=True)


class LearnerNodeSettings(OnlineSettings, PlantSettings):
    folder: str = setting("runs/models", "Where models are written. None is overwritten.", fixed=True)
    handover: Literal["parameter", "upload", "propose"] = setting(
        "parameter",
        "How a model that passes reaches the controller: `parameter` sets its `model_path`, `upload` needs no shared "
        "disk, and `propose` uploads it to await approval.",
        when={ON_A_ROBOT: "propose"},
    )
    niceness: int = setting(
        0, "How far training gives way to other processes.", fixed=True, when={ON_A_ROBOT: 10}, ge=0, le=19
    )
    controller: str = setting("controller", "The controller's node.", fixed=True)


class LoggerSettings(PlantSettings):
    bag: str = setting("runs/bag", "The bag's folder. If it exists, a number is added to the name.", fixed=True)
