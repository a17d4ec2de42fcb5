"""The Workbench's panels, driven through their actions."""

import gc
import html
import json
import random
import re
import threading
import tracemalloc
from dataclasses import replace

import ipywidgets
import plotly.graph_objects as go
import pytest

import causalprism as cp
import causalprism_widgets as cw
from causalprism.mixtures.lifting.steps import Finish, Lift, Start
from causalprism.problems import mixture_edits as edits
from causalprism.problems.examples import EXAMPLES
from causalprism.problems.saved import problem_from_json, problem_to_link
from causalprism_widgets import numerals
from causalprism_widgets.stepper import lifting
from causalprism_widgets.stepper.views import StepViews

ODD_NAME = '<b>$x_1$ "%{y}</script>'


@pytest.fixture
def bench(caplog):
    yield cw.Workbench(keep_draft=True)
    assert [record.getMessage() for record in caplog.get_records("call")] == []


def figures_in(page):
    return [json.loads(html.unescape(text)) for text in re.findall(r'data-figure="([^"]*)"', page)]


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("mode", ["exact", "sampled"])
def test_every_step_of_every_example_is_drawn(bench, name, mode):
    bench.problem = cp.example(name)
    bench.stepper.act("mode", value=mode)
    for place in range(bench.stepper.count):
        bench.stepper.act("go", value=place)
        assert f"Step {place + 1} of" in bench.stepper.html
    bench.stepper.job.wait()
    assert ("the default" in bench.stepper.html) == (mode == "sampled")
    assert not bench.stepper.notice


@pytest.mark.parametrize("states", [2, 3, 5])
@pytest.mark.parametrize("sampled", [False, True])
def test_figures_are_valid_plotly(states, sampled):
    problem = cp.Problem.of(*cp.random_problem(2, states=states, seed=1))
    problem = replace(problem, settings=cp.Settings(sampled=sampled))
    views = StepViews(cp.walk(problem), problem)
    for place in (0, 1, len(views.walkthrough.steps) - 1):
        figures = figures_in(views.render(place))
        assert len(figures) >= 2
        assert all(go.Figure(figure).data for figure in figures)


def test_an_edit_solves_again_and_keeps_the_place(bench):
    bench.stepper.go(6)
    bench.mixture.act("weight", index=2, value="0.1")
    step = bench.stepper.current
    assert (step.stage.node.name, step.target) == ("V3", {"V1": "0", "V2": "0"})
    assert step.x.tolist() == pytest.approx([0.1, 0])
    bench.stepper.act("go", value=99)
    bench.canvas.act("add_node")
    assert isinstance(bench.stepper.current, Finish)
    bench.toolbar.act("example", name="C.1")
    assert isinstance(bench.stepper.current, Start)


def test_an_edit_keeps_the_place_after_the_same_problem_is_opened_again(bench):
    bench.toolbar.act("example", name="C.2")
    bench.stepper.go(6)
    bench.mixture.act("weight", index=2, value="0.1")
    step = bench.stepper.current
    assert (step.stage.node.name, step.target) == ("V3", {"V1": "0", "V2": "0"})


def test_a_row_waits_until_it_sums_to_one(bench):
    before = bench.problem
    bench.cpd.act("paste", row=0, column=0, value="0.8\t0.1\r\n")
    assert "sums to 0.9" in bench.cpd.html
    assert bench.problem == before
    bench.cpd.act("normalise")
    assert bench.problem.network["V3"].cpd[0].tolist() == pytest.approx([8 / 9, 1 / 9])
    assert "sums to" not in bench.cpd.html


def test_a_typed_row_is_not_rescaled_and_stays_red_until_it_is_mended(bench):
    bench.cpd.act("paste", row=0, column=0, value="0.9\t0.09")
    bench.canvas.act("rename_node", name="V3", value="Rain")
    bench.node = "V1"
    for action, args in [("save", {"suffix": ".json"}), ("link", {})]:
        bench.toolbar.notice = {}
        bench.toolbar.act(action, **args)
        assert "red rows of Rain" in bench.toolbar.notice["text"]
    bench.node = "Rain"
    assert "sums to 0.99," in bench.cpd.html
    bench.cpd.act("type", row=0, column=1, value="0.1")
    assert bench.problem.network["Rain"].cpd[0].tolist() == [0.9, 0.1]
    assert not bench.store.unapplied


def test_an_examples_story_goes_with_its_numbers_and_the_users_own_stays(bench):
    story = bench.problem.story
    bench.canvas.act("move_node", name="V1", x=3, y=4)
    bench.stepper.act("mode", value="sampled")
    assert story in bench.stepper.html
    bench.mixture.act("remove", index=0)
    assert story not in bench.stepper.html + cw.handout(bench.problem)
    assert bench.problem.title.endswith("(edited)")
    bench.stepper.act("story", value="Two targets are left.")
    bench.mixture.act("weight", index=0, value="0.2")
    assert "Two targets are left." in cw.handout(bench.problem)


def test_hovering_shows_the_residuals_that_are_written_under_the_picture():
    problem = cp.Problem.of(*cp.random_problem(9, states=3, seed=1))
    stepper = cw.LiftingStepper(replace(problem, settings=cp.Settings(sampled=True)))
    # Below this c, the system is shown divided by it.
    stepper.step = next(
        place
        for place, step in enumerate(stepper.walkthrough.steps)
        if isinstance(step, Lift) and step.c < 1e-3 and min(step.residuals) > 0.01 * step.c
    )
    (notes,) = (
        t["hovertext"] for t in figures_in(stepper.html)[-1]["data"] if "cand" in t.get("name", "")
    )
    written = re.findall(r"=0: ([\d.]+)</span>", stepper.html)
    assert [note.split()[-1] for note in notes] == written


def test_a_paste_that_does_not_fit_changes_nothing(bench):
    bench.cpd.act("paste", row=3, column=0, value="1\t0\n0\t1")
    assert "row 5" in bench.cpd.notice["text"]
    assert bench.problem == cp.example("C.2")


def test_a_drag_of_a_slider_is_one_edit(bench):
    for value in ("0.6", "1", "0.5", "0.4"):
        bench.mixture.act("slide", index=0, value=value)
    assert bench.problem.mixture.weights == pytest.approx([0.1, 0.4, 1 / 3, 1 / 6])
    bench.toolbar.act("undo")
    assert bench.problem == cp.example("C.2")
    bench.toolbar.act("redo")
    assert bench.problem.rest == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("action", "args", "message"),
    [
        ("open", {"file": cp.Upload("a.bif", b"network n { } variable A {")}, "a.bif"),
        ("open", {"file": cp.Upload("a.json", b'{"format": "caus')}, "not a saved"),
        ("open_link", {"value": "http://127.0.0.1/#problem=abcd"}, "link is damaged"),
        ("restore", {"draft": "abcd"}, "could not be restored"),
    ],
)
def test_a_failed_load_leaves_the_problem(bench, action, args, message):
    bench.toolbar.act(action, **args)
    assert message in bench.toolbar.notice["text"]
    assert bench.problem == cp.example("C.2")


def test_there_is_no_draft_until_something_changes(bench):
    assert bench.toolbar.kept() is None
    bench.canvas.act("add_node")
    assert bench.toolbar.kept()["text"] == problem_to_link(bench.problem)


def test_an_unexpected_error_reaches_the_page_and_the_log(caplog):
    canvas = cw.Canvas()
    canvas.act("move_node", name="V1", x="left", y=0)
    assert "TypeError" in canvas.notice["text"]
    assert caplog.records[0].exc_info


def test_names_stay_text(bench):
    problem = edits.rename_state(
        edits.rename_node(bench.problem, "V2", ODD_NAME), ODD_NAME, "0", ODD_NAME
    )
    bench.problem = replace(problem, title=ODD_NAME, story=ODD_NAME)
    for place in range(bench.stepper.count):
        bench.stepper.go(place)
        assert not any("<b>$" in panel.html for panel in bench.children)
        assert not re.search(r"<b>|\$|%\{", json.dumps(figures_in(bench.stepper.html)))
    assert "<b>$x_1" not in cw.handout(bench.problem)


def test_predict_first_hides_the_solution_until_a_guess():
    stepper = cw.LiftingStepper(cp.example("C.1"), step=3, predict=True)
    assert "cp-solution" not in stepper.html
    stepper.act("reveal")
    assert "Type a guess" in stepper.notice["text"]
    stepper.act("guess", row=0, value="half")
    stepper.act("reveal")
    assert "half" in stepper.notice["text"]
    assert "cp-solution" not in stepper.html
    stepper.act("guess", row=0, value="1/2")
    stepper.act("guess", row=1, value="1/4")
    stepper.act("reveal")
    assert "cp-solution" in stepper.html
    assert "you said 1/2<" in stepper.html
    assert "you said 1/4, it is 0" in stepper.html


def test_play_runs_to_the_end_and_stops():
    stepper = cw.LiftingStepper(cp.example("C.1"))
    stepper.act("play")
    while "cp-timer" in stepper.html:
        stepper.act("tick")
    assert isinstance(stepper.current, Finish)


def test_an_edit_during_a_solve_never_shows_the_old_result(bench, monkeypatch):
    release, started, solve = threading.Event(), threading.Event(), lifting.solve
    workers = []

    def slow_solve(observations, progress):
        workers.append(threading.current_thread())
        started.set()
        release.wait()
        return solve(observations)

    monkeypatch.setattr(lifting, "solve", slow_solve)
    bench.stepper.act("mode", value="sampled")
    bench.stepper.act("go", value=999)
    started.wait()
    bench.stepper.act("go", value=0)
    bench.mixture.act("remove", index=0)
    release.set()
    workers[0].join()
    assert bench.stepper.estimate is None
    bench.stepper.act("go", value=999)
    bench.stepper.job.wait()
    assert bench.stepper.estimate.mixture.weight({}) == pytest.approx(0.5, abs=0.05)


def test_a_large_problem_is_solved_in_the_background(bench):
    network, mixture = cp.random_problem(100, states=2, seed=1)
    bench.problem = cp.Problem.of(network, mixture)
    bench.stepper.job.wait()
    assert cp.score(mixture, bench.stepper.walkthrough.finish.mixture).misplaced_weight < 1e-9
    assert "Step 1 of" in bench.stepper.html


def random_action(bench, rng):
    network = bench.problem.network
    name, other = (rng.choice(network.names or ["V1"]) for _ in range(2))
    state = rng.choice(network[name].states) if name in network else "0"
    index = rng.randrange(4)
    number = rng.choice(["0", "1", "0.3", "1/3", "-1", "", "x", "2"])
    text = rng.choice(["A", "B", "", "0", "V1", ODD_NAME])
    cell = {"row": rng.randrange(2), "column": rng.randrange(2)}
    return rng.choice(
        [
            (bench.canvas, "add_node" if len(network) < 5 else "lay_out", {}),
            (bench.canvas, "add_edge", {"source": name, "target": other}),
            (bench.canvas, "add_edge", {"source": other, "target": name}),
            (bench.canvas, "remove_edge", {"source": name, "target": other}),
            (bench.canvas, "remove_node" if rng.random() < 0.4 else "select", {"name": name}),
            (bench.canvas, "rename_node", {"name": name, "value": text}),
            (bench.canvas, "move_node", {"name": name, "x": rng.randrange(400), "y": 9}),
            (bench.canvas, "pick", {"name": name, "state": state}),
            (bench.cpd, "type", {**cell, "value": number}),
            (bench.cpd, "paste", {**cell, "value": f"{number}\t0.5\n0.5\t0.5"}),
            (bench.cpd, rng.choice(["uniform", "normalise", "add_state"]), {}),
            (bench.cpd, "remove_state", {"column": 1}),
            (bench.cpd, "rename_state", {"column": 0, "value": text}),
            (bench.mixture, "add", {}),
            (bench.mixture, "pick", {"index": index, "name": name, "value": state}),
            (bench.mixture, "weight", {"index": index, "value": number}),
            (bench.mixture, rng.choice(["select", "remove"]), {"index": index}),
            (bench.toolbar, rng.choice(["undo", "undo", "redo"]), {}),
            (bench.stepper, "move", {"by": rng.choice([-1, 1, 1])}),
            (bench.stepper, "go", {"value": rng.randrange(25)}),
            (bench.stepper, "explain", {"key": rng.choice([["A", 2, 1], ["x", 1], ["kept"]])}),
            (bench.stepper, "mode", {"value": rng.choice(["exact", "exact", "exact", "sampled"])}),
        ]
    )


def test_five_hundred_random_actions(bench):
    rng, kinds = random.Random(0), set()
    bench.stepper.act("setting", name="rows", value="200")
    widgets = len(ipywidgets.widgets.widget._instances)
    for _ in range(500):
        panel, action, args = random_action(bench, rng)
        panel.act(action, **args)
        bench.stepper.job.wait()
        assert problem_from_json(bench.toolbar.act("save", suffix=".json").data) == bench.problem
        assert all(panel.html == panel.render() for panel in bench.children)
        if walkthrough := bench.stepper.walkthrough:
            kinds.add(type(bench.stepper.current))
            assert walkthrough.problem.network == bench.problem.network
            assert walkthrough.problem.mixture == bench.problem.mixture
    assert kinds >= {Start, Lift, Finish}
    assert len(ipywidgets.widgets.widget._instances) == widgets


def test_memory_does_not_grow_with_use(bench):
    def use():
        for place in range(9):
            bench.mixture.act("weight", index=0, value=f"0.{place}")
            bench.stepper.act("go", value=place)
            bench.toolbar.act("undo")
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    use()
    tracemalloc.start()
    try:
        first, *_, last = (use() for _ in range(4))
    finally:
        tracemalloc.stop()
    assert last - first < 100_000


@pytest.mark.parametrize(
    ("value", "fractions", "shown"),
    [
        (0.25, True, "1/4"),
        (0.25, False, "0.25"),
        (-1 / 3, False, "−1/3"),
        (0.123456, True, "0.1235"),
        (2.5e-7, False, "2.5×10<sup>−7</sup>"),
        (-0.0, True, "0"),
    ],
)
def test_numerals(value, fractions, shown):
    assert numerals.inline(value, fractions) == shown
