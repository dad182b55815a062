"""The options of one call of `learn`."""

from typing import Any

from gp_learner.settings import LearningSettings


def check_options(options: dict[str, Any]) -> tuple[LearningSettings, Any]:
    """The settings, and the kernel's name or factory. What is wrong with them is refused before any work."""
    custom = options["kernel"] if callable(options.get("kernel")) else None
    settings = LearningSettings.of({**options, "kernel": None} if custom else options)
    kernel = custom or settings.kernel
    if kernel == "none" and (settings.points or settings.box == "black"):
        raise ValueError("kernel 'none' has no points, and cannot make a black box")
    if kernel not in (None, "none"):
        from gp_learner.gp.residual import make_factory

        make_factory(kernel, settings)
    if settings.recipe == "thesis":
        if settings.samples > 1:
            raise ValueError("samples: the thesis's recipe does not marginalise its hyperparameters")
        settings = settings.changed(
            {"fit_physics": options.get("fit_physics", False), "points": settings.points or 200}
        )
    return settings, kernel
