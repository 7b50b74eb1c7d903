"""How often pure noise is significant at level 1. The right answer is alpha, 5%, or less."""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from benchmarks.synthetic import judge, noise
from monitor.battery.online import OnlineLearners
from monitor.battery.result import BatteryResult
from monitor.config.battery import BatterySettings
from monitor.records.features import Features

BALANCES = ((0.5, 0.5), (0.8, 0.2), (0.5, 0.3, 0.2))


def noise_batteries(windows: int, records: int, **settings: object) -> Iterator[BatteryResult]:
    rng = np.random.default_rng(1)
    for index in range(windows):
        yield judge(noise(rng, records, BALANCES[index % len(BALANCES)]), levels=[1], **settings)


def burst_batteries(windows: int, panes: int = 5, records: int = 100) -> Iterator[BatteryResult]:
    """Disjoint windows of one long stream of noise, whose attacks come and go in bursts."""
    rng = np.random.default_rng(2)
    settings = {"levels": [1], "learners": ["gnb", "river_tree", "river_logistic"]}
    online = OnlineLearners(BatterySettings(**settings), panes)
    attack = False
    while windows:
        parts = []
        for _ in range(panes):
            attack ^= rng.random() < 0.25
            share = rng.choice([0, 0.05, 0.2])
            parts.append(noise(rng, records, (share, 1 - share) if attack else (1 - share, share)))
            online.observe(*parts[-1])
        features = Features.concat([part[0] for part in parts], parts[0][0].columns)
        labels = np.concatenate([part[1] for part in parts])
        if 10 <= np.sum(labels == "1") <= len(labels) - 10:
            windows -= 1
            yield judge((features, labels), online, **settings)


def false_positives(batteries: Iterable[BatteryResult]) -> dict[str, float]:
    """The share of significant windows: the pool's, each learner's, and by the paper's rule."""
    significant = defaultdict(list)
    for battery in batteries:
        assert not battery.failures, battery.failures
        p_values = {name: learner.p_values[1] for name, learner in battery.learners.items()}
        p_values["any member"] = min(p_values[name] for name in battery.confusions)
        for name, p_value in {"pool": battery.p_values[1], **p_values}.items():
            significant[name].append(p_value <= battery.alpha)
    return {name: float(np.mean(flags)) for name, flags in significant.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--windows", type=int, default=600)
    windows = parser.parse_args().windows
    studies = {
        "default pool": noise_batteries(windows, 300),
        "labels in bursts": burst_batteries(windows),
        "crowd": noise_batteries(windows, 100, pool="crowd", resamples=39),
    }
    for title, batteries in studies.items():
        shares = false_positives(batteries)
        print(f"{title}:", ", ".join(f"{name} {share:.1%}" for name, share in shares.items()))


if __name__ == "__main__":
    main()
