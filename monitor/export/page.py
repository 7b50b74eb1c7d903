"""The daemon's status page."""

from dataclasses import replace

from monitor.export.html import SCRIPT, STYLE, Card, render, source_hash
from monitor.export.snapshot import Snapshot, StreamStatus

CONTENT_SECURITY_POLICY = (
    f"default-src 'none'; style-src {source_hash(STYLE)}; script-src {source_hash(SCRIPT)}; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'self'"
)
"""The page may run its own script and ask for itself again, and nothing else."""


def render_page(snapshot: Snapshot) -> str:
    """Every stream and window, with those that most need attention first."""
    streams = [(stream, _cards(stream)) for stream in snapshot.streams]
    streams.sort(key=lambda pair: (pair[0].source_up, [card.verdict.rank for card in pair[1][:1]]))
    cards = [card for _, cards in streams for card in cards]
    return render("page.html", snapshot=snapshot, streams=streams, cards=cards, script=SCRIPT)


def render_login(refused: bool) -> str:
    return render("login.html", refused=refused)


def _cards(stream: StreamStatus) -> list[Card]:
    cards = sorted(map(Card.of, stream.windows), key=lambda card: card.verdict.rank)
    if stream.records or not stream.problem:
        return cards
    advice = "Waiting will not help: no record is usable. The note above says why."
    return [
        replace(card, verdict=replace(card.verdict, advice=advice))
        if card.verdict.tone == "not_judged"
        else card
        for card in cards
    ]
