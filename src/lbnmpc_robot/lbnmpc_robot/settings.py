"""What can be set on the bridge. Nothing but `excitation` changes while it runs."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from lbnmpc_core.estimation.estimator import EstimatorSettings
from lbnmpc_core.mapping import Source
from lbnmpc_core.settings import IN_REHEARSAL, PlantSettings, setting

_PATIENT = {IN_REHEARSAL: 0.5}
"""The MuJoCo rig shares this computer and stands still when it stalls, so a short silence means no danger."""


class BridgeSettings(EstimatorSettings, PlantSettings):
    joints: dict[str, Source] = setting(
        {},
        "The joint of each position, or a vehicle's reading of each state, with its `sign`, `scale` and `offset`.",
        fixed=True,
    )
    efforts: dict[str, Source] = setting(
        {}, "The `sign` and `scale` from the command to each input, and its `name` in a Twist.", fixed=True
    )
    max_effort: dict[str, PositiveFloat] = setting({}, "The largest size of each input. Needed to arm.", fixed=True)
    max_speed: dict[str, PositiveFloat] = setting(
        {}, "The largest size of each velocity. Needed to arm: for those on a track, or all if none is.", fixed=True
    )
    track: dict[str, Annotated[list[float], Field(min_length=2, max_length=2)]] = setting(
        {}, "The two ends of each position that is not an angle. Needed to arm.", fixed=True
    )
    joint_states_topic: str = setting("joint_states", "Of `sensor_msgs/JointState`.", fixed=True)
    command_topic: str = setting("effort_controller/commands", "Of `std_msgs/Float64MultiArray`.", fixed=True)
    command_interface: Literal["effort", "velocity", "position", "twist", "twist_stamped"] = setting(
        "effort",
        "What the commands are: `effort`, `velocity`, `position`, or a vehicle's `twist` or `twist_stamped`.",
        fixed=True,
    )
    pose_topic: str = setting("odom", "A vehicle's state.", fixed=True)
    pose_type: Literal["odometry", "pose"] = setting(
        "odometry", "`odometry` for `nav_msgs/Odometry`, or `pose` for `geometry_msgs/PoseStamped`.", fixed=True
    )
    twist_topic: str = setting("cmd_vel", "A vehicle's commands.", fixed=True)
    trip_service: str = setting(
        "", "A `std_srvs/Trigger` service to call as a trip begins, such as one that closes brakes.", fixed=True
    )
    joint_states_qos: Literal["best_effort", "reliable"] = setting(
        "best_effort", "`best_effort`, which hears any publisher, or `reliable`.", fixed=True
    )
    command_qos: Literal["best_effort", "reliable"] = setting(
        "reliable", "`reliable`, which any subscriber hears, or `best_effort`.", fixed=True
    )
    period: float | None = setting(None, "The time between control ticks. By default dt.", "s", fixed=True, ge=0.001)
    delay: float | None = setting(
        None,
        "The time from a joint state to its command's effect. By default the model's.",
        "s",
        fixed=True,
        ge=0,
        le=1,
    )
    use_velocities: bool = setting(
        False, "Use and record the joints' own velocities, where they are finite.", fixed=True
    )
    stale_after: float = setting(
        0.06,
        "Silence of the joint states that trips. For a vehicle, by default at least five periods.",
        "s",
        fixed=True,
        when=_PATIENT,
        gt=0,
        le=10,
    )
    silent_after: float = setting(
        0.06,
        "A wait for the controller's answer that trips. For a vehicle, likewise.",
        "s",
        fixed=True,
        when=_PATIENT,
        gt=0,
        le=10,
    )
    failing_after: float = setting(0.2, "A run of commands that are not ok that trips.", "s", fixed=True, gt=0, le=10)
    priority: int = setting(40, "The real-time priority to ask for; 0 is none.", fixed=True, ge=0, le=99)
    excitation: float = setting(
        0.5,
        "The size of the excitation. From 0.5 on it uses half the track, and briefly all of `max_effort`.",
        gt=0,
        le=2,
    )
    excite_for: float = setting(10.0, "How long `excite` lasts.", "s", fixed=True, gt=0, le=3600)

    @property
    def tick(self) -> float:
        """The period, or its default."""
        return self.period or self.step

    @property
    def vehicle(self) -> bool:
        return self.command_interface.startswith("twist")

    @property
    def hear_within(self) -> float:
        return self._patience("stale_after")

    @property
    def answer_within(self) -> float:
        return self._patience("silent_after")

    def _patience(self, name: str) -> float:
        seconds: float = getattr(self, name)
        return (
            max(seconds, 5 * self.tick)
            if self.vehicle and seconds == type(self).model_fields[name].default
            else seconds
        )

    @model_validator(mode="after")
    def _named_interface(self) -> Self:
        for kind in ("velocity", "position"):
            if kind in self.command_topic and "command_interface" not in self.model_fields_set:
                raise ValueError(f"{self.command_topic} may take {kind} commands: say which with command_interface")
        return self
