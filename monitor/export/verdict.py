"""An assessment in plain words: whether the labels can be trusted, and what to do if not."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, get_args

from monitor.assessment import REASONS, Assessment
from monitor.battery.metrics import kappa
from monitor.battery.result import BatteryResult
from monitor.detection.findings import Alert
from monitor.export.incident_text import ALERT_WORDS, CHECK_CLASSES, CHECK_JOIN, period
from monitor.export.limits import by_entity_only, limits
from monitor.quality.chance import NO_BETTER_THAN_CHANCE, is_by_chance
from monitor.quality.figures import Score
from monitor.records.leaks import LEAK
from monitor.wording import counted, exact_percent, listing, percent, quoted

Tone = Literal["alerting", "poor", "stale", "not_judged", "fair", "good"]
"""In the order in which they need attention. Only the status page knows that one is `stale`."""

GOOD_SCORE = 0.8
GOOD_MISLABEL_RATIO = 0.02
POOR_MISLABEL_RATIO = 0.08
POOR_CLASS_MISLABEL_RATIO = 0.1
GOOD_CONTRADICTION_RATIO = 0.05
COMPLEX_GAP = 0.08
"""In kappa: how far behind the best learner one has to be for the data to be beyond it."""

_CHECK_SUSPECTS = (
    "Check a few of the suspects against the labeller's rules. "
    "If they are wrong, mend the labeller before you train on these records."
)
_CHECK_ENTITIES = (
    "Check how the labeller chooses its hosts. If it goes by a list of addresses, a model that "
    "learns from flows cannot follow it: merge those classes, or list one under count_only."
)

_WAIT = "Wait for one full window of records. A first start also compiles the learners."
_NOT_JUDGED_ADVICE = {
    "starting": _WAIT,
    "window_filling": _WAIT,
    "no_records": "Check that records arrive, and that they carry the label field.",
    "too_few_records": "Give it more records: a longer window, or a larger file.",
    "one_class": "This is normal while there is one kind of traffic. "
    "If you expect other classes, check whether the labeller is stuck.",
    "no_features": "Read why each field was ignored, and name the features under features.use.",
    "battery_failed": "The log says why each learner failed.",
    "expired": "Check that the source is up and that records arrive.",
    "standby": "This instance takes over when another stops.",
}


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    headline: str
    details: tuple[str, ...]
    """Whole sentences."""
    advice: str | None = None
    """What to do, where something needs doing."""

    @property
    def rank(self) -> int:
        """The lower, the sooner it needs attention."""
        return get_args(Tone).index(self.tone)


def verdict(assessment: Assessment, score_floor: float, alerts_told: bool = False) -> Verdict:
    """Judge by the alerts first, then by the score and the ratios, and last by the p-values.

    P-values alone never make labels good: a large window is significant at every level even
    when a tenth of its labels are wrong. With `alerts_told`, the reader has the incidents' own
    stories and advice, and the verdict does not repeat them.
    """
    battery, score = assessment.battery, assessment.score
    if assessment.judged and battery and score:
        tone, headline, advice = _grade(assessment, battery, score, score_floor)
        details = [*_figures(assessment, score, score_floor)]
        details += () if is_blind(assessment) else _significance(battery, tone)
        details += limits(assessment, score, tone != "poor" and not assessment.findings.alerts)
    else:
        reason = assessment.reason or "starting"
        tone, headline = "not_judged", f"Not judged: {REASONS[reason]}"
        advice = _NOT_JUDGED_ADVICE.get(reason)
        details = ["The labels may be right or wrong: there is no score for this window."]
    details += _remarks(assessment, advice)

    firing = assessment.findings.firing
    if alerts := [firing[name] for name in ALERT_WORDS if name in firing]:
        if tone == "not_judged":
            details[0] = f"{headline}. An alert keeps firing until there is evidence against it."
        tone, (headline, advice) = "alerting", ALERT_WORDS[alerts[0].name]
        if alerts_told:
            return Verdict(tone, headline, tuple(details))
        details = [*_describe(assessment.findings.alerts), *details]
    return Verdict(tone, headline, tuple(details), advice)


def smallest_level(battery: BatteryResult) -> float | None:
    """The smallest level at which the pool is significant, as it is at every larger one."""
    levels = takewhile(lambda level: battery.p_values[level] <= battery.alpha, battery.levels)
    return min(levels, default=None)


def is_blind(assessment: Assessment) -> bool:
    """Whether an alert fires for a fault that the window's own figures do not show."""
    mislabels, findings = assessment.mislabels, assessment.findings
    if not (mislabels and any(alert.incident.changes for alert in findings.alerts)):
        return False
    return mislabels.overall.value <= max(
        GOOD_MISLABEL_RATIO, (findings.contradiction_ratio or 0) / 2
    )


def _grade(
    assessment: Assessment, battery: BatteryResult, score: Score, floor: float
) -> tuple[Tone, str, str | None]:
    mislabels = assessment.mislabels.overall if assessment.mislabels else None
    # The recall of a large class is as high on shuffled labels, however good the true ones are.
    by_chance = battery.conclusive and is_by_chance(
        score.overall.low, battery.p_values[1], battery.alpha
    )
    if by_chance and score.overall.value < floor:
        return (
            "poor",
            f"Labels are poor: they fit the traffic {NO_BETTER_THAN_CHANCE}",
            _CHECK_ENTITIES if score.by_address else CHECK_JOIN,
        )
    if mislabels and mislabels.low > POOR_MISLABEL_RATIO:
        headline = f"Labels are poor: about {percent(mislabels.value)} look wrong"
        return "poor", headline, _CHECK_SUSPECTS
    if score.overall.high < floor:
        return "poor", "Labels are poor: the traffic explains little of them", CHECK_CLASSES
    if (assessment.findings.contradiction_ratio or 0) > GOOD_CONTRADICTION_RATIO:
        return "fair", "Labels are in doubt: some differ from the past", _CHECK_SUSPECTS
    if score.by_address:
        headline = f"Labels are fair: {by_entity_only(assessment, score.by_address[0])}"
        return "fair", headline, _CHECK_ENTITIES
    if mislabels and mislabels.value > GOOD_MISLABEL_RATIO:
        headline = f"Labels are fair: about {percent(mislabels.value)} look wrong"
        return "fair", headline, _CHECK_SUSPECTS
    if by_chance or score.overall.value < max(GOOD_SCORE, floor):
        return "fair", "Labels are fair: the traffic explains only part of them", CHECK_CLASSES
    if weak := _weak_classes(assessment, score, floor):
        return "fair", f"Labels are fair: {_names(weak)} cannot be relied on", CHECK_CLASSES
    headline = "Labels are good but complex" if _weak_learners(battery) else "Labels are good"
    if assessment.findings.contradiction_ratio is None:
        headline += ": they are consistent with the traffic"
    return "good", headline, None


def _describe(alerts: Iterable[Alert]) -> Iterator[str]:
    by_incident: dict[str, list[Alert]] = {}
    for alert in alerts:
        by_incident.setdefault(alert.incident.id, []).append(alert)
    for raised in by_incident.values():
        first = raised[0]
        classes = f", mostly in {_names(first.classes)}" if first.classes else ""
        yield f"{listing([one.name for one in raised])}: {period(first.incident)}{classes}."
        yield first.summary


def _figures(assessment: Assessment, score: Score, floor: float) -> Iterator[str]:
    if is_blind(assessment):
        yield (
            f"The score ({score.overall.value:.2f}) and the mislabel ratio miss much or all of "
            "this fault. They compare a window's labels with each other, and not with the past."
        )
        return
    yield f"The score is {score.overall.value:.2f}, where 0 is chance and 1 is a perfect fit."
    if mislabels := assessment.mislabels:
        ratio = mislabels.overall.value
        sentence = f"About {percent(ratio)} of the labels look wrong"
        if ratio > GOOD_MISLABEL_RATIO and mislabels.confusions:
            counts = assessment.counts
            pair = max(mislabels.confusions, key=lambda one: one.share * counts[one.given])
            sentence += f": {percent(pair.share)} of {quoted(pair.given)} looks like "
            sentence += quoted(pair.likely)
        if ratio < 0.001:
            sentence = "Hardly any label differs from those of like traffic"
        yield f"{sentence}."
        if mislabels.overall.high > max(2 * ratio, POOR_MISLABEL_RATIO):
            yield f"On so few examples, the share could be up to {percent(mislabels.overall.high)}."
    if 0 < len(weak := _weak_classes(assessment, score, floor)) < len(score.classes):
        yield f"The labels are weakest in {_names(weak)}."


def _significance(battery: BatteryResult, tone: Tone) -> Iterator[str]:
    level = smallest_level(battery)
    if not battery.conclusive:
        yield f"There are too few resamples for any p-value to reach {battery.alpha:g}."
    elif level is None:
        yield (
            "No level is significant: "
            f"with all labels shuffled, the learners' {battery.metric} is as high."
        )
    else:
        yield (
            f"The smallest significant level is {exact_percent(level)}: "
            "the learners notice when that share of the labels is shuffled."
        )
        if tone == "good" and (short := _weak_learners(battery)):
            yield (
                f"Only some of them do (not {listing(short, 4)}), "
                "which makes the data complex to model but its labels no worse."
            )


def _remarks(assessment: Assessment, advice: str | None) -> Iterator[str]:
    findings = assessment.findings
    if not findings.alerts and (findings.contradiction_ratio or 0) > GOOD_CONTRADICTION_RATIO:
        ratio = percent(findings.contradiction_ratio)
        yield f"Of the records that match past traffic, {ratio} now carry another label."
    if notices := sum(not incident.alert for incident in findings.incidents):
        yield f"A few entities have changed class: see {counted(notices, 'notice')}."
    if findings.changed_fields:
        yield f"The input changed in {_names(findings.changed_fields)}: check the exporter."
    if assessment.judged and assessment.set_aside:
        yield f"This verdict does not cover {_names(assessment.set_aside)}."
    leaks = [name for name, reason in assessment.ignored.items() if reason == LEAK]
    if leaks and advice in (CHECK_JOIN, CHECK_CLASSES):
        yield (
            f"The learners did not see {_names(leaks)}, which seemed to give the label away. "
            "To keep a real measurement, list the features under features.use."
        )


def _weak_classes(assessment: Assessment, score: Score, floor: float) -> list[str]:
    """Those whose own score or mislabel ratio is poor beyond doubt, lowest score first."""
    ratios = assessment.mislabels.classes if assessment.mislabels else {}
    weak = [
        name
        for name, estimate in score.classes.items()
        if estimate.high < floor
        or (name in ratios and ratios[name].low > POOR_CLASS_MISLABEL_RATIO)
    ]
    return sorted(weak, key=lambda name: score.classes[name].value)


def _weak_learners(battery: BatteryResult) -> list[str]:
    """The members that make the data complex: they miss the pool's smallest level, and are well
    behind the best. They count only if they are a quarter of the pool, because on any data some
    learner misses a small level by luck, or is a poor fit."""
    if (level := smallest_level(battery)) is None:
        return []
    kappas = {name: float(kappa(counts[0])) for name, counts in battery.confusions.items()}
    behind = [
        name
        for name, own in kappas.items()
        if own < max(kappas.values()) - COMPLEX_GAP
        and battery.learners[name].p_values[level] > battery.alpha
    ]
    return behind if 4 * len(behind) >= len(kappas) else []


def _names(names: Iterable[str]) -> str:
    return listing([quoted(name) for name in names])
