"""The bridge on the MuJoCo rig, in one process. Its behaviour over DDS is tested with the whole graph."""

import numpy as np
import pytest
from rig_loop import RigLoop


@pytest.mark.parametrize("seed", range(2))
def test_it_learns_and_then_swings_up_nearly_as_well_as_the_ideal_controller(seed):
    loop = RigLoop(seed)
    loop.bridge.arm("exciting")
    episode = loop.finish()
    assert (loop.bridge.mode, loop.efforts[-1]) == ("disarmed", 0)
    assert abs(episode.x[:, 0]).max() < 1
    assert np.isnan([pair.x[2:] for pair in loop.transitions]).all()  # the learner gets no estimate
    loop.use(model := loop.learn())
    assert model.delay == pytest.approx(0.03, abs=0.003)
    balanced, ratio = loop.swing_up()
    assert balanced
    assert ratio < 1.15


def push(loop, force):
    """In place of the controller, a constant command."""
    loop.controller = None
    loop.bridge.arm()
    positions = []
    while loop.bridge.mode in ("control", "braking"):
        loop.bridge.on_command(loop.bridge.episode, loop.bridge._step, np.array([force]), True)
        positions += loop.run(0.005).x[:, 0].tolist()
    return np.array(positions)


@pytest.mark.parametrize("force", [2.0, -8.0, 30.0, 1e6])
def test_a_runaway_cart_stops_on_the_track_and_can_be_homed(force):
    loop = RigLoop(max_speed={"v": 20}, track={"p": [-1.0, 1.0]})
    assert 0.3 < abs(push(loop, force)).max() < 1
    assert (loop.bridge.mode, loop.efforts[-1]) == ("tripped", 0)
    assert "would stop at" in loop.bridge.reason
    assert abs(loop.rig.state[2]) < 0.3
    assert max(map(abs, loop.efforts)) <= 30
    loop = RigLoop(track={"p": [0.5, 1.5]})
    with pytest.raises(ValueError, match="home first"):
        loop.bridge.arm()
    loop.bridge.arm("homing")
    loop.finish()
    assert (loop.bridge.mode, loop.rig.state[0]) == ("disarmed", pytest.approx(1, abs=0.03))


def test_under_a_wrong_sign_the_brake_lets_go():
    loop = RigLoop(efforts={"F": {"sign": -1}}, max_speed={"v": 1})
    push(loop, 3.0)
    assert (loop.bridge.mode, loop.efforts[-1]) == ("tripped", 0)
    assert abs(loop.rig.state[2]) < 3


def test_velocities_are_estimated_from_the_encoders():
    loop = RigLoop()
    loop.bridge.arm("exciting")
    errors = []
    for _ in range(300):
        truth = loop.run(0.01).x
        errors.append(abs(loop.bridge._estimator.x - truth).min(axis=0))
    assert (np.sqrt(np.mean(np.square(errors), axis=0)) < [1e-4, 2e-3, 0.03, 0.1]).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"command_interface": "velocity"}, "velocity commands is not supported"),
        ({"command_topic": "/position_controller/commands"}, "position commands is not supported"),
        ({"joints": {"thetta": "pivot"}}, "did you mean 'theta'"),
        ({"track": {"p": [1, -1]}}, "low, high"),
        ({"max_effort": {"F": 0}}, "max_effort.F"),
    ],
)
def test_a_bad_configuration_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        RigLoop(**changes)
