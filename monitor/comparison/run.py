"""Cross-validate each learner, stack them, and measure them all."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import lru_cache, partial

import numpy as np

from monitor.arrays import Bytes, Texts
from monitor.battery import metrics, pools
from monitor.battery.folds import Blocks, deal
from monitor.battery.stack import gml_weights
from monitor.battery.tasks import Dispatcher, Progress
from monitor.comparison.fold import Fold, FoldResult
from monitor.comparison.models import ModelOutput
from monitor.comparison.result import Comparison, LearnerFigures, Options
from monitor.comparison.roc import roc
from monitor.config.battery import BatterySettings
from monitor.errors import InputError
from monitor.records.context import Context
from monitor.records.features import Features

DEFAULTS = {"pool": "crowd", "folds": 10}
"""Casas's, for the settings that the user did not give."""


def compare(
    features: Features,
    labels: Texts,
    settings: BatterySettings,
    options: Options,
    executor: Executor,
    progress: Progress | None = None,
    context: Context | None = None,
) -> Comparison:
    """Compare the learners on 2 to 64 classes, each of two records or more.

    A River learner makes one pass over each training fold. With a `context`, twins count once and
    entities are held out whole.
    """
    unset = {key: value for key, value in DEFAULTS.items() if key not in settings.model_fields_set}
    settings = settings.model_copy(update=unset)
    classes, numbers, counts = np.unique(labels, return_inverse=True, return_counts=True)
    given = numbers.astype(np.uint8)
    blocks = Blocks.within(context, given)
    features, given = features.take(np.flatnonzero(blocks.first)), given[blocks.first]
    blocks = blocks.without_twins()
    fold_of = deal(blocks.units, given, settings.folds, np.random.default_rng(settings.seed))
    folds = np.unique(fold_of).tolist()

    @lru_cache(maxsize=2)  # The tasks come fold by fold, so few folds are in memory at once.
    def prepared(fold: int) -> Fold:
        return Fold.of(features, given, blocks.units, fold_of == fold, options, settings.seed)

    results, causes = _cross_validate(prepared, folds, settings, executor, progress)
    failures = pools.failures(settings, causes)
    for name in pools.stackers(settings):
        if name not in failures:
            by_fold = zip(*(results[base] for base in pools.BASES), strict=True)
            results[name] = [
                _gml(bases, settings.gml_sharpness) if name == "gml" else _vote(bases)
                for bases in by_fold
            ]

    tested = given[np.argsort(fold_of, kind="stable")]
    ranking = {
        name: _figures(results[name], tested, classes.tolist())
        for name in settings.names
        if name not in failures
    }
    if not ranking:
        listed = "; ".join(f"{name}: {cause}" for name, cause in failures.items())
        raise InputError(f"no learner gave a result. {listed}")
    return Comparison(
        classes=dict(zip(classes.tolist(), counts.tolist(), strict=True)),
        features=tuple(column.name for column in features.columns),
        folds=len(folds),
        options=options,
        learners=dict(sorted(ranking.items(), key=lambda item: -item[1].mean_auc)),
        failures=failures,
    )


def _cross_validate(
    prepared: Callable[[int], Fold],
    folds: Sequence[int],
    settings: BatterySettings,
    executor: Executor,
    progress: Progress | None,
) -> tuple[dict[str, list[FoldResult]], dict[str, str]]:
    """Each learner's results by fold, and why the others failed."""
    learners = pools.learners(settings)
    weighed = pools.BASES if "gml" in settings.names else ()

    def evaluate(name: str, fold: int) -> FoldResult:
        return prepared(fold).evaluate(name, learners[name], name in weighed)

    tasks = {f"{name} {fold}": (name, fold) for fold in folds for name in learners}
    dispatcher = Dispatcher(executor, progress=progress, total=len(tasks))
    done = dispatcher.run({key: [partial(evaluate, *task)] for key, task in tasks.items()})
    causes = {tasks[key][0]: cause for key, cause in dispatcher.failures.items()}
    results: dict[str, list[FoldResult]] = {name: [] for name in learners}
    for key, found in done.items():
        results[tasks[key][0]] += found
    return results, causes


def _vote(bases: Sequence[FoldResult]) -> FoldResult:
    """A class's score is its share of the votes."""
    classes = bases[0].estimate.scores.shape[1]
    ballots = np.eye(classes)[[base.estimate.predictions for base in bases]]
    cost = sum(base.cpu_seconds for base in bases)
    return FoldResult(ModelOutput.of_probabilities(ballots.mean(axis=0)), cost)


def _gml(bases: Sequence[FoldResult], sharpness: float) -> FoldResult:
    """A class's score is the weighted mean of its probabilities."""
    weights = gml_weights(np.array([base.held_out_accuracy for base in bases]), sharpness)
    scores = np.tensordot(weights, [base.estimate.probabilities for base in bases], axes=1)
    cost = sum(base.cpu_seconds + base.held_out_seconds for base in bases)
    return FoldResult(ModelOutput.of_probabilities(scores), cost)


def _figures(results: Sequence[FoldResult], given: Bytes, classes: Sequence[str]) -> LearnerFigures:
    predictions = np.concatenate([result.estimate.predictions for result in results])
    scores = np.concatenate([result.estimate.scores for result in results])
    counts = metrics.confusions(given[:, None], predictions[:, None], len(classes))[0].astype(int)
    rocs = {name: roc(given == index, scores[:, index]) for index, name in enumerate(classes)}
    chosen = [result.params for result in results]
    return LearnerFigures(
        auc={name: area for name, (area, _) in rocs.items()},
        precision=dict(zip(classes, metrics.precisions(counts).tolist(), strict=True)),
        recall=dict(zip(classes, metrics.recalls(counts).tolist(), strict=True)),
        accuracy=float(metrics.accuracy(counts)),
        kappa=float(metrics.kappa(counts)),
        confusion=tuple(map(tuple, counts.tolist())),
        curves={name: curve for name, (_, curve) in rocs.items()},
        cpu_seconds=sum(result.cpu_seconds for result in results),
        params=max(chosen, key=chosen.count),
    )
