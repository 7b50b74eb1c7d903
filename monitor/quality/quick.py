"""A sample's score from a short battery, for callers that cannot wait for the full one."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from monitor.battery import pools
from monitor.battery.folds import Blocks
from monitor.battery.result import BatteryResult
from monitor.battery.run import run_battery
from monitor.config.battery import BatterySettings
from monitor.quality.figures import Score
from monitor.quality.score import score
from monitor.records.context import Context
from monitor.windows.sample import Sample

RESAMPLES = 19
"""The fewest with which a p-value can reach 0.05."""
CHANCE_RESAMPLES = 7
"""Enough for the level of chance, where no p-value is needed."""


@dataclass(frozen=True)
class QuickScore:
    score: Score
    p_value: float
    """The pool's at level 1, by kappa. It is never under 0.05."""


def quick_score(sample: Sample, settings: BatterySettings) -> QuickScore:
    """In expectation the full battery's score, for about a tenth of its work.

    The sample holds 2 to 64 classes. Raises `BatteryFailed` if no learner gives a result.
    """
    battery = _short_battery(sample, sample.context, settings, RESAMPLES)
    # Two classes leave nothing to merge.
    by_record = battery_by_record(sample, settings) if len(battery.classes) > 2 else None
    return QuickScore(score(battery, by_record), battery.p_values[1])


def battery_by_record(sample: Sample, settings: BatterySettings) -> BatteryResult | None:
    """Enough of the published procedure, which knows no twins or entities, to give its score.

    None for a sample in which they make no difference.
    """
    if Blocks.within(sample.context, np.unique(sample.labels, return_inverse=True)[1]).by_record:
        return None
    return _short_battery(sample, None, settings, CHANCE_RESAMPLES)


def _short_battery(
    sample: Sample, context: Context | None, settings: BatterySettings, resamples: int
) -> BatteryResult:
    """Level 1 alone. Learners that the user added may hang, so they run only if no other does."""
    learners = pools.learners(settings)
    members = [
        name for name in settings.names if name in pools.STACKERS or not learners[name].online
    ]
    added = {extra.name for extra in settings.extra}
    names = tuple([name for name in members if name not in added] or members)
    short = {"learners": names, "levels": (1.0,), "resamples": resamples, "metric": "kappa"}
    with ThreadPoolExecutor(1) as executor:
        return run_battery(
            sample.features,
            sample.labels,
            settings.model_copy(update=short),
            executor,
            context=context,
        )
