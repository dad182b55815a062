"""What can be set on the display node."""

from lbnmpc_core.settings import PlantSettings, setting


class DisplaySettings(PlantSettings):
    length: float | None = setting(
        None, "Of the last link as it is drawn. By default the plant's.", "m", fixed=True, gt=0
    )
    rate: float = setting(30.0, "Pictures a second.", "Hz", fixed=True, gt=0, le=100)
