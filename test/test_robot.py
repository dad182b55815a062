"""`lbnmpc.Robot`, on a simulator's clock and on the wall clock."""

import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import hopper
import numpy as np
import pytest
from rehearsal import Rehearsal

import lbnmpc


@pytest.mark.parametrize("seed", range(2))
def test_it_commissions_and_then_swings_up_nearly_as_well_as_the_ideal_controller(tmp_path, seed):
    with Rehearsal(tmp_path, seed) as robot:
        report = robot.commission()
        assert (report.ok, report.verdict.passed, robot.mode, robot.version) == (True, True, "disarmed", 1)
        assert abs(robot.trace.episode.x[:, 0]).max() < 1
        assert robot.model.delay == pytest.approx(0.03, abs=0.003)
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
        robot.run(0.3)
        robot.stop()
        assert (robot.mode, rig.commands[-1], abs(rig.climb) < 0.1) == ("tripped", hopper.SAFE, True)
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
            (lambda: robot.configure(horizon=3), "cannot change"),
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
