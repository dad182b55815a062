"""Which bridge, and which limits, a robot's settings call for."""

from lbnmpc_robot.area import Area
from lbnmpc_robot.bridge import Bridge
from lbnmpc_robot.interface import Interface
from lbnmpc_robot.joints import Joints
from lbnmpc_robot.limits import Limits
from lbnmpc_robot.settings import BridgeSettings
from lbnmpc_robot.supervision import Supervision
from lbnmpc_robot.vehicle import VehicleBridge


def bridge_kind(settings: BridgeSettings) -> type[Supervision]:
    return VehicleBridge if settings.vehicle else Bridge


def checked_limits(settings: BridgeSettings) -> Limits:
    """It also refuses wiring that does not fit the plant."""
    plant = settings.make_plant()
    if settings.vehicle:
        return Area(plant, settings)
    Joints(plant, settings)
    Interface(plant, settings)
    return Limits(plant, settings)
