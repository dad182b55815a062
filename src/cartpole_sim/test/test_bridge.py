"""The bridge on the MuJoCo rig, in one process. Its behaviour over DDS is tested with the whole graph."""

from types import SimpleNamespace

import numpy as np
import pytest
from rig_loop import RigLoop

import lbnmpc


@pytest.mark.parametrize("seed", range(2))
def test_it_learns_and_then_swings_up_nearly_as_well_as_the_ideal_controller(tmp_path, seed):
    loop = RigLoop(tmp_path, seed)
    loop.start("exciting")
    episode = loop.run(11.5)
    assert (loop.bridge.mode, loop.efforts[-1]) == ("disarmed", 0)
    assert abs(episode.x[:, 0]).max() < 1
    loop.learn()
    assert np.isnan(lbnmpc.read(loop.files()[0])[0].x[:, 2:]).all()  # the learner gets no estimate
    assert loop.control.version == 0
    loop.approve()
    assert loop.control.controller.model.delay == pytest.approx(0.03, abs=0.003)
    balanced, ratio = loop.score()
    assert balanced
    assert ratio < 1.15


def push(loop, force):
    """In place of the controller, a constant command."""
    loop.answer = lambda _: SimpleNamespace(command=SimpleNamespace(u=np.array([force]), ok=True))
    loop.bridge.arm()
    return loop.run(60, lambda: loop.bridge.mode not in ("control", "braking")).x[:, 0]


@pytest.mark.parametrize("force", [2.0, -8.0, 30.0, 1e6])
def test_a_runaway_cart_stops_on_the_track_and_can_be_homed(tmp_path, force):
    loop = RigLoop(tmp_path, max_speed={"v": 20}, track={"p": [-1.0, 1.0]})
    assert 0.3 < abs(push(loop, force)).max() < 1
    assert (loop.bridge.mode, loop.efforts[-1]) == ("tripped", 0)
    assert "would stop at" in loop.bridge.reason
    assert abs(loop.rig.state[2]) < 0.3
    assert max(map(abs, loop.efforts)) <= 30
    loop = RigLoop(tmp_path, track={"p": [0.5, 1.5]})
    with pytest.raises(ValueError, match="home first"):
        loop.bridge.arm()
    loop.bridge.arm("homing")
    loop.finish()
    assert (loop.bridge.mode, loop.rig.state[0]) == ("disarmed", pytest.approx(1, abs=0.03))


def test_under_a_wrong_sign_the_brake_lets_go(tmp_path):
    loop = RigLoop(tmp_path, efforts={"F": {"sign": -1}}, max_speed={"v": 1})
    push(loop, 3.0)
    assert (loop.bridge.mode, loop.efforts[-1]) == ("tripped", 0)
    assert abs(loop.rig.state[2]) < 3


def test_velocities_are_estimated_from_the_encoders(tmp_path):
    loop = RigLoop(tmp_path)
    loop.bridge.arm("exciting")
    errors = []
    for _ in range(300):
        truth = loop.run(0.01).x
        errors.append(abs(loop.bridge.ticker.x - truth).min(axis=0))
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
def test_a_bad_configuration_is_named(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        RigLoop(tmp_path, **changes)
