"""Signals that come on their own clocks give what the clean recording gives."""

import numpy as np
import pandas as pd
import pytest
from robot_bags import publishers_bag
from scipy.io import savemat

import lbnmpc
from gp_learner.recordings.describing import describe
from lbnmpc.cli.main import main

TRUE, STEP, COUNT = lbnmpc.Model(lbnmpc.plants.cartpole, 0.005), 0.005, 1200
T, U = STEP * np.arange(COUNT), np.repeat(np.random.default_rng(0).normal(0, 3, COUNT // 20), 20)
X = [np.array([0, np.pi, 0, 0])]
for force in U[:-1]:
    X.append(TRUE.step(X[-1], [force]))
X = np.array(X)
CLEAN = pd.DataFrame(np.c_[T, X, U], columns=["t", "p", "theta", "v", "omega", "F"])
STATES, COMMANDS = CLEAN.drop(columns="F"), CLEAN[["t", "F"]][::4]
JOINTS = {"p": "slider", "theta": "pivot"}


def check(episodes, atol=1e-9):
    (episode,) = episodes
    np.testing.assert_allclose(np.c_[episode.t, episode.x, episode.u][:-1], CLEAN[:-1], atol=atol)


def length(episodes):
    return lbnmpc.learn(episodes, lbnmpc.Model(TRUE.plant(l=0.7, M=0.8)), kernel="none").plant.values["l"]


def csv(path, *tables):
    (file := path / "log.csv").write_text("".join(own.to_csv(index=False) for own in tables))
    return file


@pytest.mark.parametrize(
    "table",
    [
        pd.concat([STATES, COMMANDS]).sort_values("t", kind="stable"),
        pd.concat([COMMANDS, STATES]),
        CLEAN.assign(F=CLEAN.F.where(CLEAN.F.diff() != 0)),
        pd.concat(CLEAN[["t", name]] for name in CLEAN.columns[1:]).sort_values("t", kind="stable"),
    ],
    ids=["rows of their own", "a block for each topic", "commands only as they change", "a row for each value"],
)
def test_columns_may_fill_only_their_own_rows(tmp_path, table):
    check(lbnmpc.read(csv(tmp_path, table)))


def test_a_formula_and_a_condition_hold_their_slow_columns(tmp_path):
    slow = COMMANDS.assign(half=COMMANDS.F / 2, armed=1).drop(columns="F")
    table = pd.concat([STATES, slow, pd.DataFrame({"t": [0], "gain": [2]})]).sort_values("t", kind="stable")
    check(lbnmpc.read(csv(tmp_path, table), columns={"F": "half * gain"}, where="armed > 0"))


def test_a_command_between_two_samples_counts_for_its_share_and_a_hole_in_a_full_column_stays_one(tmp_path):
    (late,) = lbnmpc.read(csv(tmp_path, pd.concat([STATES, COMMANDS.assign(t=COMMANDS.t + STEP / 4)])))
    np.testing.assert_allclose(late.u[1:, 0], 0.75 * U[1:] + 0.25 * U[:-1])
    (holed,) = lbnmpc.read(csv(tmp_path, CLEAN.assign(F=CLEAN.F.mask(CLEAN.index.isin(range(100, 800))))))
    assert np.flatnonzero(np.isnan(holed.u)).tolist() == [*range(100, 800)]


def test_sensors_that_are_read_at_different_moments_give_the_true_model(tmp_path):
    parts = [CLEAN[["t", "p"]][::4], CLEAN[["t", "theta"]][1::4], COMMANDS]
    (episode,) = lbnmpc.read(csv(tmp_path, pd.concat(parts).sort_values("t", kind="stable")))
    np.testing.assert_allclose(episode.t[~np.isnan(episode.x[:, 1])], T[1::4])
    assert length([episode]) == pytest.approx(0.5, abs=2e-3)
    assert lbnmpc.evaluate(lbnmpc.Model(TRUE.plant), [episode])["theta"] < 5e-3


@pytest.mark.parametrize("comment", ["", "# "])
def test_joined_logs_each_go_by_their_own_header(tmp_path, comment):
    second = CLEAN[600:].iloc[:, ::-1].rename(columns={"F": f"{comment}F", "theta": "Theta [rad]"})
    check(lbnmpc.read(csv(tmp_path, CLEAN[:600], second)))


def test_an_index_is_no_unit(tmp_path):
    name = "/effort_controller/commands/data[0]"
    check(lbnmpc.read(csv(tmp_path, CLEAN.rename(columns={"t": "__time", "F": name})), columns={"F": name}))


def test_matlab_and_numpy_files_and_a_table_with_no_time(tmp_path):
    arrays = {name: CLEAN[name].to_numpy() for name in CLEAN}
    np.savez(tmp_path / "a.npz", **arrays)
    savemat(tmp_path / "a.mat", arrays | {"note": "a text", "F": U / 2, "gain": 2.0})
    scopes = {"x": {"time": T, "signals": {"values": X}}, "u": {"time": T[::4], "signals": {"values": U[::4]}}}
    savemat(tmp_path / "scopes.mat", scopes)
    savemat(tmp_path / "rows.mat", {"ans": CLEAN.to_numpy().T})
    check(lbnmpc.read(tmp_path / "a.npz"))
    check(lbnmpc.read(tmp_path / "a.mat", columns={"F": "gain * F"}))
    columns = {name: f"x.signals.values[{i}]" for i, name in enumerate(CLEAN.columns[1:5])}
    check(lbnmpc.read(tmp_path / "scopes.mat", columns=columns | {"F": "u.signals.values"}))
    check(lbnmpc.read(tmp_path / "rows.mat", columns={name: f"ans[{i}]" for i, name in enumerate(CLEAN)}))
    check(lbnmpc.read(timeless := csv(tmp_path, CLEAN.drop(columns="t")), step=STEP))
    with pytest.raises(ValueError, match="give the `step`"):
        lbnmpc.read(timeless)


@pytest.mark.parametrize("name", ["a.mat", "a.npz"])
def test_a_damaged_file_of_arrays_is_refused_by_name(tmp_path, name):
    (np.savez if name.endswith("npz") else lambda path, **own: savemat(path, own))(tmp_path / name, t=T, p=X[:, 0])
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:3000])
    with pytest.raises(ValueError, match=rf"{name}: it is not a whole"):
        lbnmpc.read(tmp_path / name)


def test_volts_are_no_speed_and_a_temperature_no_time(tmp_path, caplog):
    (episode,) = lbnmpc.read(csv(tmp_path, CLEAN.rename(columns={"v": "V", "t": "time"}).assign(T=21.0)))
    assert np.isnan(episode.x[:, 2]).all()
    assert "'V' is not taken for v" in caplog.text
    with pytest.raises(ValueError, match="no column for t "):
        lbnmpc.read(csv(tmp_path, CLEAN.rename(columns={"t": "T"})))
    check(lbnmpc.read(csv(tmp_path, CLEAN.rename(columns=str.upper))))
    assert "'V' is taken for v" in caplog.text


@pytest.mark.parametrize(
    "publishers",
    [
        {("slider",): 0, ("pivot",): 0},
        {("slider",): 0, ("pivot",): None},
        {("slider",): 0, ("pivot",): 10**15},
        {("finger",): 0, ("slider", "pivot"): 0},
        {("finger",): None, ("slider", "pivot"): 0},
        {("slider", "pivot"): 0, ("finger",): -(10**15)},
        {("slider", "pivot"): None},
    ],
)
def test_publishers_share_the_joint_states_with_equal_zero_or_unrelated_stamps(tmp_path, publishers):
    check(lbnmpc.read(publishers_bag(tmp_path / "bag", [(X, U)], publishers), columns=JOINTS), atol=2e-3)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bag_in_simulated_time_has_an_episode_for_each_run(tmp_path, storage):
    bag = publishers_bag(tmp_path / "bag", [(-X[:700], -U[:700]), (X, U)], {("slider", "pivot"): 0}, storage)
    first, second = lbnmpc.read(bag, columns=JOINTS)
    np.testing.assert_allclose(np.c_[first.x, first.u][:-1], -np.c_[X, U][:699], atol=2e-3)
    check([second], atol=2e-3)


def test_inspect_gives_rates_gaps_ranges_and_the_options_that_read_it(tmp_path, capsys):
    table = pd.concat([STATES.drop(index=range(50, 69)), COMMANDS]).sort_values("t", kind="stable")
    file = csv(tmp_path, table.rename(columns={"t": "log time", "F": "motor_F", "theta": "theta [deg]", "p": "cart"}))
    found = describe(file, TRUE.plant)
    assert found["series"]["motor_F"] == pytest.approx(
        {"count": 300, "rate": 50, "gap": 0.02, "low": U.min(), "high": U.max()}
    )
    assert found["series"]["cart"]["gap"] == pytest.approx(0.1)
    main(["inspect", str(file)])
    assert "--columns t='log time' p=? F=motor_F --scale theta=?" in capsys.readouterr().out
    found = describe(publishers_bag(tmp_path / "bag", [(X, U)], {("slider",): 0, ("theta_joint",): 0}), TRUE.plant)
    assert found["options"] == ["--columns", "p=?", "theta=theta_joint"]
    assert found["series"]["/joint_states slider"] == pytest.approx(
        {"low": X[:, 0].min(), "high": X[:, 0].max()}, abs=0.01
    )


def test_a_later_log_may_have_a_title_a_byte_order_mark_and_more_columns_but_no_other_unit(tmp_path):
    first, second = CLEAN[:600].to_csv(index=False), CLEAN[600:].assign(more=1).to_csv(index=False)
    (file := tmp_path / "log.csv").write_text(f"{first}\ufeffRun 2\n\n{second}")
    check(lbnmpc.read(file))
    logs = [first.replace("\n", f"\ns,m,{unit},m/s,rad/s,N\n", 1) for unit in ("rad", "deg")]
    file.write_text("".join(logs))
    with pytest.raises(ValueError, match="theta in rad and in deg"):
        lbnmpc.read(file, columns={"theta": {"scale": 0.017}})
    assert describe(file, TRUE.plant)["problems"]


def test_arrays_of_other_lengths_are_read_or_named(tmp_path):
    states = {name: CLEAN[name].to_numpy() for name in STATES}
    np.savez(file := tmp_path / "a.npz", **states, F=U[:-1], slow=COMMANDS.to_numpy(), odd=U[:77])
    check(lbnmpc.read(file))
    check(lbnmpc.read(file, columns={"F": "slow[1]"}))
    with pytest.raises(ValueError, match="values for F have no time"):
        lbnmpc.read(file, columns={"F": "odd"})


def test_a_velocity_can_be_said_to_have_no_column(tmp_path):
    assert np.isnan(lbnmpc.read(csv(tmp_path, CLEAN), columns={"v": None})[0].x[:, 2]).all()
    capitals = CLEAN.drop(columns="omega").rename(columns={"t": "Time"}).rename(columns=str.capitalize)
    assert np.isnan(lbnmpc.read(csv(tmp_path, capitals))[0].x[:, 2]).all()


def test_runs_that_were_sorted_into_each_other_are_refused(tmp_path):
    mixed = np.stack([X[:600], X[600:]], axis=1).reshape(-1, 4)
    with pytest.raises(ValueError, match="between two motions"):
        lbnmpc.read(publishers_bag(tmp_path / "bag", [(mixed, U)], {("slider", "pivot"): 0}), columns=JOINTS)
