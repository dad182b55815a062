import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pendulum
import pytest
import yaml
from scipy import stats

import lbnmpc
from gp_learner.recorded import transitions_of
from lbnmpc.studies import measures, ranking, running, workers
from lbnmpc.studies.cell import record, run_cell
from lbnmpc.studies.plan import SHIPPED, Data, Setup, Study, read_study
from lbnmpc_core.plants import cartpole

STUDY = {
    "plant": "pendulum.py",
    "wrong": {"=light": {"m": 0.4}},
    "seeds": 2,
    "grids": {"a": {"seconds": 4, "recipe": "thesis", "steps": 20, "points": 40, "kernel": ["se", "spectral", "rff"]}},
}
"""The thesis's recipe has no rff, so those cells fail."""
TIMES = ["solve_time", "cpu_time"]


def study_in(folder, **changes):
    shutil.copy(pendulum.__file__, folder)
    (folder / "own.yaml").write_text(yaml.safe_dump(STUDY | changes, sort_keys=False))
    return read_study(folder / "own.yaml", {})


def here(cells):
    yield from ((cell, run_cell(cell)) for cell in cells)


def results(study, folder, work):
    return running.tabulate(study.entries(), running.complete(study.entries(), folder, work))


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A study of a user's plant, its folder, and its results from this process."""
    folder = tmp_path_factory.mktemp("study")
    study = study_in(folder)
    return study, folder, results(study, folder / "here", here)


@pytest.mark.slow
def test_a_killed_study_resumes_with_the_same_results_and_records_failures(own):
    _, folder, expected = own
    command = [sys.executable, "-m", "lbnmpc", "study", str(folder / "own.yaml"), "-o", str(folder / "out"), "--json"]
    with subprocess.Popen([*command, "--workers", "1"], stderr=subprocess.PIPE) as process:
        while process.poll() is None and len(list(folder.glob("out/study_cells/*.json"))) < 2:
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
        process.communicate(timeout=60)  # the pipe ends only once the worker has gone too
    done = {path: path.stat().st_mtime_ns for path in folder.glob("out/study_cells/*.json")}
    assert 2 <= len(done) < 8

    result = json.loads(subprocess.run([*command, "--workers", "2"], capture_output=True, check=True).stdout)
    assert all(path.stat().st_mtime_ns == when for path, when in done.items())
    assert (result["cells"], result["failed"]) == (8, 2)
    table = pd.read_csv(result["results"])
    assert np.allclose(table.cost_ratio, expected.cost_ratio, rtol=1e-12, equal_nan=True)
    assert table.error[table.kernel == "rff"].str.contains("se and spectral").all()
    assert (table.wrong[1:] == "'=light").all()
    assert (table.seed.dropna().tolist(), set(table.version_numpy)) == ([0, 1] * 3, {np.__version__})
    assert "se and spectral" in (folder / "out/report.html").read_text()


@pytest.mark.slow
def test_a_cluster_with_threads_gives_the_same_results(own):
    distributed = pytest.importorskip("distributed")
    study, folder, expected = own
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        table = results(
            study, folder / "cluster", lambda cells: workers.on_cluster(run_cell, cells, cluster.scheduler_address)
        )
    pd.testing.assert_frame_equal(table.drop(columns=TIMES), expected.drop(columns=TIMES), check_exact=True)


def test_learning_helps_and_the_true_model_is_the_yardstick(own):
    true, wrong, *learned = (row for _, row in own[2].iterrows() if not row.error)
    assert (true.cost_ratio, true.distance, true.loop_A) == (1, 0, 0)
    assert true.loop_error < 1e-12
    assert all(row.loop_error < 0.2 * wrong.loop_error and row.training_error > 0 for row in learned)


def test_a_worker_that_dies_loses_only_its_cell_and_that_is_tried_again(tmp_path):
    entries = study_in(tmp_path).entries()[:2]
    with (tmp_path / "pendulum.py").open("a") as file:
        mark = f"Path({str(tmp_path / 'died')!r})"
        file.write(f"\nimport os\nfrom pathlib import Path\nif not {mark}.exists():\n    {mark}.touch(), os._exit(1)\n")
    lost, kept = running.complete(
        entries, tmp_path / "out", lambda cells: workers.on_cores(run_cell, cells, 1)
    ).values()
    assert ("could not run" in lost["error"], kept["error"]) == (True, "")
    assert os.listdir(tmp_path / "out/study_cells") == [f"{entries[1].cell.key}.json"]


def test_an_edit_keeps_only_the_cells_that_still_hold(tmp_path):
    def keys(study):
        return {entry.cell.key for entry in study.entries()}

    first = keys(study_in(tmp_path))
    assert first < keys(study_in(tmp_path, seeds=3, title="Other"))
    assert not first & keys(study_in(tmp_path, controller={"horizon": 30}))
    study = study_in(tmp_path)
    with (tmp_path / "pendulum.py").open("a") as file:
        file.write("# edited\n")
    assert not first & keys(study)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    with pytest.raises(ValueError, match="holds files and no study"):
        running.complete(study_in(tmp_path).entries(), tmp_path, here)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"grids": {"a": {"kernal": "se"}}}, "grid a: unknown factor 'kernal': did you mean 'kernel'"),
        ({"grids": {"a": {"points": [10, 0]}}}, "grid a: points"),
        ({"grids": {"a": {"points": []}}}, "points has no values"),
        ({"grids": {"a": {"wrong": "heavy"}}}, "unknown wrong model"),
        ({"grids": {"a": {"seconds": 1e9}}}, "at most 1,000,000 steps"),
        ({"grids": {"a": {"points": [*range(1, 100)]}}, "seeds": 10_000}, "at most 100,000 cells"),
        ({"grids": {"a": {"seeds": [1, 2]}}}, "seeds must be a count"),
        ({"wrong": {}}, "needs a model under `wrong`"),
        ({"wrong": {"a": {"mass": 1}}}, "unknown pendulum parameter"),
        ({"tasks": {"swingup": 3}}, "did you mean 'swing-up'"),
        ({"rig": "cartpole"}, "states and inputs"),
        ({"controller": {"state_weights": [1, 2]}}, "state_weights"),
    ],
)
def test_a_mistake_is_named_before_any_work(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        study_in(tmp_path, **changes).entries()


@pytest.mark.parametrize("name", ["thesis", "quick"])
def test_the_shipped_studies_cross_the_factors_of_the_thesis(name):
    study = read_study(SHIPPED / f"{name}.yaml", {"plant": "heavy-pole"})
    assert sum(entry.grid == "thesis" for entry in study.entries()) == 8 * len(study.wrong) * study.seeds
    assert study.make_rig().values["m"] == 1


def test_the_measures_of_a_model_against_differences_and_its_own_kernel():
    true, nominal = lbnmpc.Model(cartpole), lbnmpc.Model(cartpole(l=0.8))
    episodes = record(Setup(), nominal, Data(seconds=8, excitation=0), [0])
    assert [episode.duration for episode in episodes] == pytest.approx([6, 2])
    data = transitions_of(episodes, true)
    assert (measures.moving(cartpole, data) == (abs(data.u[:, 0]) >= 0.5)).all()

    z, steps = np.c_[data.x, data.u][:, None], 1e-6 * np.eye(5)
    up, down = (
        true.step(w[..., :4], w[..., 4:]) - nominal.step(w[..., :4], w[..., 4:]) for w in (z + steps, z - steps)
    )
    slopes, found = (up - down) / 2e-6, measures.fit("x", nominal, true, data)
    assert found["x_A"] == pytest.approx(np.sqrt((slopes[:, :4] ** 2).sum(axis=(1, 2))).mean(), rel=1e-5)
    assert found["x_B"] == pytest.approx(np.sqrt((slopes[:, 4] ** 2).sum(axis=1)).mean(), rel=1e-5)

    model = lbnmpc.learn(episodes, nominal, recipe="thesis", kernel="spectral", points=30, steps=60)
    assert measures.gp_points(model, data).sum() == 30
    mu = [value for name, value in measures.frequencies(model).items() if name.startswith("frequency_v_1_")]
    assert len(mu) == 5
    assert min(mu) >= 0 < max(mu)


def test_rank_correlations_agree_with_scipy_and_ignore_differences_under_one_per_cent():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 6, 200)
    predictor, ratio = level + rng.normal(size=200), 1.01 ** (3 * level + rng.uniform(0.01, 0.99, 200))
    assert ranking.spearman(predictor, ratio) == pytest.approx(stats.spearmanr(predictor, level).statistic)
    assert ranking.concordance(predictor, ratio) == pytest.approx(stats.somersd(level, predictor).statistic)


def test_a_study_needs_only_a_wrong_model():
    assert len(Study.of({"wrong": {"long": {"l": 0.8}}}).entries()) == 12
    assert len(Study.of({"wrong": {"long": {"l": 0.8}}, "grids": {"few": {"seeds": 3}}}).entries()) == 5
