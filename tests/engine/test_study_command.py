import json

import pandas as pd
import pytest

import causalprism as cp
from causalprism.cli import main
from causalprism.study import simulation

SMALL = ["study", "--nodes", "3,4", "--at-rows", "2^8", "--curve", "nodes", "--workers", "1"]


def test_the_table_and_the_json_hold_the_librarys_runs(tmp_path, capsys):
    table, summary = tmp_path / "runs.csv", tmp_path / "summary.csv"
    outputs = ["--json", "--table", str(table), "--summary", str(summary)]
    assert main([*SMALL, "--repeats", "2", *outputs]) == 0
    expected = cp.run_study(nodes=(3, 4), at_rows=256, curves="nodes", repeats=2)
    printed = json.loads(capsys.readouterr().out)
    assert printed["complete"]
    assert printed["runs"] == expected.to_frame().to_dict("records")
    pd.testing.assert_frame_equal(pd.read_csv(table), expected.to_frame(), check_dtype=False)
    pd.testing.assert_frame_equal(pd.read_csv(summary), expected.summary(), check_dtype=False)


def test_ctrl_c_keeps_the_finished_runs(tmp_path, capsys, monkeypatch):
    solve = simulation.run_random_problem

    def interrupted(point, repeat, *rest):
        if repeat == 1:
            raise KeyboardInterrupt
        return solve(point, repeat, *rest)

    monkeypatch.setattr(simulation, "run_random_problem", interrupted)
    assert main([*SMALL, "--metric", "rmse", "--table", str(tmp_path / "runs.csv")]) == 130
    assert "RMSE: mean (20%-80%), from 2 of 20 problems" in capsys.readouterr().out
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 4


def test_rows_needed_for_a_saved_problem(tmp_path, capsys):
    problem, path = cp.example("C.1"), tmp_path / "c1.json"
    cp.save_problem(problem, path)
    options = ["--tolerance", "10%", "--repeats", "5", "--workers", "1", "--json"]
    assert main(["study", str(path), *options]) == 0
    expected = cp.rows_needed(problem.network, problem.mixture, tolerance=0.1, repeats=5)
    assert expected.rows()
    assert json.loads(capsys.readouterr().out)["rows_needed"]["likelihood"] == expected.rows()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--nodes", "4,many"], "“many” is not a whole number"),
        (["--metric", "speed"], "no metric 'speed'"),
        (["--tolerance", "5%"], "--tolerance needs a PROBLEM"),
        (["--table", "runs.txt"], ".csv or .xlsx"),
        (["c1.json", "--curve", "rows"], "--curve is for random problems"),
        (["c1.json", "--tolerance", "5"], "between 0% and 100%; got 500%"),
        (["c1.bif"], "holds no intervention"),
    ],
)
def test_refusals(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cp.save_problem(cp.example("C.1"), "c1.json")
    cp.write_network(cp.example("C.1").network, "c1.bif")
    assert main(["study", *arguments]) == 2
    printed = capsys.readouterr()
    assert cause in printed.err
    assert not printed.out
