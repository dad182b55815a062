"""What a rig is made of, in SI units, and the MJCF that says so to MuJoCo."""

import math
from dataclasses import KW_ONLY, dataclass

STEP = 0.001
GRAVITY = 9.81


@dataclass(frozen=True)
class Drive:
    """The force is `gain` times the command, less `back_emf` times the speed. With the two equal, it is a servo that
    takes a velocity. A command stands for `unit` of the plant's input, and `limit` and `dead_zone` are in commands."""

    gain: float = 1.0
    _: KW_ONLY
    unit: float = 1.0
    back_emf: float = 0.0
    limit: float = math.inf
    dead_zone: float = 0.0
    lag: float = 0.0
    delay: float = 0.0
    backlash: float = 0.0
    """The whole play between the motor, which carries the encoder and the friction, and the load."""
    cogging: float = 0.0
    pitch: float = 1.0
    """The travel over which the cogging repeats."""


@dataclass(frozen=True)
class Axis:
    """A joint with its encoder. The plant's variable is sign · joint + offset, and the encoder reads `zero` too much.

    `friction` is dry friction in motion, and `stiction` what it takes on top of that to break away.
    """

    name: str
    kind: str
    direction: str
    _: KW_ONLY
    count: float
    sign: int = 1
    offset: float = 0.0
    zero: float = 0.0
    noise: float = 0.0
    stop: float = math.inf
    """The end stops lie this far either way."""
    rotor: float = 0.0
    damping: float = 0.0
    friction: float = 0.0
    stiction: float = 0.0
    drive: Drive | None = None


@dataclass(frozen=True)
class Design:
    """`bodies` is MJCF with a {} for the joints of each of the `axes`. The base leans by `tilt` about the y axis."""

    bodies: str
    axes: tuple[Axis, ...]
    tilt: float = 0.0

    @property
    def mjcf(self) -> str:
        gravity = f"{GRAVITY * math.sin(self.tilt)} 0 {-GRAVITY * math.cos(self.tilt)}"
        return f"""
        <mujoco>
          <compiler angle="radian"/>
          <option timestep="{STEP}" integrator="RK4" gravity="{gravity}"><flag contact="disable"/></option>
          <default><joint solimpfriction="0.999 0.9999 0.001"/></default>
          <worldbody>{self.bodies.format(*map(_joints, self.axes))}</worldbody>
          <actuator>{"".join(_motor(axis.name, axis.drive) for axis in self.axes if axis.drive)}</actuator>
        </mujoco>"""


def _joints(axis: Axis) -> str:
    """Backlash is a second joint with a short range."""
    common, drive = f'type="{axis.kind}" axis="{axis.direction}"', axis.drive or Drive()
    stops = f'range="{-axis.stop} {axis.stop}"' if axis.stop < math.inf else ""
    losses = f'damping="{axis.damping + drive.back_emf}" frictionloss="{axis.friction}"'
    play = f'<joint {common} range="{-drive.backlash / 2} {drive.backlash / 2}" solreflimit="{3 * STEP} 1"/>'
    return f'<joint name="{axis.name}" {common} {stops} {losses} armature="{axis.rotor}"/>{play * bool(drive.backlash)}'


def _motor(joint: str, drive: Drive) -> str:
    lag = f'dyntype="filter" dynprm="{drive.lag}"' if drive.lag else ""
    return f'<general joint="{joint}" gainprm="{drive.gain}" {lag}/>'
