"""The demo's story as it is narrated, without its pauses."""

import re

from monitor.config.settings import Settings
from monitor.daemon.demo import Narrator
from monitor.demo.story import OPENING, PANE_RECORDS, REPEATED, WINDOW_PANES, Story
from monitor.pipeline.offline import replay
from tests.flows import chunk_of

WINDOW = {"size": WINDOW_PANES * PANE_RECORDS, "step": PANE_RECORDS}
LEAST_BATTERY = {"learners": ["gnb"], "resamples": 20, "levels": [1], "sample": PANE_RECORDS}


def test_each_phase_brings_what_it_announces():
    story, said = Story(), []
    panes = [story.next_pane(1.7e9 + at) for at in range(sum(p.panes for p in OPENING + REPEATED))]
    narrator = Narrator(said.append)

    def narrate(assessment):
        narrator.announce(panes[assessment.records_seen // PANE_RECORDS - 1][0])
        narrator.report(assessment)

    settings = Settings(battery=LEAST_BATTERY, streams=[{"name": "demo", "windows": [WINDOW]}])
    chunks = [chunk_of(flows, first=at * PANE_RECORDS) for at, (_, flows) in enumerate(panes)]
    replay(chunks, settings, narrate)

    phases = "\n".join(said).split("\n\n")
    events = [re.findall(r"(?m)^  ([A-Z]+) ", phase) for phase in phases]
    assert events == [[], ["NOTICE"], ["ALERT"], ["RESOLVED"], [], ["ALERT"], ["RESOLVED"]]
    assert "has src_ip 203.0.113.7" in phases[1]
    assert "Label" not in phases[1]
    assert re.search("benign is now labelled bruteforce.* has rule_id 2099999", phases[2])
    assert "has sensor branch" in phases[5]
