"""The lessons' notebooks, and that their panels show what their prose says."""

import ast
import json
import re

import numpy as np
import pytest

import causalprism as cp
from causalprism_widgets import MysteryMixture, notebooks

LESSONS = [notebooks.folder() / path for path in notebooks.lessons()]


def cells(path, kind):
    notebook = json.loads(path.read_bytes())
    return [cell for cell in notebook["cells"] if cell["cell_type"] == kind]


def prose(path):
    return "\n".join("".join(cell["source"]) for cell in cells(path, "markdown"))


def panels(number):
    """What the cells of a lesson display."""
    names, shown = {}, []
    for cell in cells(LESSONS[number - 1], "code"):
        *statements, last = ast.parse("".join(cell["source"])).body
        exec(ast.unparse(statements), names)
        if isinstance(last, ast.Expr):
            shown.append(eval(ast.unparse(last), names))
        else:
            exec(ast.unparse(last), names)
    return shown


def text(panel):
    assert panel.notice.get("kind") != "error", panel.notice
    return " ".join(re.sub(r"<[^>]*>", "", panel.html.replace("</td>", " ")).split())


def test_the_notebooks_are_clean_and_each_links_to_its_neighbours_and_the_app():
    assert [title[:2] for title in notebooks.lessons().values()][:-1] == [
        f"{number}." for number in range(1, 9)
    ]
    for place, path in enumerate(LESSONS):
        assert not any(cell["outputs"] or cell["execution_count"] for cell in cells(path, "code"))
        links = {
            (path.parent / to).resolve() for to in re.findall(r"\((\S+\.ipynb)\)", prose(path))
        }
        neighbours = LESSONS[max(place - 1, 0) : place + 2] if place < 8 else []
        assert links >= {notebooks.folder() / notebooks.APP, *neighbours} - {path}
        assert all(link.is_file() for link in links)


def test_lesson_1():
    _, blend, twins, look_alike, no_answer = panels(1)
    blend.turn(weight0=0.9)
    assert blend.values["weight1"] == pytest.approx(0.1)
    for moved in twins.knobs["moved"].stops:
        twins.turn(moved=moved)
        bars = twins.context()["sides"][1]["bars"]
        assert [note.text for note in bars.layout.annotations] == ["0.56", "0.14", "0.03", "0.27"]
        assert ("Uses every value" in text(twins)) == (moved > 0)
    found = cp.walk(look_alike.problem).finish.mixture
    assert str(found) == "0.75 no intervention + 0.25 do(Switch=off)"
    for sandbox, verdict in [(look_alike, "An equivalent mixture"), (no_answer, "No answer")]:
        assert verdict in text(sandbox.recovery)
        sandbox.mixture.act("slide", index=1, value="0")
        assert "Recovered and verified" in text(sandbox.recovery)
        sandbox.recovery.act("reset")
        assert verdict in text(sandbox.recovery)


def test_lesson_2():
    blend, first, second, stepper, spinner, _ = panels(2)
    blend.turn(nodes=1)
    assert str(blend.context()["mixture"]) == "1 do(V1=0)"
    for panel, along, place in [(first, 1, 1), (second, 0.5, 3)]:
        assert "Not a mixture" in text(panel)
        panel.act("corner")
        assert panel.values["along"] == along
        assert "The corner" in text(panel)
        np.testing.assert_allclose(panel.line.b, stepper.walkthrough.steps[place].b)
    second.turn(along=0.55)
    assert "A look-alike" in text(second)
    np.testing.assert_allclose(spinner.current.scaled_mixture, [1 / 4, 1 / 2, 1 / 4])


def test_lesson_3():
    who, turns, exercise, _ = panels(3)
    who.turn(value1="1")
    assert "Only do(V1=0)." in text(who)
    assert turns.stepper.step == 5
    np.testing.assert_allclose(turns.stepper.walkthrough.steps[6].b, [1 / 10, -1 / 10])
    for supersets_first, fill, b in [(True, "1", [1 / 6, 0]), (False, "0", [3 / 10, 1 / 5])]:
        turns.choices.turn(supersets_first=supersets_first, fill=fill)
        np.testing.assert_allclose(turns.stepper.current.b, b, atol=1e-12)
        assert "It fails" in text(turns.choices)
        assert "No solution: the equations contradict each other" in text(turns.stepper)
        assert "cp-solution" not in turns.stepper.html
    turns.choices.turn(fill="1")
    assert "It works" in text(turns.choices)
    np.testing.assert_allclose(exercise.current.scaled_a, [1 / 4, 3 / 4])


def test_lesson_4():
    moving, hiding, sandbox, stepper, _ = panels(4)
    assert moving.problem.network == stepper.problem.network
    harmful = []
    for name, row in [("V1", 0), ("V2", 0), ("V2", 1)]:
        for column in (0, 1):
            moving.act("mark", name=name, row=row, column=column)
            harmful += [moving.at] * ("Recovered and verified" not in text(moving))
    assert harmful == [("V1", 0, 1), ("V2", 0, 1)]
    hiding.turn(entry=0.001)
    assert "Recovered and verified" in text(hiding)
    assert "P(V2=1 | V1=1) is 0" in text(sandbox.recovery)
    sandbox.mixture.act("slide", index=2, value="0")
    assert "Recovered and verified" in text(sandbox.recovery)


def test_lesson_5():
    stepper, pruning, mending, dry, both, _ = panels(5)
    assert stepper.current.setting == {"V1": "0", "V2": "1"}
    assert stepper.current.x.any()
    words = prose(LESSONS[4])
    assert f"give {pruning.context()['tally'].false} false targets" in words
    pruning.turn(epsilon=0.05)
    assert pruning.context()["tally"] == (5, 0, 1)
    pruning.turn(epsilon=0.1)
    assert pruning.context()["tally"].missed
    assert mending.context()["mixture"].weight({}) == 1
    mending.turn(delta=0.05)
    assert "do(Alarm=quiet) 0.78" in text(mending)
    for nodes, sentence in [(4, "has {} of the 10,000"), (8, "and it has {}."), (12, "it has {},")]:
        dry.turn(nodes=nodes)
        assert sentence.format(dry.context()["typical"]) in words
    paper, default = (side["misplaced"] for side in both.context()["sides"])
    assert default < 0.1 < 0.5 < paper


def test_lesson_7():
    _, averages, system, singular, story, chosen, *_ = panels(7)
    assert "dose: the wrong sign 120.0 113.3 +6.7 −20" in text(averages)
    for time in (1, 9, 5, 13):
        averages.act("toggle", cause=1, time=time)
    assert averages.diary.shifts[1] < -20
    for time in (5, 13):
        averages.act("toggle", cause=1, time=time)
    assert "Each cause needs an event" in text(averages)
    np.testing.assert_allclose(system.diary.system.matrix[1], [3 / 4, 1])
    assert system.diary.right_side[1] == pytest.approx(10)
    assert "keeps the meal and gives it 20" in text(singular)
    for time in (17, 18):
        singular.act("toggle", cause=1, time=time)
    assert "A has full rank" in text(singular)
    found = story.found.to_frame().query("effect == 'glucose' and not significant")
    assert found[["cause", "start"]].to_numpy().tolist() == [["dose", 1]]
    joint = chosen.store.found.to_frame().query("effect == 'glucose' and cause == 'meal'")
    assert joint["alpha"].iloc[1] == pytest.approx(15, abs=2)


def test_lesson_8(capsys):
    soft, edge, all_three, _ = panels(8)
    assert text(soft).count("Names Kinase, and nothing else.") == 2
    for panel, values, blamed in [
        (soft, {"odds": 10}, "Blames Receptor,"),
        (edge, {"lacks_edge": True}, "do(Kinase=off, Factor=off) 0.32"),
        (all_three, {"drift": 0.1}, "Blames Receptor, Brake, Factor"),
        (all_three, {"odds": 10, "lacks_edge": True, "drift": 0.2}, "Blames Receptor, Brake"),
    ]:
        panel.turn(**values)
        alone, _, default = text(panel).partition("The default")
        assert blamed in alone
        assert "Names Kinase, and nothing else." in default
    assert "It added the edge" in text(edge)
    assert 1 - soft.context()["sides"][1][1].weight({}) < 0.6
    lines = capsys.readouterr().out.splitlines()
    genes = [set(re.findall(r"G\d+\b", line)) for line in lines]
    assert genes[0::2] == genes[1::2]  # what was planted, and what was found
    assert sorted(map(len, genes[0::2])) == [0, 0, 1, 1, 1, 1, 1, 2]


def test_a_mystery_keeps_its_secret_until_revealed_and_a_new_one_starts_clean():
    panel = MysteryMixture("easy", 1)
    board = panel.board
    assert not any("do(A" in part.html for part in panel.children)
    for action, args in [("add_node", {}), ("remove_node", {"name": "A"})]:
        panel.canvas.act(action, **args)
    assert panel.store.problem == board.mystery.blank
    panel.editor.act("add")
    board.act("hint")
    board.act("reveal")
    assert (
        cp.score(panel.stepper.walkthrough.finish.mixture, board.mystery.answer.mixture).recall == 1
    )
    board.act("seed", value="minus one")
    assert board.notice["kind"] == "error"
    assert panel.store.problem.components
    board.act("another")
    assert board.mystery.seed != 1
    assert panel.stepper is None
    assert panel.store.problem == board.mystery.blank
    assert "Hint 1" not in board.html


def test_an_address_names_a_mystery(monkeypatch):
    monkeypatch.setenv("QUERY_STRING", "token=abc&level=Hard&seed=7")
    mystery = MysteryMixture.from_address().board.mystery
    assert (mystery.level, mystery.seed) == ("hard", 7)
    monkeypatch.setenv("QUERY_STRING", "level=evil")
    assert "no level 'evil'" in MysteryMixture.from_address().board.notice["text"]
