"""Made-up networks whose labels are decided host by host, and whose right answer is known."""

from dataclasses import replace

import numpy as np

from benchmarks.synthetic import window
from monitor.arrays import Floats, Ints
from monitor.records.context import Context
from monitor.windows.sample import Sample, Tags


def sample_of(values: Floats, labels: Ints, hosts: Ints, flows: Ints | None = None) -> Sample:
    """Records with the same number in `flows` are twins."""
    features, names = window(values, labels)
    size = len(names)
    context = Context.of({"src": hosts.astype(str).tolist()}, "src", flows)
    nothing = np.full(size, None, object)
    tags = Tags(
        labels=names,
        keys=np.zeros(size),
        looks_rare=np.zeros(size, bool),
        times=np.full(size, np.nan),
        places=np.full(size, "hosts", object),
        offsets=np.arange(size),
    )
    return Sample(features, tags, nothing, context)


def relabelled(sample: Sample, labels: Ints) -> Sample:
    return replace(sample, tags=replace(sample.tags, labels=labels.astype(str).astype(object)))


def host_of_each_record(rng: np.random.Generator, hosts: int, records: int, heavy: bool) -> Ints:
    """Hosts of one size, or of sizes with a Pareto tail. Each has at least one record."""
    sizes = rng.pareto(1, hosts) + 1 if heavy else np.ones(hosts)
    return np.repeat(np.arange(hosts), np.ceil(records * sizes / sizes.sum()).astype(int))


def traffic(rng: np.random.Generator, classes: Ints, host_of: Ints, spread: float = 0.05) -> Floats:
    """Two fields that give each host's class, and five that only tell the hosts apart.

    A host's flows differ by `spread` times as much as the hosts of a class do.
    """
    habits = rng.normal(size=(len(classes), 7))
    habits[:, :2] += classes[:, None] * [6, 3]
    return rng.normal(habits[host_of], spread)


def network(
    rng: np.random.Generator, hosts: int, wrong: float = 0, heavy: bool = False, records: int = 1500
) -> Sample:
    """Two classes of equally many hosts, of which a share is labelled `wrong` throughout."""
    host_of, classes = host_of_each_record(rng, hosts, records, heavy), np.arange(hosts) % 2
    flipped = rng.permutation(hosts) < round(wrong * hosts)
    return sample_of(traffic(rng, classes, host_of), (classes ^ flipped)[host_of], host_of)
