"""The demo's story as it is narrated, without its pauses."""

import re

from monitor.assessment import Assessment
from monitor.config.settings import Settings
from monitor.daemon.demo import Narrator
from monitor.demo.story import OPENING, PANE_RECORDS, REPEATED, WINDOW_PANES, Story
from monitor.pipeline.evaluator import Evaluator
from monitor.pipeline.intake import Intake
from tests.flows import chunk_of

WINDOW = {"size": WINDOW_PANES * PANE_RECORDS, "step": PANE_RECORDS}
SETTINGS = Settings(streams=[{"name": "demo", "windows": [WINDOW]}])


def narration(seed):
    """The text of each phase. No battery runs: incidents do not depend on it."""
    story, said, intake = Story(seed), [], Intake(SETTINGS.streams[0], SETTINGS.battery)
    (track,) = intake.tracks.values()
    narrator, evaluator = Narrator(said.append), Evaluator(SETTINGS, "demo", track)
    for number in range(sum(phase.panes for phase in OPENING + REPEATED)):
        phase, flows = story.next_pane(1.7e9 + number)
        narrator.announce(phase)
        intake.feed(chunk_of(flows, first=number * PANE_RECORDS))
        for pane in track.step().panes:
            evaluator.detect(pane, [])
        narrator.report(Assessment("demo", "default", findings=evaluator.detector.findings))
    return "\n".join(said).split("\n\n")


def test_each_phase_brings_what_it_announces():
    phases = narration(seed=0)
    events = [
        [kind for kind, _ in set(re.findall(r"(?m)^  ([A-Z]+) (\S+)", one))] for one in phases
    ]
    assert events == [[], ["NOTICE"], ["ALERT"], ["RESOLVED"], [], ["ALERT"], ["RESOLVED"]]
    assert "has src_ip 203.0.113.7" in phases[1]
    assert "Label" not in phases[1]
    assert re.search("benign is now labelled bruteforce.* has rule_id 2099999", phases[2])
    assert "has sensor branch" in phases[5]
