"""The daemon's status page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from monitor.detection.incident import SHIFTED, Incident
from monitor.export.html import SCRIPT, STYLE, Card, render, source_hash
from monitor.export.incident_text import daemon_steps, title
from monitor.export.lead import Lead
from monitor.export.snapshot import Snapshot, StreamStatus
from monitor.export.timeline import Timeline
from monitor.export.verdict import Verdict
from monitor.wording import counted, listing, percent, span

CONTENT_SECURITY_POLICY = (
    f"default-src 'none'; style-src {source_hash(STYLE)}; script-src {source_hash(SCRIPT)}; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'self'"
)
"""The page may run its own script, ask for itself again and log in, and nothing else."""
BEHIND = 600
"""Seconds by which results may trail the clock before the page warns."""


class Trouble(NamedTuple):
    """Something that keeps the daemon from doing its job."""

    tone: str
    headline: str
    detail: str
    stream: str | None = None


def render_page(snapshot: Snapshot) -> str:
    """What happened, and then every stream and window, with those that need attention first."""
    streams = [(stream, _cards(stream)) for stream in snapshot.streams]
    streams.sort(key=lambda pair: [card.verdict.rank for card in pair[1][:1]])
    cards = [card for _, cards in streams for card in cards]
    steps = partial(daemon_steps, config=snapshot.config or "CONFIG.yaml")
    timeline = Timeline.by_time([card.status for card in cards], snapshot.time, steps, _download)
    troubles = list(_troubles(snapshot))
    incidents = [entry.incident for entry in timeline.entries]
    return render(
        "page.html",
        snapshot=snapshot,
        streams=streams,
        cards=cards,
        timeline=timeline,
        troubles=troubles,
        lead=_lead(incidents, troubles, cards),
        script=SCRIPT,
    )


def render_login(refused: bool) -> str:
    return render("login.html", refused=refused)


def _download(incident: Incident) -> str | None:
    address = f"api/v1/incidents/{quote(incident.id, safe='')}/suspects.csv"
    return None if incident.alert == SHIFTED else address


def _lead(incidents: Sequence[Incident], troubles: list[Trouble], cards: list[Card]) -> Lead:
    """It is green only if every window that this instance judges is fresh and good."""
    alerts = [one for one in incidents if one.open and one.alert]
    notices = sum(one.open and not one.alert for one in incidents)
    ended = sum(not one.open for one in incidents)
    others = [counted(notices, "open notice")] * bool(notices)
    others += [counted(ended, "past incident")] * bool(ended)
    remark = f"{listing(others)} below." if others else ""
    if alerts:
        streams = listing(list(dict.fromkeys(one.stream for one in alerts)))
        # Only the first is sure to be on the first screen.
        titles = " ".join(f"{title(one)}." for one in alerts[:3]) if len(alerts) > 1 else ""
        return Lead("alerting", f"{counted(len(alerts), 'open incident')} in {streams}", titles)
    if grave := [one for one in troubles if one.tone == "alerting"]:
        blind = listing(list(dict.fromkeys(one.stream for one in grave if one.stream)))
        return Lead(
            "alerting", f"Labels are not checked in {blind}" if blind else grave[0].headline
        )
    cards = [card for card in cards if card.status.assessment.reason != "standby"] or cards
    worst = min((card.verdict for card in cards), key=lambda one: one.rank, default=None)
    if worst is None or all(card.verdict.tone == "not_judged" for card in cards):
        return Lead("not_judged", "No window is judged at present", remark)
    if worst.tone == "good":
        return Lead("fair" if troubles else "good", "No alert is firing", remark)
    alike = sum(card.verdict.tone == worst.tone for card in cards)
    state = f"{counted(alike, 'window is', 'windows are')} {worst.tone.replace('_', ' ')}"
    return Lead(worst.tone, f"No alert is firing, but {state}", remark)


def _troubles(snapshot: Snapshot) -> Iterator[Trouble]:
    for stream in snapshot.streams:
        for tone, headline, detail in _stream_troubles(stream):
            yield Trouble(tone, headline, detail, stream.name)
    if snapshot.state_error:
        yield Trouble("alerting", "The state cannot be saved", snapshot.state_error)
    if snapshot.reload_failed:
        detail = "the old one still runs, and the log says why"
        yield Trouble("fair", "The new configuration was refused", detail)


def _stream_troubles(stream: StreamStatus) -> Iterator[tuple[str, str, str]]:
    if stream.source_error:
        yield "alerting", "The source is down", stream.source_error
    if stream.problem and stream.records:
        yield "fair", "Some messages are rejected", stream.problem
    elif stream.problem:
        yield "alerting", "No record is usable so far", stream.problem
    if (behind := _behind(stream)) > BEHIND + (stream.join.wait if stream.join else 0):
        detail = "either the stream has a backlog, or the times in its records are old"
        yield "fair", f"The results are {span(behind)} behind", detail
    if stream.join and stream.join.problem:
        yield "fair", "No flow has met a label", stream.join.problem
    if stream.join and stream.join.share < 1:
        yield (
            "fair",
            f"Only {percent(stream.join.share)} of the keys are joined",
            "the labels do not fit in labels.memory_mb, so the counts below are of that sample",
        )


def _behind(stream: StreamStatus) -> float:
    """How old the records of the freshest result were when it was made, beyond one step."""
    ages = [
        one.assessed_at - end - (one.settings.stride if one.settings and one.settings.timed else 0)
        for one in stream.windows
        if one.assessed_at and one.assessment.judged and (end := one.assessment.end)
    ]
    return min(ages, default=0)


def _cards(stream: StreamStatus) -> list[Card]:
    cards = [Card.of(status) for status in stream.windows]
    cards = [replace(card, verdict=_given_source(card.verdict, stream)) for card in cards]
    return sorted(cards, key=lambda card: card.verdict.rank)


def _given_source(verdict: Verdict, stream: StreamStatus) -> Verdict:
    """A verdict is only as good as the records that reach it."""
    unusable = stream.problem and not stream.records
    if verdict.tone == "not_judged" and (stream.source_error or unusable):
        why = "the source is down" if stream.source_error else "no record is usable"
        advice = f"Waiting will not help: {why}. The note at the top says what to change."
        return replace(verdict, headline=f"Not judged: {why}", advice=advice)
    if stream.source_up or verdict.tone == "not_judged":
        return verdict
    why = "the source is down" if stream.source_error else "the source is not connected"
    if verdict.tone == "alerting":
        return replace(verdict, details=(f"This is out of date: {why}.", *verdict.details))
    details = (f"The last verdict was: {verdict.headline}.", "The figures below are as old.")
    advice = "Bring the source back. The note at the top says what failed."
    return Verdict("stale", f"Out of date: {why}", details, advice if stream.source_error else None)
