"""What can be set on the MuJoCo rig."""

from lbnmpc_core.settings import Settings, setting


class RigSettings(Settings):
    family: str = setting("", "A family of the proving ground, in place of the rehearsal's cart-pendulum.", fixed=True)
    specimen: int = setting(0, "Which rig of that family.", fixed=True, ge=0)
    rate: float = setting(200.0, "Joint states a second.", "Hz", fixed=True, ge=10, le=1000)
    seed: int = setting(0, "Of the starting pose. Setting it puts the rig at rest again, as a person would.", ge=0)
