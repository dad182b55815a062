"""The pages, as a browser with no network shows them."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pendulum
import pytest

import lbnmpc
from lbnmpc.cli.main import main
from lbnmpc.reports.figures import legend, panels
from lbnmpc.reports.model import write_model_report
from lbnmpc.reports.page import Plot, Section, write_page
from lbnmpc.reports.results import Result
from lbnmpc.reports.run import trajectories, write_learning_report
from lbnmpc.reports.sketch import Sketch
from lbnmpc.studies import running
from lbnmpc.studies.cell import run_cell
from lbnmpc.studies.plan import Study
from lbnmpc.studies.report.page import write_study_report
from lbnmpc_core.plants import cartpole

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
HOSTILE = "</script><img src=x onerror=alert(1)> $\\bad{$ '&amp;\""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET, chromium_sandbox=os.geteuid() != 0)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page with none of its neighbours. It must ask for nothing, raise nothing, and fit a narrow window."""
    page, problems = browser.new_page(offline=True, viewport={"width": 500, "height": 900}), []
    page.on("request", lambda request: request.url.startswith("data:") or problems.append(request.url))
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda what: problems.append(what))
    alone = tmp_path / "alone.html"

    def show(path):
        page.goto(Path(shutil.copy(path, alone)).as_uri())
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        figures = path.parent / "figures"
        assert min(widths) > 500
        assert len(widths) == len(list(figures.glob("*.png"))) == len(list(figures.glob("*.svg")))
        assert page.evaluate("document.documentElement.scrollWidth") <= 500
        return page

    yield show
    page.close()
    assert problems == [alone.as_uri()]


def test_users_text_stays_text(show, tmp_path):
    figure, [[axis]] = panels()
    axis.semilogy([1, 1e-5], label=HOSTILE)
    axis.set_xticks([0], [HOSTILE])
    legend(figure)
    parts = [HOSTILE, pd.DataFrame({HOSTILE: [HOSTILE]}), Plot("plot", figure, HOSTILE)]
    page = show(write_page(tmp_path, HOSTILE, [Section(HOSTILE, parts)]))
    assert [page.inner_text(tag) for tag in ("h1", "h2", "p", "th", "td")] == [HOSTILE] * 5


def test_the_animation_plays_and_can_be_dragged(show, tmp_path):
    before, after = (lbnmpc.simulate(lbnmpc.Controller(lbnmpc.Model(cartpole(l=l))), cartpole) for l in (0.8, 0.5))
    results = [Result(i + 1, 0, run.cost, run.cost / after.cost, i, 0, 1e-5) for i, run in enumerate([before, after])]
    page = show(write_learning_report(tmp_path, cartpole, [before.episode, after.episode], results, after.episode))
    page.wait_for_function("() => document.querySelector('input').value > 2")
    for frame, tip in (("0", ",0.500"), (page.get_attribute("input", "max"), ",-0.500")):  # down, and then up
        page.fill("input", frame)
        assert page.locator(".moving").last.get_attribute("d").endswith(tip)
    assert (page.inner_text("output"), page.inner_text("button")) == ("6.00 s", "Play")
    assert f"{before.cost / after.cost:.4g}" in page.inner_text("table")


def test_a_cautious_run_keeps_plans_that_follow_each_other():
    nominal = lbnmpc.Model(cartpole(l=0.8))
    data = lbnmpc.simulate(lbnmpc.Controller(nominal), cartpole, excitation=1, noise=1e-3)
    model = lbnmpc.learn(data.episode, nominal, kernel="none")
    run = lbnmpc.simulate(lbnmpc.Controller(model, confidence=0.95), cartpole)
    assert (data.plans, [plan.t[0] for plan in run.plans]) == ((), pytest.approx(range(6)))
    assert np.allclose([plan.states[0] for plan in run.plans], run.states[:-1:40])
    axes = trajectories(cartpole, [("run", "b", run.episode)], run.episode, run.plans).axes
    assert [len(axis.collections) for axis in axes] == [6, 6, 6, 6, 0]


def test_any_other_plant_is_drawn_with_its_goal_at_the_top():
    sketch = Sketch(pendulum.pendulum, [np.zeros((1, 3))])
    assert np.allclose([sketch.lines(np.array([angle, 0, 0]))[0][1] for angle in (np.pi, 0)], [[0, 1], [0, -1]])


@pytest.mark.parametrize("name", ["quadrotor", "race_car", "wheeled", pytest.param("arm", marks=pytest.mark.slow)])
def test_a_vehicle_or_an_arm_moves_in_its_report(show, tmp_path, monkeypatch, name):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main(["simulate", "--plant", name, "--report", str(tmp_path / "report")]) == 0
    page, shapes = show(tmp_path / "report/report.html"), set()
    for frame in ("0", page.get_attribute("input", "max")):
        page.fill("input", frame)
        shapes.add(page.locator(".moving").last.get_attribute("d"))
    assert len(shapes) == 2
    assert "nan" not in "".join(shapes)


def test_learn_makes_a_page_of_the_model(show, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    main(["simulate", "--excitation", "1", "-o", "log.csv"])
    main(["learn", "log.csv", "--parameters", "l=0.8", "--json"])
    page = show(Path(json.loads(capsys.readouterr().out.splitlines()[-1])["report"]))
    assert page.inner_text("p").startswith("Passed")
    assert "l\tm\t0.8\t0.5" in page.inner_text("body")


def test_a_short_broken_recording_and_a_baseline_of_another_step(show, tmp_path):
    plant = replace(pendulum.pendulum, name=HOSTILE)
    run = lbnmpc.simulate(lbnmpc.Controller(lbnmpc.Model(plant))).episode
    episodes = [lbnmpc.Episode(run.t[rows], run.x[rows], run.u[rows]) for rows in (slice(7), slice(20, 30))]
    page = show(write_model_report(tmp_path, "", lbnmpc.Model(plant), lbnmpc.Model(plant, dt=0.05), episodes))
    assert HOSTILE in page.inner_text("body")


@pytest.mark.slow
def test_a_study_has_boxes_trajectories_curves_and_the_ranking(show, tmp_path):
    shared = {"seconds": 4, "recipe": "thesis", "steps": 5, "kernel": ["se", "spectral"]}
    grids = {HOSTILE: {**shared, "points": 30}, "sweep": {"points": [1, 5, 30], **shared}}
    study = Study.of({"plant": pendulum.__file__, "wrong": {HOSTILE: {"m": 0.4}}, "seeds": 1, "grids": grids})
    outcomes = {entry.cell.key: run_cell(entry.cell) for entry in study.entries()}
    page = show(write_study_report(tmp_path, study, running.tabulate(study.entries(), outcomes), outcomes))
    names = {path.stem for path in tmp_path.glob("figures/*.svg")}
    assert names >= {"grid1_validation", "grid1_task1", "grid1_task1_trajectories", "grid2_curves", "ranking"}
    assert f"Grid: {HOSTILE}" in page.locator("h2").all_inner_texts()
