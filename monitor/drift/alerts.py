"""Put a firing alert into words."""

from monitor.drift.dispute import Case
from monitor.drift.findings import CONTRADICTED, LOW, Alert, Onset
from monitor.drift.tally import Count
from monitor.drift.weakness import Weakness

NAMED_CLASSES = 5


def weakness_alert(
    name: str, weakness: Weakness, onset: Onset, floor: float, was_healthy: bool
) -> Alert:
    if name == LOW:
        summary = f"The score is {weakness.score:.2f}, under the floor of {floor:g}."
    else:
        summary = "The labels follow from the traffic no better than shuffled ones do."
    return Alert(
        name=name,
        severity="critical" if was_healthy else "warning",
        since=onset.time,
        since_record=onset.record,
        classes=weakness.classes[:NAMED_CLASSES],
        size=1 - weakness.score,
        summary=summary,
        suspects=onset.suspects,
    )


def dispute_alert(name: str, case: Case, touched: list[str]) -> Alert:
    """`touched` holds the likely classes, worst first."""
    size = Count.pooled(case.counts.values()).rate
    likely = touched[0]
    given, share = max(case.counts[likely].shares.items(), key=lambda item: item[1])
    if name == CONTRADICTED:
        summary = (
            f"{_percent(size)} of familiar records carry another label than before: "
            f"{_percent(share)} of what was {likely} is now labelled {given}."
        )
    else:
        summary = (
            f"{_percent(size)} of clear-cut records are labelled unlike their neighbours: "
            f"{_percent(share)} of what looks like {likely} is labelled {given}."
        )
    return Alert(
        name=name,
        severity="critical",
        since=case.onset.time,
        since_record=case.onset.record,
        classes=tuple(dict.fromkeys([likely, given, *touched]))[:NAMED_CLASSES],
        size=size,
        summary=summary,
        suspects=case.onset.suspects,
    )


def _percent(share: float) -> str:
    """
    >>> _percent(1), _percent(0.0312), _percent(0.00012)
    ('100%', '3.1%', '0.012%')
    """
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"
