"""What can be set on the display node."""

from lbnmpc_core.settings import Settings, setting


class DisplaySettings(Settings):
    length: float = setting(0.8, "Of the pole as it is drawn.", "m", fixed=True, gt=0)
    rate: float = setting(30.0, "Pictures a second.", "Hz", fixed=True, gt=0, le=100)
