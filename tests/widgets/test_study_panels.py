import dataclasses
import io
import threading

import pandas as pd
import pytest

import causalprism as cp
from causalprism.study import simulation
from causalprism_widgets import App, RowsPlanner, Study, StudyCurves, figures

SMALL = cp.StudyPlan(nodes=(3, 4), at_rows=200, rows=(100, 200), at_nodes=3, repeats=2)


def finish(panel):
    panel.act("run")
    panel.job.wait()
    assert not panel.notice
    return panel


def test_the_tab_shows_and_downloads_the_librarys_runs():
    study = Study(plan=SMALL)
    assert "<cp-plot" not in study.curves.html
    finish(study.curves)
    assert study.curves.html.count("<cp-plot") == 3
    table = pd.read_csv(io.BytesIO(study.curves.act("download").data))
    pd.testing.assert_frame_equal(table, cp.run_study(SMALL).to_frame(), check_dtype=False)
    study.curves.act("metric", value="misplaced_weight")
    assert "misplaced weight is" in study.curves.html


def test_a_figure_draws_the_summary():
    result = cp.run_study(SMALL)
    band, _, line, _ = figures.study_curve(result, "rows", "rmse").data
    points = result.curve("rows", "rmse").query("method == 'lifting'")
    assert (list(line.x), list(line.y)) == ([100, 200], points["mean"].tolist())
    assert list(band.y) == [*points["high"], *points["low"][::-1]]
    assert len(figures.study_curve(result, "family").data) == 8


def test_cancel_keeps_what_is_done_and_nothing_later(monkeypatch):
    solve, workers = simulation.run_random_problem, []
    reached, release = threading.Event(), threading.Event()

    def held(point, repeat, seed, methods, progress):
        runs = solve(point, repeat, seed, methods, progress)
        if repeat == 1:
            workers.append(threading.current_thread())
            reached.set()
            release.wait(30)
        return runs

    monkeypatch.setattr(simulation, "run_random_problem", held)
    panel = StudyCurves(SMALL)
    panel.act("run")
    assert reached.wait(30)
    panel.act("cancel")
    release.set()
    workers[0].join()
    assert set(panel.result.to_frame()["repeat"]) == {0}
    assert "Stopped after 5 of 10 problems" in panel.html
    assert panel.html.count("<cp-plot") == 3


def test_new_settings_leave_the_old_curves_marked_as_old():
    panel = finish(StudyCurves(SMALL))
    panel.act("setting", name="at_rows", value="300")
    assert panel.result.plan == SMALL
    assert "earlier settings" in panel.html
    assert "at 200 rows" in panel.html
    assert "earlier settings" not in finish(panel).html
    assert "at 300 rows" in panel.html


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("nodes", "", "at least one"),
        ("at_rows", "2^21", "takes more"),
        ("repeats", "x", "whole number"),
    ],
)
def test_a_refused_setting_changes_nothing(name, value, cause):
    panel = StudyCurves(SMALL)
    panel.act("setting", name=name, value=value)
    assert cause in panel.notice["text"]
    assert panel.plan == SMALL


def test_the_answer_follows_the_workbench():
    app = App()
    app.show_tab("Study")
    bench, planner = app.tabs["Workbench"], app.tabs["Study"].planner
    bench.problem = cp.example("C.1")
    planner.act("tolerance", value="20 %")
    answer = finish(planner).result.answer()
    assert planner.result.question.tolerance == 0.2
    assert planner.result.question.mixture == bench.problem.mixture

    bench.problem = dataclasses.replace(bench.problem, title="<b>Coins</b>")
    assert answer in planner.html
    assert "&lt;b&gt;Coins" in planner.html
    bench.problem = cp.example("no answer")
    assert planner.result is None
    assert answer not in planner.html
    assert "Exclusion fails" in planner.html
    bench.problem = cp.Problem()
    assert "Draw a network" in planner.html
    assert not planner.notice


def test_a_change_of_goal_stops_the_search():
    planner = RowsPlanner(cp.example("knock-out"))
    planner.act("run")
    planner.act("known_cpds", value=True)
    assert not planner.job.is_running
    assert planner.result is None
