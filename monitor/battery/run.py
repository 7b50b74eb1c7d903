"""Run the battery: every learner, on the true labelling and on every resample."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from monitor.arrays import Bytes, Floats, Texts
from monitor.battery import pools
from monitor.battery.cross_validation import CrossValidation, FoldPart, PartResult
from monitor.battery.entities import entity_learners
from monitor.battery.metrics import performance, positive_class
from monitor.battery.online import OnlineLearners, Target
from monitor.battery.result import BatteryResult, LearnerResult, Predictions, p_values
from monitor.battery.tasks import Dispatcher, Progress, Task
from monitor.config.battery import BatterySettings
from monitor.records.context import Context
from monitor.records.features import Features

BLOCK = {"default": 640, "paper": 128, "crowd": 128}
"""Labellings per task. Light learners get many, so that they repeat little shared work."""
ADDED_BLOCK = 32
"""The same for learners that the user adds, which are mostly refitted one by one."""
_SLOWEST_FIRST = ("svm", "mlp", "rf", "bagging", "adaboost", "dt")
"""The order that leaves workers least idle at the end."""


class BatteryFailed(RuntimeError):  # noqa: N818
    """No member of the pool gave a result."""

    def __init__(self, failures: Mapping[str, str]) -> None:
        super().__init__(failures)
        self.failures = failures

    def __str__(self) -> str:
        return "; ".join(f"{name}: {cause}" for name, cause in self.failures.items())


def run_battery(
    features: Features,
    labels: Texts,
    settings: BatterySettings,
    executor: Executor,
    *,
    context: Context | None = None,
    online: OnlineLearners | None = None,
    deadline: float | None = None,
    progress: Progress | None = None,
    left_out: Mapping[str, str] = {},
) -> BatteryResult:
    """Judge a sample of 2 to 64 classes, each of two records or more.

    The `context` says which records are twins or of one entity. Without it, each stands alone.
    The executor does the work, and the result does not depend on its number of workers. Without
    `online`, the online learners take this sample as their only pane. `deadline` is on the clock
    of `time.monotonic`. A learner that raises, loses its worker or is late goes in `failures`,
    as do the added learners in `left_out`, with the causes given there.
    """
    classes, numbers = np.unique(labels, return_inverse=True)
    given = numbers.astype(np.uint8)
    target = Target(
        features.columns, tuple(classes), positive_class(classes.tolist(), given, settings)
    )
    if online is None:
        online = OnlineLearners(settings, panes=1)
        online.observe(features, labels, context)

    setup = Dispatcher(executor, deadline)
    laid_out = setup.run(
        {"battery": [partial(CrossValidation.lay_out, features, given, settings, context)]}
    )
    if not laid_out:
        raise BatteryFailed(setup.failures)
    validation: CrossValidation = laid_out["battery"][0]

    dispatcher = Dispatcher(executor, deadline, progress, failures=dict(left_out))
    counts, predicted, results = _train(validation, settings, online, target, dispatcher)
    failures = pools.failures(settings, dispatcher.failures)
    if not counts:
        raise BatteryFailed(failures)

    incremental = {name for name, one in pools.learners(settings).items() if one.incremental}
    performances = {
        name: performance(counts[name], settings.metric, target.positive) for name in counts
    }
    for name, values in performances.items():
        results[name] = LearnerResult.of(
            values, validation.correlations, settings.levels, name in incremental
        )
    level_one = {name: counts[name][: 1 + settings.resamples].copy() for name in counts}
    scored = {name: (level_one[name], predicted[name]) for name in counts}
    if validation.blocks.repetitive:
        job = [partial(entity_learners, validation, settings.resamples)]
        scored |= setup.run({"entity_learners": job}).get("entity_learners", [{}])[0]
    predictions = Predictions(
        validation.blocks,
        validation.labellings[:, 0].copy(),
        {name: guesses for name, (_, guesses) in scored.items()},
        np.array([matrices for matrices, _ in scored.values()]),
    )
    best = performance(predictions.confusions, settings.metric, target.positive).max(axis=0)
    by_level = p_values(np.max(list(performances.values()), axis=0), settings.levels)
    return BatteryResult(
        classes=target.classes,
        metric=settings.metric,
        alpha=settings.alpha,
        levels=settings.levels,
        learners={name: results[name] for name in settings.names if name in results},
        failures=failures | setup.failures,
        p_values=by_level | p_values(best, [1.0]),
        confusions=level_one,
        predictions=predictions,
        positive=None if target.positive is None else target.classes[target.positive],
    )


def _train(
    validation: CrossValidation,
    settings: BatterySettings,
    online: OnlineLearners,
    target: Target,
    dispatcher: Dispatcher,
) -> tuple[dict[str, Floats], dict[str, Bytes], dict[str, LearnerResult]]:
    """The pool members' confusion matrices and predictions, and the online learners' results.

    The user's learners start when the others are done: one that crashes breaks a process pool.
    """
    learners, stackers = pools.learners(settings), pools.stackers(settings)
    parts, added_parts = validation.parts(BLOCK[settings.pool]), validation.parts(ADDED_BLOCK)
    built_in: dict[str, list[Task]] = {}
    added: dict[str, list[Task]] = {}
    order = list(dict.fromkeys([*filter(learners.get, _SLOWEST_FIRST), *learners]))
    if dispatcher.deadline is not None:
        order.reverse()  # If time runs out, the quick learners have reported.
    for name in order:
        if name in dispatcher.failures:
            continue
        learner = learners[name]
        if learner.online:
            tasks = [online.task(name, learner, target)]
        else:
            feeds = stackers if name in pools.BASES else []
            own_parts = added_parts if learner.added else parts
            tasks = [partial(part.evaluate, learner, feeds) for part in own_parts]
        (added if learner.added else built_in)[name] = tasks
    dispatcher.total = sum(map(len, (built_in | added).values())) + len(stackers) * len(parts)

    answers = dispatcher.run(built_in)
    answers |= _stack(parts, answers, settings, dispatcher)
    answers |= dispatcher.run(added, wary=True)

    counts, predicted, results = {}, {}, {}
    for name in filter(answers.get, settings.names):
        if name in learners and learners[name].online:
            results[name] = online.keep(name, answers[name][0])
        else:
            own_parts = added_parts if name in added else parts
            counts[name], predicted[name] = _pooled(validation, own_parts, answers[name])
    return counts, predicted, results


def _stack(
    parts: Sequence[FoldPart],
    answers: Mapping[str, Sequence[PartResult]],
    settings: BatterySettings,
    dispatcher: Dispatcher,
) -> dict[str, list[PartResult]]:
    jobs: dict[str, list[Task]] = {}
    for name in pools.stackers(settings):
        if name in pools.failures(settings, dispatcher.failures):
            dispatcher.total -= len(parts)
            continue
        sharpness = settings.gml_sharpness if name == "gml" else None
        by_part = zip(parts, *(answers[base] for base in pools.BASES), strict=True)
        jobs[name] = [partial(part.stack, bases, sharpness) for part, *bases in by_part]
    return dispatcher.run(jobs)


def _pooled(
    validation: CrossValidation, parts: Sequence[FoldPart], answers: Sequence[PartResult]
) -> tuple[Floats, Bytes]:
    """(labellings, given, predicted) over all the folds, and the true labelling's predictions."""
    counts = np.zeros((validation.labellings.shape[1], validation.classes, validation.classes))
    predicted = np.empty(len(validation.folds), dtype=np.uint8)
    for part, answer in zip(parts, answers, strict=True):
        counts[part.span] += answer.confusions
        if part.span.start == 0:
            predicted[validation.folds == part.fold] = answer.first_predictions
    return counts, predicted
