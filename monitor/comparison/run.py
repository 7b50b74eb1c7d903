"""Cross-validate each learner, stack them, and measure them all."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from monitor.arrays import Bools, Bytes, Floats, Texts
from monitor.battery import metrics, pools
from monitor.battery.folds import Blocks, deal
from monitor.battery.stack import gml_weights
from monitor.battery.tasks import Dispatcher, Progress
from monitor.comparison.fold import Fold, Outcome
from monitor.comparison.result import Comparison, Curve, Options, Standing
from monitor.config.battery import BatterySettings
from monitor.errors import InputError
from monitor.records.context import Context
from monitor.records.features import Features

DEFAULTS = {"pool": "crowd", "folds": 10}
"""Casas's, for the settings that the user did not give."""
CURVE_STEP = 0.01
"""The distance along a ROC curve between the points that are kept."""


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

    These are the libraries' own estimators, not the kernels. A River learner makes one pass over
    each training fold. With a `context`, twins count once and entities are held out whole.
    """
    unset = {key: value for key, value in DEFAULTS.items() if key not in settings.model_fields_set}
    settings = settings.model_copy(update=unset)
    classes, numbers, counts = np.unique(labels, return_inverse=True, return_counts=True)
    given = numbers.astype(np.uint8)
    blocks = Blocks.within(context, given)
    features, given = features.take(np.flatnonzero(blocks.first)), given[blocks.first]
    blocks = blocks.without_twins()
    fold_of = deal(blocks.units, given, settings.folds, np.random.default_rng(settings.seed))
    folds = [
        Fold(features, given, blocks.units, fold_of == fold, options, settings.seed)
        for fold in np.unique(fold_of)
    ]
    weighed = pools.BASES if "gml" in settings.names else ()
    jobs = {
        name: [partial(fold.examine, name, learner, name in weighed) for fold in folds]
        for name, learner in pools.learners(settings).items()
    }
    dispatcher = Dispatcher(executor, progress=progress, total=len(jobs) * len(folds))
    outcomes = dispatcher.run(jobs)
    failures = pools.failures(settings, dispatcher.failures)
    for name in pools.stackers(settings):
        if name not in failures:
            by_fold = zip(*(outcomes[base] for base in pools.BASES), strict=True)
            outcomes[name] = [
                _gml(bases, settings.gml_sharpness) if name == "gml" else _vote(bases)
                for bases in by_fold
            ]

    tested = given[np.argsort(fold_of, kind="stable")]
    standings = {
        name: _standing(outcomes[name], tested, classes.tolist())
        for name in settings.names
        if name not in failures
    }
    if not standings:
        causes = "; ".join(f"{name}: {cause}" for name, cause in failures.items())
        raise InputError(f"no learner gave a result. {causes}")
    return Comparison(
        classes=dict(zip(classes.tolist(), counts.tolist(), strict=True)),
        features=tuple(column.name for column in features.columns),
        folds=len(folds),
        options=options,
        learners=dict(sorted(standings.items(), key=lambda item: -item[1].mean_auc)),
        failures=failures,
    )


def _vote(bases: Sequence[Outcome]) -> Outcome:
    """A class's score is its share of the votes."""
    ballots = np.eye(bases[0].scores.shape[1])[[base.predictions for base in bases]]
    return _stacked(ballots.mean(axis=0), sum(base.cpu_seconds for base in bases))


def _gml(bases: Sequence[Outcome], sharpness: float) -> Outcome:
    """A class's score is the weighted mean of its probabilities."""
    weights = gml_weights(np.array([base.held_out_accuracy for base in bases]), sharpness)
    scores = np.tensordot(weights, [base.probabilities for base in bases], axes=1)
    return _stacked(scores, sum(base.cpu_seconds + base.held_out_seconds for base in bases))


def _stacked(scores: Floats, cpu_seconds: float) -> Outcome:
    return Outcome(scores.argmax(axis=1).astype(np.uint8), scores, scores, None, {}, cpu_seconds, 0)


def _standing(outcomes: Sequence[Outcome], given: Bytes, classes: Sequence[str]) -> Standing:
    predictions = np.concatenate([outcome.predictions for outcome in outcomes])
    scores = np.concatenate([outcome.scores for outcome in outcomes])
    counts = metrics.confusions(given[:, None], predictions[:, None], len(classes))[0].astype(int)
    rocs = {name: _roc(given == index, scores[:, index]) for index, name in enumerate(classes)}
    chosen = [outcome.params for outcome in outcomes]
    return Standing(
        auc={name: area for name, (area, _) in rocs.items()},
        precision=dict(zip(classes, metrics.precisions(counts).tolist(), strict=True)),
        recall=dict(zip(classes, metrics.recalls(counts).tolist(), strict=True)),
        accuracy=float(metrics.accuracy(counts)),
        kappa=float(metrics.kappa(counts)),
        confusion=tuple(map(tuple, counts.tolist())),
        curves={name: curve for name, (_, curve) in rocs.items()},
        cpu_seconds=sum(outcome.cpu_seconds for outcome in outcomes),
        params=max(chosen, key=chosen.count),
    )


def _roc(positive: Bools, scores: Floats) -> tuple[float, Curve]:
    """The area under the whole curve, and the curve thinned."""
    from sklearn.metrics import auc, roc_curve

    false, true, _ = roc_curve(positive, scores)
    stretch = (false + true) // CURVE_STEP
    # Both ends of each stretch stay, so that corners do.
    kept = (np.diff(stretch, prepend=-1) > 0) | (np.diff(stretch, append=np.inf) > 0)
    return float(auc(false, true)), Curve(tuple(false[kept].tolist()), tuple(true[kept].tolist()))
