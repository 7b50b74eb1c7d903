"""No run of panes, however odd, stops the catalog or gives a field two roles."""

import numpy as np
import pytest

from monitor.config.records import RecordSettings
from monitor.records.catalog import Catalog
from monitor.stored import dump, fill
from tests.records.reading import read, records_of

NAMES = "ts time src_ip src_ip6 dst_ip sport dport proto bytes duration flags uid f0 f1 aux wert"
MAKERS = [
    lambda r, n: [None] * n,
    lambda r, n: [7] * n,
    lambda r, n: r.integers(0, 2, n),
    lambda r, n: r.normal(0, 1e30, n),
    lambda r, n: r.zipf(1.3, n),
    lambda r, n: 1.7e9 + np.arange(n) / 7,
    lambda r, n: np.where(r.random(n) < 0.9, None, r.random(n)),
    lambda r, n: r.choice(["tcp", "NA", "00:01:02", "[1,2,3]", "6", "2020-01-01"], n),
    lambda r, n: [f"10.0.0.{one}" for one in r.integers(0, 30, n)],
    lambda r, n: [f"[{one},1e9,-3]" if one else "[]" for one in r.integers(0, 50, n)],
    lambda r, n: [f"00:00:{one:02}" for one in r.geometric(0.2, n) % 60],
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(25))
def test_any_panes(seed):
    random = np.random.default_rng(seed)
    settings = RecordSettings(entity=random.choice([None, "none", "wert"]))
    catalog, makers = Catalog(settings), {}
    for _ in range(5):
        count = random.choice([1, 3, 60, 300])
        for name in random.choice(NAMES.split(), 3 if makers else 10):
            makers[name] = MAKERS[random.integers(len(MAKERS))]
        columns = {str(name): make(random, count) for name, make in makers.items()}
        labels = random.integers(0, random.choice([1, 2, 5]), count)
        pane = read(records_of(label=labels, **columns))
        features, context = catalog.read(pane.table, np.array(pane.labels, object), "label")
        assert len(features) == len(context.flows) == len(context.entities) == count
        assert not np.isinf(features.values).any()
        chosen = {column.name for column in catalog.columns}
        assert not chosen & {*catalog.ignored, *context.names}
        catalog = fill(Catalog(settings), dump(catalog))
