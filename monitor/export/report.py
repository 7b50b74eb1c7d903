"""The status page's views as one self-contained HTML file, or as a notebook's output."""

import base64
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from monitor.assessment import Assessment
from monitor.comparison.result import Comparison
from monitor.config.settings import Settings
from monitor.detection.incident import Incident
from monitor.export.charts import ROC_ACROSS, ROC_DOWN, roc_line
from monitor.export.html import Card, render
from monitor.export.incident_text import file_steps
from monitor.export.lead import reference_lead, replay_lead
from monitor.export.snapshot import WindowStatus
from monitor.export.suspects import incidents_csv, suspects_csv
from monitor.export.timeline import Timeline
from monitor.wording import moment


@dataclass(frozen=True)
class Provenance:
    """What was judged, how and when, so that a reader can do it again."""

    title: str
    facts: Mapping[str, str] = field(default_factory=dict)
    arguments: Sequence[str] = ()
    """Those of the `labelmon` command."""

    @classmethod
    def of(cls, title: str, settings: Settings, arguments: Sequence[str], now: float) -> Self:
        battery, stream = settings.battery, settings.streams[0]
        facts = {
            "input": title,
            "label field": stream.label.name,
            "sample": f"up to {battery.sample:,} records",
            "seed": str(battery.seed),
            "written": moment(now),
        }
        return cls(title, facts, arguments)

    @property
    def command(self) -> str:
        return shlex.join(["labelmon", *self.arguments])


def render_report(
    origin: Provenance,
    statuses: Sequence[WindowStatus],
    notes: Sequence[str] = (),
    replay: bool = False,
) -> str:
    """Each window is named by what sets it apart from the others."""
    parts = [
        part
        for part in ("stream", "window", "group")
        if len({getattr(status.assessment, part) for status in statuses}) > 1
    ]
    steps = partial(file_steps, arguments=origin.arguments)
    timeline = Timeline.by_record(statuses, steps, _download)
    incidents = [entry.incident for entry in timeline.entries]
    return render(
        "report.html",
        origin=origin,
        replay=replay,
        lead=replay_lead(statuses, incidents) if replay else reference_lead(incidents),
        timeline=timeline,
        cards=list(map(Card.of, statuses)),
        parts=parts,
        notes=notes,
        embed=lambda suspects: _as_address(suspects_csv(suspects)),
    )


def render_comparison(origin: Provenance, comparison: Comparison) -> str:
    axes = {"across": ROC_ACROSS.marks(), "down": ROC_DOWN.marks()}
    return render(
        "comparison.html", origin=origin, comparison=comparison, roc_line=roc_line, **axes
    )


def render_fragment(assessment: Assessment, score_floor: float = WindowStatus.score_floor) -> str:
    """The verdict, the p-values and the chart, styled so that the rest of a page is untouched."""
    card = Card.of(WindowStatus(assessment, score_floor=score_floor), alerts_told=False)
    return render("fragment.html", card=card)


def _download(incident: Incident) -> str | None:
    return _as_address(incidents_csv([incident])) if incident.evidence.disputed.any() else None


def _as_address(csv: str) -> str:
    """The file itself, so that a report needs nothing beside it."""
    return f"data:text/csv;base64,{base64.b64encode(csv.encode(errors='replace')).decode()}"
