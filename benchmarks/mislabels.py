"""The mislabel ratio and the suspects against cleanlab, on tables with injected flips."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from benchmarks.common import DATASETS, Dataset, parser
from monitor.arrays import Floats, Floats32, Ints
from monitor.battery.prepare import Preparer
from monitor.config.battery import BatterySettings
from monitor.config.stream import StreamSettings
from monitor.pipeline.offline import read_window
from monitor.quality.mislabels import find_mislabels
from monitor.sources.frames import read_frame
from monitor.windows.sample import Sample

ROWS = 4000


def draw(dataset: Dataset, folder: Path, seed: int) -> Sample:
    frame = dataset.frame(folder)
    frame = frame.sample(min(len(frame), ROWS), random_state=seed)
    stream = StreamSettings.model_validate(
        {"name": "table", "label": {"field": dataset.label}, "features": {"ignore": dataset.leaks}}
    )
    return read_window(read_frame(frame), stream, BatterySettings()).sample


def labellings(points: Floats32, true: Ints, seed: int) -> Iterator[tuple[str, Ints]]:
    """Symmetric flips go to any other class, one-sided ones from the largest class to the next,
    and confined ones hit only the second largest of five clusters of the traffic."""
    random = np.random.default_rng(seed)
    largest, second = np.argsort(-np.bincount(true))[:2]
    other = (true + random.integers(1, true.max() + 1, len(true))) % (true.max() + 1)
    for share in (0, 0.05, 0.1, 0.2):
        yield "even", np.where(random.random(len(true)) < share, other, true)
    for share in (0.05, 0.2):
        yield "even", np.where((random.random(len(true)) < share) & (true == largest), second, true)
    clusters = KMeans(5, random_state=seed).fit_predict(points)
    kind = clusters == np.argsort(-np.bincount(clusters))[1]
    yield "confined", np.where((random.random(len(true)) < 0.2) & kind, other, true)


def ours(sample: Sample, points: Floats32, given: Ints, seed: int) -> tuple[float, Floats]:
    """The estimated share of wrong labels, and a suspicion for each record."""
    labels = given.astype(str).astype(object)
    tags = replace(sample.tags, labels=labels, offsets=np.arange(len(given)))
    found = find_mislabels(replace(sample, tags=tags), np.ones(len(given)), seed)
    suspicion = np.zeros(len(given))
    for suspect in found.suspects:
        suspicion[suspect.offset] = suspect.confidence
    return found.overall.value, suspicion


def cleanlab(sample: Sample, points: Floats32, given: Ints, seed: int) -> tuple[float, Floats]:
    probabilities = cross_val_predict(
        HistGradientBoostingClassifier(random_state=seed),
        points,
        given,
        cv=StratifiedKFold(5, shuffle=True, random_state=seed),
        method="predict_proba",
    )
    issues = find_label_issues(given, probabilities, n_jobs=1)
    return issues.mean(), 1 - get_label_quality_scores(given, probabilities)


METHODS: dict[str, Callable[[Sample, Floats32, Ints, int], tuple[float, Floats]]] = {
    "labelmon": ours,
    "cleanlab": cleanlab,
}


def measure(name: str, folder: Path, seed: int) -> Iterator[dict[str, object]]:
    sample = draw(DATASETS[name], folder, seed)
    points = Preparer.fit(sample.features).transform(sample.features)
    classes, true = np.unique(sample.labels, return_inverse=True)
    for noise, given in labellings(points, true, seed):
        flipped = given != true
        for method, estimate in METHODS.items():
            ratio, suspicion = estimate(sample, points, given, seed)
            yield {
                "noise": noise,
                "classes": "two" if len(classes) == 2 else "many",
                "table": name,
                "method": method,
                "error, points": 100 * abs(ratio - flipped.mean()),
                "average precision": average_precision_score(flipped, suspicion)
                if flipped.any()
                else np.nan,
            }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--tables", nargs="+", choices=DATASETS, default=list(DATASETS))
    options = arguments.parse_args()
    results = pd.DataFrame(
        row for name in options.tables for row in measure(name, options.folder, options.seed)
    )
    for index in (["noise", "classes", "table"], ["noise", "classes"]):
        table = results.pivot_table(["error, points", "average precision"], index, "method")
        print(table.round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
