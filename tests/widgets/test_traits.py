"""Panels as a notebook user treats any ipywidget: read, set, observed, linked and closed."""

import gc
import weakref

import ipywidgets
import pytest

import causalprism as cp
import causalprism_widgets as cw
from causalprism.problems import mixture_edits as edits
from causalprism_widgets import lessons

C1, C2 = cp.example("C.1"), cp.example("C.2")
ON_A_PROBLEM = [
    *(cw.Workbench, cw.Toolbar, cw.Canvas, cw.CpdGrid, cw.MixtureEditor, cw.LiftingStepper),
    *(cw.Study, cw.RowsPlanner, lessons.Sandbox),
]


def changes(panel, name):
    seen = []
    panel.observe(seen.append, name)
    return seen


@pytest.mark.parametrize("kind", ON_A_PROBLEM)
def test_the_problem_is_a_trait(kind):
    panel = kind(C2, layout={"width": "600px"})
    seen = changes(panel, "problem")
    panel.problem = C1
    panel.problem = C1
    panel.store.undo()
    assert [(change.old, change.new) for change in seen] == [(C2, C1), (C1, C2)]
    assert panel.layout.width == "600px"


@pytest.mark.parametrize("kind", [cw.App, cw.YourData, cw.StudyCurves, cw.MysteryMixture])
def test_a_panel_takes_a_layout(kind):
    assert kind(layout=ipywidgets.Layout(height="9em")).layout.height == "9em"


def test_what_the_user_does_is_observed_once_it_is_whole():
    bench, seen = cw.Workbench(C2), []
    bench.observe(lambda _: seen.append(bench.result.mixture.weight({"V1": "0"})), "problem")
    nodes, components = changes(bench, "node"), changes(bench, "component")
    bench.mixture.act("weight", index=0, value="0.25")
    bench.canvas.act("select", name="V1")
    bench.mixture.act("select", index=2)
    assert seen == [pytest.approx(0.25)]
    assert ([change.new for change in nodes], [change.new for change in components]) == (
        ["V1"],
        [2],
    )


def test_a_slider_and_a_stepper_move_each_other():
    slider, stepper = ipywidgets.IntSlider(2, max=20), cw.LiftingStepper(C2)
    ipywidgets.link((slider, "value"), (stepper, "step"))
    assert "Step 3 of 9" in stepper.html
    stepper.act("move", by=1)
    assert slider.value == 3
    slider.value = 20
    assert (stepper.step, "Step 9 of 9" in stepper.html) == (8, True)


def test_linked_panels_share_edits_and_a_new_weight_keeps_the_step():
    editor, stepper = cw.MixtureEditor(C2), cw.LiftingStepper(C2, step=6)
    ipywidgets.link((editor, "problem"), (stepper, "problem"))
    editor.act("weight", index=2, value="0.1")
    assert stepper.current.x.tolist() == pytest.approx([0.1, 0])
    stepper.problem = edits.set_weight(stepper.problem, 2, 0.05)
    assert 'value="0.05"' in editor.html
    assert len(editor.store.past) == 2


def test_a_bad_value_is_refused_and_changes_nothing():
    bench = cw.Workbench(C2)
    for name, value in [("problem", "C.1"), ("node", "V9")]:
        with pytest.raises(cp.InputError):
            setattr(bench, name, value)
    assert (bench.problem, bench.node) == (C2, "V3")


def test_a_closed_panel_lets_go_of_its_store():
    store = cw.Store(C2)
    bench = cw.Workbench(store)
    shown, stepper = bench.canvas.html, weakref.ref(bench.stepper)
    bench.close()
    store.problem = C1
    assert bench.canvas.html == shown
    del bench
    gc.collect()
    assert stepper() is None


def test_a_result_is_observed_when_it_comes_and_when_it_goes():
    panel = cw.YourData(C2.network, cp.sample(C2.network, C2.mixture, rows=2000, seed=1))
    seen = changes(panel, "result")
    panel.act("run")
    panel.job.wait()
    panel.act("move_node", name="V1", x=1, y=2)
    result = panel.result
    panel.act("method", value="lifting")
    assert [change.new for change in seen] == [result, None]


def test_an_explorables_values_are_a_trait():
    line = lessons.LineOfSolutions("V1", alone=0.25, mixed=0.6)
    seen = changes(line, "values")
    line.values = {"along": 0.5}
    line.act("turn", name="along", value=0)
    assert [change.new["along"] for change in seen] == [0.5, 0]


def test_a_pgmpy_model_is_taken_wherever_a_network_is(tmp_path):
    network, mixture, model = C2.network, C2.mixture, C2.network.to_pgmpy()
    assert all(kind(model).problem.network == network for kind in ON_A_PROBLEM)
    assert cw.YourData(model).model == cp.Problem.of(model, mixture).network == network
    assert cp.RowsQuestion(model, mixture).network == network
    for use in [
        lambda one: cp.sample(one, mixture, rows=9, seed=1).to_dict(),
        lambda one: cp.probability(one, {"V1": "0"}, mixture),
        lambda one: cp.random_mixture(one, targets=2, seed=1),
        lambda one: cp.disentangle_exact(one, mixture).mixture,
    ]:
        assert use(model) == use(network)
    cp.write_network(model, tmp_path / "model.bif")
    assert cp.read_network(tmp_path / "model.bif") == network
