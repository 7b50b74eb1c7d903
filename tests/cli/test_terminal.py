from dataclasses import replace

from monitor.cli.terminal.assessment import print_assessment
from monitor.cli.terminal.replay import print_replay
from tests.export.states import RULE, replayed, with_incidents


def test_a_replay_ends_with_each_incident_and_its_own_rows(capsys):
    print_replay([replayed()], ["replay", "my flows.csv"])
    out = capsys.readouterr().out
    assert out.startswith("\nThe replay found 1 incident.")
    assert "rows 5,001 to 8,000" in out
    assert "labelmon replay 'my flows.csv' --suspects suspects.csv" in out
    assert "accept" not in out


def test_a_replay_that_fills_no_window_says_so(capsys):
    print_replay([], [])
    assert "does not fill one window" in capsys.readouterr().out


def test_an_assessment_opens_with_its_incident_and_prints_no_escape_code(capsys):
    hostile = replace(RULE, summary="It has rule_id \x1b[2J.")
    print_assessment(with_incidents(hostile).assessment, 0.5)
    out = capsys.readouterr().out
    assert out.index("Check rule_id 2099999") < out.index("labelled records")
    assert "\x1b" not in out
