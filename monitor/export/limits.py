"""What a judged window's figures have not tested, in whole sentences."""

from collections.abc import Iterator, Mapping

from monitor.assessment import Assessment
from monitor.quality.figures import Score
from monitor.quality.score import EXPLAINED
from monitor.records.names import Role
from monitor.wording import listing, quoted

FLATTERED = 0.1
"""The score by record is worth a sentence when it is this much higher."""
MOST_PAIRS = 3


def limits(assessment: Assessment, score: Score, reassuring: bool) -> Iterator[str]:
    """A verdict that is `reassuring` also says which faults it could not have seen."""
    for pair in score.by_address[:MOST_PAIRS]:
        yield (
            f"The classes {by_entity_only(assessment, pair)}: the learners tell them apart well "
            "only for entities that they have already seen."
        )
    if score.by_record is not None and score.by_record - score.overall.value > FLATTERED:
        yield (
            f"The score by record is {score.by_record:.2f}, but it lets the learners recognise "
            "entities and copies of flows that they were trained on."
        )
    if assessment.entity and score.resting_on_few:
        yield _too_few(assessment.entity, assessment.entities, score)
    high = score.overall.value >= EXPLAINED and not assessment.findings.alerts
    if assessment.entity is None and (reassuring or high):
        yield (
            "No field names an entity, so the score is too high if labels were decided per host, "
            "or if records are repeated."
        )
    if not reassuring:
        return
    example = "A consistent fault, such as one kind of attack that is always labelled benign,"
    if assessment.findings.contradiction_ratio is None:
        yield f"{example} cannot be seen without a reference."
    else:
        yield f"{example} cannot be seen if the reference has it too."


def by_entity_only(assessment: Assessment, pair: tuple[str, str]) -> str:
    entity = assessment.entity or ""
    means = "address" if assessment.ignored.get(entity) == Role.ADDRESS else quoted(entity)
    return f"{quoted(pair[0])} and {quoted(pair[1])} differ by {means} and not by traffic"


def _too_few(entity: str, carrying: Mapping[str, int], score: Score) -> str:
    def rests(name: str, entities: int) -> str:
        mostly = " mostly" if carrying.get(name, 0) > entities else ""
        count = "one entity" if entities == 1 else f"{entities} entities"
        return f"{quoted(name)} rests{mostly} on {count}"

    fewest = sorted(score.resting_on_few.items(), key=lambda item: item[1])
    classes = listing([rests(*one) for one in fewest])
    return (
        f"Counted by {quoted(entity)}, {classes}. That is too few to check whether the labels "
        "hold for other entities."
    )
