"""`lbnmpc.Robot`, on a simulator's clock and on the wall clock."""

import itertools
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import hopper
import numpy as np
import pytest
from rehearsal import Rehearsal

import lbnmpc
from cartpole_sim.rig.rehearsal import rehearsal
from cartpole_sim.rig.rig import MujocoRig
from lbnmpc.graph.config import SHIPPED, read_sections
from lbnmpc_core.model.verdict import Verdict


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_it_commissions_and_then_swings_up_nearly_as_well_as_the_ideal_controller(tmp_path, seed):
    with Rehearsal(tmp_path, seed) as robot:
        report = robot.commission()
        assert (report.ok, report.verdict.passed, robot.mode, robot.version) == (True, True, "disarmed", 1)
        assert abs(robot.trace.episode.x[:, 0]).max() < 1
        assert robot.model.delay == pytest.approx(0.03, abs=0.005)
        balanced, ratio = robot.swing_up()
    assert balanced
    assert ratio < 1.15
    bag, model = robot.files
    assert np.isnan(lbnmpc.read(bag)[0].x[:, 2:]).all()  # the learner gets no estimate
    assert lbnmpc.load(model).plant.values == robot.model.plant.values


def robot_on(rig, folder, **bridge):
    config = hopper.config(20)
    return lbnmpc.Robot(config | {"bridge": config["bridge"] | bridge}, rig, runs=folder)


def test_it_learns_from_its_own_control_and_rolls_back(tmp_path):
    with robot_on(hopper.Rig(), tmp_path) as robot:
        assert "nothing has been recorded" in robot.learn().reason
        robot.home()
        robot.arm()
        for height in (1.4, 0.6, 1.2):
            motion = robot.run(2, reference=[height, 0])
        assert (len(motion), len(robot.solve_times), motion.x[-1].tolist()) == (200, 200, robot.state.tolist())
        assert robot.learn().passed
        assert (robot.mode, robot.model.plant.values["m"]) == ("control", pytest.approx(1.1, rel=0.01))
        assert not robot.learn().passed
        robot.roll_back()
        assert robot.model.plant.values["m"] == 1
        robot.configure(parameters={"m": 1.2}, state_weights=[50, 1])
        assert robot.model.plant.values["m"] == 1.2


def test_a_stop_trips_until_it_is_armed_again(tmp_path):
    with robot_on(rig := hopper.Rig(), tmp_path) as robot:
        robot.arm()
        robot.run(0.3, reference=[1, 0])
        robot.stop()
        assert (robot.mode, robot.holding, abs(rig.climb) < 0.1) == ("tripped", True, True)
        robot.run(0.05)
        assert "stop" in robot.reason
        robot.arm()
        robot.disarm()
        assert robot.mode == "disarmed"
    with pytest.raises(ValueError, match="closed"):
        robot.arm()


@pytest.mark.parametrize(
    ("reading", "reason"),
    [({}, "no joint state"), ({"z": 0.0}, "joint 'height' among z"), ({"height": np.nan}, "finite")],
)
def test_a_rig_that_cannot_be_read_is_not_driven_and_the_cause_is_named(tmp_path, reading, reason):
    rig = hopper.Rig()
    rig.read = lambda: reading
    with robot_on(rig, tmp_path) as robot:
        report = robot.commission()
    assert (report.ok, set(rig.commands)) == (False, {hopper.SAFE})
    assert reason in report.reason


def test_mistakes_are_named(tmp_path):
    with pytest.raises(ValueError, match="an object with the methods"):
        robot_on(hopper.Rig, tmp_path)
    assert not list(tmp_path.iterdir())
    with robot_on(rig := hopper.Rig(), tmp_path) as robot:
        for call, message in [
            (lambda: robot.run(-1), "seconds"),
            (lambda: robot.run(1, reference=[1]), "2 finite numbers"),
            (lambda: robot.configure(period=0.02), "cannot change"),
            (robot.roll_back, "no earlier model"),
        ]:
            with pytest.raises(ValueError, match=message):
                call()
        rig.read = lambda: [0.3]
        with pytest.raises(ValueError, match="must give a dict"):
            robot.run(1)


class Hardware:
    """The hopper on the wall clock."""

    def __init__(self):
        self.inner, self.time, self.threads, self.fault = hopper.Rig(), None, set(), None
        self.write = self.inner.write

    def read(self):
        self.threads.add(threading.get_ident())
        if self.fault:
            raise self.fault
        before, self.time = self.time, time.monotonic()
        if before:
            self.inner.advance(min(self.time - before, 0.05))
        return self.inner.read()


def test_hardware_stays_under_control_between_calls_and_a_fault_of_its_own_trips(tmp_path):
    with robot_on(rig := Hardware(), tmp_path, stale_after=2, priority=0) as robot:
        robot.arm()
        robot.run(0, reference=[0.8, 0])
        end = time.monotonic() + 30
        while abs(rig.inner.height - 0.8) + abs(rig.inner.climb) > 0.1:
            assert time.monotonic() < end
            time.sleep(0.05)
        assert len(rig.threads - {threading.get_ident()}) == len(rig.threads) == 1
        rig.fault = OSError("the cable is out")
        with pytest.raises(OSError, match="cable"):
            robot.run(30)
        assert (robot.mode, rig.inner.commands[-1]) == ("tripped", hopper.SAFE)
        assert "cable" in robot.reason
    assert not [thread for thread in threading.enumerate() if "lbnmpc" in thread.name]


FORGETFUL = """
import sys, time, hopper, lbnmpc

class Printing:
    def read(self): return {"height": 0.5}
    def write(self, command): print(command[0], flush=True)

config = hopper.config(20)
config["bridge"] |= {"stale_after": 5, "priority": 0}
robot = lbnmpc.Robot(config, Printing())
robot.arm()
time.sleep(float(sys.argv[1]))
"""


@pytest.mark.parametrize("end", [None, signal.SIGTERM, signal.SIGINT])
def test_however_the_program_ends_the_last_command_is_the_safe_one_and_the_bag_is_whole(tmp_path, end):
    program = f"import sys; sys.path.append({str(Path(hopper.__file__).parent)!r})" + FORGETFUL
    command = [sys.executable, "-c", program, "60" if end else "0.3"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        assert any(float(line) > hopper.SAFE for line in process.stdout)
        if end:
            process.send_signal(end)
        assert float(process.stdout.readlines()[-1]) == hopper.SAFE
    assert list(tmp_path.glob("runs/*/bag/metadata.yaml"))


class Slow:
    """A rig whose sensor reports in one tick of `every`, beside something that is no joint."""

    def __init__(self, rig, every):
        self.write, self.advance = rig.write, rig.advance
        readings = ((rig.read() | {"status": "OK"}) if k % every == 0 else {} for k in itertools.count())
        self.read = lambda: next(readings)


@pytest.mark.parametrize("every", [2, 5])
def test_a_sensor_that_is_slower_than_the_period_still_gives_the_true_speed(tmp_path, every):
    rig = MujocoRig(rehearsal(), 0)
    rig.place(np.array([0.8, np.pi]))
    with lbnmpc.Robot(SHIPPED / "mujoco.yaml", Slow(rig, every), runs=tmp_path) as robot:
        robot.home()
        assert (robot.mode, robot.reason) == ("disarmed", "homing is over")
        np.testing.assert_allclose(robot.state[[0, 2]], rig.x[[0, 2]], atol=0.05)


def test_a_joint_that_jumps_gets_the_safe_input_and_a_reset_before_arming_does_no_harm(tmp_path):
    with Rehearsal(tmp_path) as robot:
        robot.home()
        robot.rig.place(np.array([0.7, np.pi]))
        robot.arm()
        np.testing.assert_allclose(robot.state[[0, 2]], [0.7, 0], atol=0.05)
        robot.rig.place(np.array([0, np.pi]))
        sent = robot.run(0.2).u
        assert (robot.mode, robot.reason[:11], sent.any()) == ("tripped", "p jumped by", False)


def test_short_runs_add_up(tmp_path):
    with Rehearsal(tmp_path) as robot:
        for seconds in [0.004] * 50 + [0.025] * 20:
            robot.run(seconds)
        assert robot.trace.episode.duration == pytest.approx(0.7)


def test_a_wrong_sign_fails_commissioning_and_a_joint_named_twice_is_refused(tmp_path):
    joints = read_sections(SHIPPED / "mujoco.yaml")["bridge"]["joints"]
    with Rehearsal(tmp_path, joints=joints | {"theta": joints["theta"] | {"sign": 1}}) as robot:
        report = robot.commission()
        assert (report.ok, robot.version, robot.mode) == (False, 0, "tripped")
        assert "change the sign of joints.theta" in report.reason
    with pytest.raises(ValueError, match="named for two positions"):
        Rehearsal(tmp_path, joints=joints | {"theta": joints["p"]})


def test_a_model_that_the_rig_contradicts_is_rolled_back_while_it_runs(tmp_path, monkeypatch):
    with robot_on(hopper.Rig(), tmp_path) as robot:
        robot.home()
        robot.arm()
        for height in (1.4, 0.6, 1.2):
            robot.run(2, reference=[height, 0])
        nominal, good = robot.model, Verdict(True, "made up", 1e-3, 1.0)
        wrong = replace(nominal.with_parameters(m=0.6), verdict=good)
        monkeypatch.setattr("gp_learner.learner.online.learn", lambda *_, **__: wrong)
        assert robot.learn().passed
        for height in (0.6, 1.4, 0.8):
            robot.run(2, reference=[height, 0])
        assert (robot.version, robot.model.plant.values["m"], robot.mode) == (2, 1, "control")


def test_ctrl_c_while_it_learns_trips(tmp_path, monkeypatch):
    with robot_on(hopper.Rig(), tmp_path) as robot:
        robot.arm()
        robot.run(2, reference=[1.4, 0])
        monkeypatch.setattr("gp_learner.learner.online.learn", lambda *_, **__: signal.raise_signal(signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            robot.learn()
        robot.run(2)
        assert (robot.mode, robot.reason) == ("tripped", "it was interrupted")


def test_white_noise_is_not_learned():
    noise = np.random.default_rng(0).normal(0, 0.1, (400, 5))
    episode = lbnmpc.Episode(0.025 * np.arange(400), noise[:, :4], noise[:, 4:])
    assert not lbnmpc.learn([episode], lbnmpc.Model(lbnmpc.plants.cartpole), kernel="none").verdict.passed
