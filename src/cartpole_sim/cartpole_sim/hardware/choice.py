"""The rig that some settings name."""

from cartpole_sim.ground.families import draw
from cartpole_sim.hardware.settings import RigSettings
from cartpole_sim.rig.design import Design
from cartpole_sim.rig.rehearsal import rehearsal


def design_of(settings: RigSettings) -> Design:
    return draw(settings.family, settings.specimen).design if settings.family else rehearsal()
