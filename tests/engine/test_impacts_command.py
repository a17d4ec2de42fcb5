"""``causalprism impacts``, from a dated file to the planted impacts."""

import json
import subprocess
import sys

import pandas as pd
import pytest

import causalprism as cp
from causalprism.cli import main
from causalprism.commands import common

WINDOWS = ["--window", "15min:30min", "--window", "3:8"]


@pytest.fixture
def diary(tmp_path):
    path = tmp_path / "diary.csv"
    cp.Story(days=9, noise=0, missing=0).simulate().to_csv(
        path, index=False, date_format="%d/%m/%Y %H:%M"
    )
    return str(path)


def test_json_holds_the_planted_impacts(diary, capsys):
    assert main(["impacts", diary, *WINDOWS, "--day-first", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["impacts"]
    truth = [cp.Story().true_impact(r["cause"], r["effect"], (r["start"], r["end"])) for r in rows]
    assert [row["alpha"] for row in rows] == pytest.approx(truth, abs=1e-9)
    assert {25, 45, -30, 50} <= set(truth)


def test_a_cut_or_a_reference_leaves_the_other_causes_in(diary, tmp_path, capsys):
    table = tmp_path / "impacts.csv"
    options = ["--cut", "Pulse=75,100", "--reference", "run=true", "--effect", "glucose"]
    assert main(["impacts", diary, *WINDOWS, "--day-first", *options, "--table", str(table)]) == 0
    saved = pd.read_csv(table)
    assert set(saved["cause"]) == {"meal", "dose", "run", "pulse"}
    assert {"pulse 75 to 100", "pulse > 100", "run=false"} <= set(saved["label"])
    assert "are significant" in capsys.readouterr().out


def test_a_refusal_is_one_message_and_status_2(diary, capsys):
    assert main(["impacts", diary]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert "--day-first" in err


def test_the_report_gets_the_result_the_inputs_and_the_settings(diary, monkeypatch):
    calls = []
    monkeypatch.setattr(common, "report_writer", lambda *_: lambda *given: calls.append(given))
    main(["impacts", diary, *WINDOWS, "--day-first", "--report", f"{diary}.html"])
    [(found, inputs, settings)] = calls
    assert found.effects == ("glucose", "pulse")
    assert inputs == {"Series": "diary.csv"}
    assert settings["Windows"] == "15–30 min and 45 min–2 h"


def test_the_command_imports_nothing_slow(diary):
    script = (
        "import sys; from causalprism.cli import main; main(sys.argv[1:]);"
        "assert not {'pgmpy', 'networkx', 'plotly'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, "impacts", diary, "--day-first"]
    assert b"significant" in subprocess.run(command, check=True, capture_output=True).stdout
