import numpy as np
import pytest
import real_recordings as real

import lbnmpc
from gp_learner.recordings.bag import Bag
from lbnmpc_core.plants import double_pendulum, furuta

pytestmark = pytest.mark.skipif(bool(real.MISSING), reason=str(real.MISSING))


def position_errors(model, episodes):
    return np.array(list(lbnmpc.evaluate(model, episodes).values())[:2])


def test_the_vendors_model_has_its_known_error():
    np.testing.assert_allclose(
        position_errors(lbnmpc.Model(real.VENDOR, 0.01), real.cart("rtc")), [0.0139, 0.085], rtol=0.02
    )


@pytest.mark.parametrize("runs", [["dirtran"], ["dirtran", "dirtrandist"]])
def test_cart_pendulum(runs):
    model = lbnmpc.learn([episode for run in runs for episode in real.cart(run)], lbnmpc.Model(real.POINT_MASS))
    assert (position_errors(model, real.cart("rtc")) < [0.0046, 0.022]).all()


@pytest.mark.parametrize(
    ("plant", "read", "training", "test", "gain"),
    [
        (double_pendulum, real.double, "055640", "055032", 3),
        (double_pendulum, real.double, "055032", "055640", 1),
        (furuta, real.rotary, 0, 1, 3),
    ],
)
@pytest.mark.slow
def test_other_pendulums(plant, read, training, test, gain):
    nominal = lbnmpc.Model(plant)
    before, after = (
        np.linalg.norm(position_errors(m, read(test))) for m in (nominal, lbnmpc.learn(read(training), nominal))
    )
    assert before > gain * after


@pytest.mark.skipif(bool(real.NO_BENCHMARKS), reason=str(real.NO_BENCHMARKS))
def test_a_drive_with_dry_friction_and_tanks_with_one_sensor():
    drive, tanks = (
        lbnmpc.learn(real.drive("DATA_EMPS"), lbnmpc.Model(real.DRIVE)),
        lbnmpc.learn(real.tanks("Est"), lbnmpc.Model(real.TANKS)),
    )
    assert lbnmpc.evaluate(drive, real.drive("DATA_EMPS_PULSES"), ahead=0.5)["q"] < 9e-4
    assert real.free_run_error(tanks, real.tanks("Val")) < 0.7


@pytest.mark.skipif(bool(real.NO_BENCHMARKS), reason=str(real.NO_BENCHMARKS))
def test_a_named_gp_survives_estimates_that_leave_the_equations_domain():
    model = lbnmpc.learn(real.tanks("Est"), lbnmpc.Model(real.TANKS), kernel="se")
    assert real.free_run_error(model, real.tanks("Est")) < 1


@pytest.mark.slow
def test_quadrotor():
    model = lbnmpc.learn(
        [own for name in ("B2", "B8", "B10") for own in real.flight(name)], lbnmpc.Model(real.CRAZYFLIE)
    )
    assert real.flight_error(model) < 0.04


@pytest.mark.skipif(bool(real.NO_BENCHMARKS), reason=str(real.NO_BENCHMARKS))
@pytest.mark.slow
def test_race_car():
    (training, test), nominal = real.laps(), lbnmpc.Model(real.FULL_SIZE_CAR)
    errors = lbnmpc.evaluate(lbnmpc.learn(training, nominal), test, ahead=1)
    assert (np.array(list(errors.values())) < [0.352, 0.077, 0.0154]).all()


@pytest.mark.parametrize(
    ("name", "count", "message"),
    [
        ("plotjuggler_fake_joint_state", 2725, "no input"),
        ("rosbag2_talker_mcap", 20, "/rosout .*/topic"),
        ("rosbag2_talker_sqlite3", 20, "/rosout .*/topic"),
        ("plotjuggler_rosbag2_test", 3 * 1565, "/pose"),
        ("rosbag2_empty_bag", 0, "empty"),
    ],
)
def test_bags_without_motion(name, count, message):
    assert Bag(real.FOLDER / "bags" / name).counts.total() == count
    with pytest.raises(ValueError, match=message):
        lbnmpc.read(real.FOLDER / "bags" / name)


def test_an_arms_bag():
    (episode,) = lbnmpc.read(real.FOLDER / "bags/iiwa_joint_states")
    assert (episode.x.shape[1], episode.u.shape[1]) == (14, 7)
    assert np.median(np.diff(episode.t)) == pytest.approx(0.005)
