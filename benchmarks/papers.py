"""The two papers' findings, as far as toy sets and public tables can show them."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.common import DATASETS, labelmon, parser
from benchmarks.score import plain_forest, sample_of
from benchmarks.synthetic import judge, window
from monitor.comparison.result import Options
from monitor.config.overrides import study_settings
from monitor.config.settings import Settings
from monitor.export.verdict import smallest_level
from monitor.pipeline import offline
from monitor.sources.frames import read_frame
from monitor.sources.toys import TOYS, toy

COMPARED = ("unsw_nb15", "iscx_vpn_14class", "poqemon_qoe")


def toy_levels(seeds: int = 20) -> None:
    print(f"The pool's smallest significant level on {seeds} draws of each toy set")
    for name in TOYS:
        levels = Counter()
        for seed in range(seeds):
            columns = toy(name, seed)
            sample = window(np.column_stack([columns["x"], columns["y"]]), columns["label"])
            levels[smallest_level(judge(sample, pool="paper", metric="f1", seed=seed))] += 1
        print(f"  {name}: {dict(levels.most_common())}", flush=True)


def insdn(folder: Path) -> None:
    path = folder / DATASETS["insdn_bfa"].file
    assessment = labelmon("assess", path, "--pool", "paper", "--metric", "f1", "--json").json()
    print("insdn_bfa with the paper pool")
    rows = {
        name: {"f1": one["performance"], **one["p_values"]}
        for name, one in assessment["learners"].items()
    }
    print(pd.DataFrame(rows | {"pool": assessment["p_values"]}).T.round(4), flush=True)


def chance_f1(folder: Path) -> None:
    """Real flows, 80% of them attacks, with all labels shuffled."""
    frame = DATASETS["insdn_bfa"].frame(folder)
    attacks = frame[frame["Label"] == 1]
    flows = pd.concat(
        [attacks, frame.drop(attacks.index).sample(len(attacks) // 4, random_state=0)]
    )
    sample = window(flows.drop(columns="Label").to_numpy(float), flows["Label"])
    print("Mean at level 1 on insdn_bfa, thinned to 80% attacks")
    means = {
        metric: {name: learner.resampled.mean() for name, learner in battery.learners.items()}
        for metric in ("f1", "kappa")
        for battery in [judge(sample, pool="paper", metric=metric, levels=[1])]
    }
    print(pd.DataFrame(means).T.round(3), flush=True)


def crowd(name: str, folder: Path) -> None:
    dataset = DATASETS[name]
    sample = sample_of(dataset.frame(folder).drop(columns=list(dataset.leaks)), dataset.label, 0)
    settings = study_settings(Settings(), label=dataset.label, workers=1)
    comparison = offline.compare(read_frame(sample), settings, Options())
    print(f"{name}: {len(sample)} rows, {len(comparison.classes)} classes")
    for learner, one in comparison.learners.items():
        figures = f"AUC {one.mean_auc:.4f}  accuracy {one.accuracy:.3f}  {one.cpu_seconds:.1f} s"
        print(f"  {learner:9} {figures}")
    labels, probabilities = plain_forest(sample, dataset.label, comparison.folds, 0)
    direct = [roc_auc_score(labels == at, scores) for at, scores in enumerate(probabilities.T)]
    gap = comparison.learners["rf"].mean_auc - np.mean(direct)
    print(f"  rf less scikit-learn alone, on folds of its own: {gap:+.4f} mean AUC", flush=True)


def main() -> None:
    folder = parser(__doc__).parse_args().folder
    toy_levels()
    insdn(folder)
    chance_f1(folder)
    for name in COMPARED:
        crowd(name, folder)


if __name__ == "__main__":
    main()
