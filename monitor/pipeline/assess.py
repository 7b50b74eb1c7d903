"""The figures of one window on its own: battery, score and mislabels."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from monitor.assessment import Assessment
from monitor.battery.online import OnlineLearners
from monitor.battery.run import BatteryFailed, run_battery
from monitor.battery.tasks import Dispatcher, Progress
from monitor.config.battery import BatterySettings
from monitor.pipeline.track import Key
from monitor.quality.mislabels import find_mislabels
from monitor.quality.quick import battery_by_record
from monitor.quality.score import entities_per_class, score
from monitor.records.labelled import UNLABELLED, rejections
from monitor.windows.pane import Window


def why_not_judged(window: Window, settings: BatterySettings) -> str | None:
    """A key of `assessment.REASONS`, or None for a window that can be judged."""
    if not window.full:
        return "window_filling"
    if not window.records:
        return "no_records"
    if window.records < settings.min_records:
        return "too_few_records"
    judged = [count for name, count in window.counts.items() if name not in window.set_aside]
    if len(judged) < 2:
        return "one_class"
    if sum(judged) < settings.min_records:
        return "too_few_records"
    values = window.sample.features.values
    same = (values == values[0]) | (np.isnan(values) & np.isnan(values[0]))
    return "no_features" if same.all() else None


def assess_window(
    stream: str,
    key: Key,
    window: Window,
    settings: BatterySettings,
    executor: Executor,
    *,
    online: OnlineLearners | None = None,
    deadline: float | None = None,
    progress: Progress | None = None,
    left_out: Mapping[str, str] = {},
) -> Assessment:
    """`deadline` is on the clock of `time.monotonic`. Whatever fails or is late is left out, and
    named in the assessment's `failures`."""
    assessment = Assessment(
        stream=stream,
        window=key.window,
        group=key.group,
        reason=why_not_judged(window, settings),
        start=window.start,
        end=window.end,
        counts=window.counts,
        set_aside=window.set_aside,
        sampled=len(window.sample),
        records_seen=window.records_seen,
        unlabelled=window.skipped.get(UNLABELLED, 0),
        rejected=rejections(window.skipped),
        features=tuple(column.name for column in window.sample.features.columns),
        ignored=window.ignored,
        entity=window.sample.context.entity,
        entities=entities_per_class(window.sample),
    )
    if not assessment.judged:
        return assessment

    sample = window.sample
    finding = executor.submit(find_mislabels, sample, window.weights, settings.seed)
    recounting = executor.submit(battery_by_record, sample, settings)
    try:
        battery = run_battery(
            sample.features,
            sample.labels,
            settings,
            executor,
            context=sample.context,
            online=online,
            deadline=deadline,
            progress=progress,
            left_out=left_out,
        )
    except BatteryFailed as error:
        finding.cancel()
        recounting.cancel()
        return replace(assessment, reason="battery_failed", failures=error.failures)
    waiter = Dispatcher(executor, deadline, failures=dict(battery.failures))
    mislabels = waiter.result("mislabels", finding)
    by_record = waiter.result("score_by_record", recounting)
    return replace(
        assessment,
        battery=battery,
        score=score(battery, by_record),
        mislabels=mislabels,
        failures=waiter.failures,
    )
