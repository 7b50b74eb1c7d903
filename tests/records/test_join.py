"""The join of flows and labels, with simulated time, against pandas."""

import json
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from monitor.config.load import load_settings
from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings
from monitor.daemon.polling.feeder import Feeder
from monitor.daemon.preflight import preflight
from monitor.daemon.stream_state import StreamState
from monitor.pipeline.intake import Intake
from monitor.records.join import LabelJoin
from monitor.sources.decoders.decoder import Decoder
from monitor.sources.live import Delivery
from monitor.state.store import Store
from tests.flows import chunk_of, generated
from tests.records.oracle import offline_join

WAIT = 10


def settings(label="label", **labels):
    labels = {"topics": ["verdicts"], "key": ["uid"], "wait": f"{WAIT}s"} | labels
    return StreamSettings(name="edge", labels=labels, label=label)


def chunk(records, place="verdicts:0"):
    return chunk_of(records, [record.get("time", 0) for record in records], place=place)


def joined(join, flows):
    return join.label(chunk(flows, "flows:0")).rows.dicts()


def labels_of(join, flows):
    return [flow["label"] for flow in joined(join, flows)]


def traffic(seed, seconds, rate, keys, **more):
    """Whole seconds, so that many labels tie, and many are exactly at the end of a wait."""
    rng = np.random.default_rng(seed)
    flows, labels = (
        pd.DataFrame({"time": np.sort(rng.integers(seconds, size=seconds * rate))}) for _ in "ab"
    )
    for side in (flows, labels):
        side["uid"] = [
            f"C{key}" for key in side["time"] // 30 * keys + rng.integers(keys, size=len(side))
        ]
    labels["label"] = rng.choice(["scan", "dos", "benign"], len(labels))
    return flows.assign(number=range(len(flows))), labels.assign(rule=range(len(labels)), **more)


def play(join, flows, labels, restart=lambda join: join):
    """Each second: add its labels, join the flows that are due, and let old labels go."""
    rows = []
    for now in range(flows["time"].max() + WAIT + 1):
        join.add(chunk(labels[labels["time"] == now].to_dict("records")))
        rows += joined(join, flows[flows["time"] == now - WAIT].to_dict("records"))
        join.expire(now - 2 * WAIT)
        join = restart(join)
    return pd.DataFrame(rows), join


def assert_as_in_pandas(got, flows, labels):
    expected = offline_join(flows, labels, WAIT).loc[got["number"]]
    assert got["label"].tolist() == expected["label"].fillna("none").tolist()
    assert got["label_record.rule"].fillna(-1).tolist() == expected["rule"].fillna(-1).tolist()


@pytest.mark.parametrize(("seed", "keys"), [(0, 3), (1, 40), (2, 300)])
def test_each_flow_gets_its_last_label_within_the_wait(seed, keys):
    flows, labels = traffic(seed, 70, 8, keys)
    got, join = play(LabelJoin(settings(default="none")), flows, labels)
    assert got["number"].tolist() == flows["number"].tolist()
    assert_as_in_pandas(got, flows, labels)

    join.expire(math.inf)
    lonely = offline_join(labels[["uid", "time"]], flows, WAIT)["number"].isna().sum()
    assert +join.counts.labels == +Counter(matched=len(labels) - lonely, unmatched=lonely)
    assert join.counts.flows["unmatched"] == (got["label"] == "none").sum()


def test_a_restart_at_any_moment_changes_nothing_and_writes_only_new_labels():
    flows, labels = traffic(3, 60, 8, 40)
    stream, written = settings(default="none"), Counter()
    everything = Settings(streams=[stream])
    with Store(None) as store:
        state = StreamState(everything, stream, store)

        def restart(join):
            nonlocal state
            state.changed = True
            state.save()
            written.update(
                {batch.name: 0 if batch.name in written else len(batch) for batch in join.batches}
            )
            state = StreamState(everything, stream, store)
            assert [one.used.tolist() for one in state.join.batches] == [
                one.used.tolist() for one in join.batches
            ]
            return state.join

        got, _ = play(state.join, flows, labels, restart)
        assert_as_in_pandas(got, flows, labels)
        assert written.total() < 2 * len(labels)
        assert state.join.batches
        assert not StreamState(everything, settings(key="other"), store).join.batches


def test_past_its_memory_it_joins_a_sample_of_keys_rightly_and_then_recovers():
    flows, labels = traffic(4, 150, 30, 400, padding="")
    labels.loc[labels["time"].between(20, 50), "padding"] = "x" * 8000
    sizes, shares = [], []

    def note(join):
        sizes.append(join.size)
        shares.append(join.share(math.inf))
        return join

    got, join = play(LabelJoin(settings(default="none", memory_mb=1)), flows, labels, note)
    assert max(sizes) <= 2**20
    assert min(shares) < 0.3
    assert_as_in_pandas(got, flows, labels)
    assert join.counts.flows["sampled_out"] == len(flows) - len(got) > len(flows) / 5
    assert (got["time"] >= 130).sum() == (flows["time"] >= 130).sum()
    defaults = offline_join(flows, labels, WAIT)["label"].isna().mean()
    assert (got["label"] == "none").mean() == pytest.approx(defaults, abs=0.03)


def test_one_key_cannot_outgrow_the_memory():
    join = LabelJoin(settings(default="none", memory_mb=1))
    for now in range(5):
        join.add(chunk([{"uid": "C", "label": "dos", "time": now, "text": "x" * 5000}] * 100))
        assert join.size <= 2**20
        join.expire(now - 2 * WAIT)
    assert "none" not in labels_of(join, [{"uid": "C"}])


def test_keys_match_across_names_and_spellings_and_need_every_part():
    join = LabelJoin(settings(key=["host", "port"], label_key=["a.ip", "a.port"], default="benign"))
    join.add(chunk([{"a": {"ip": "h", "port": "80"}, "label": 1}, {"a": {"ip": "g"}, "label": 2}]))
    flows = [{"host": "h", "port": 80}, {"host": "h", "port": 81, "label": "own"}, {"host": "g"}]
    assert labels_of(join, flows) == ["1", "benign", None]
    assert (join.counts.flows["no_key"], join.counts.labels["no_key"]) == (1, 1)


def test_a_record_without_a_label_replaces_nothing_and_no_default_is_unlabelled():
    join = LabelJoin(settings())
    join.add(chunk([{"uid": "a", "label": "dos"}, {"uid": "a", "time": 1}]))
    assert labels_of(join, [{"uid": "a"}, {"uid": "b"}]) == ["dos", None]


def test_a_flow_whose_label_may_have_been_deleted_gets_no_default():
    join = LabelJoin(settings(default="benign"))
    join.lost_until = 100
    flows = [{"uid": "a", "time": 100 + WAIT}, {"uid": "a", "time": 101 + WAIT}]
    assert labels_of(join, flows) == [None, "benign"]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


@given(st.lists(st.dictionaries(st.sampled_from(["uid", "label", "x"]), VALUES), max_size=4))
def test_no_record_makes_it_raise(records):
    join, messages = LabelJoin(settings()), [json.dumps(one).encode() for one in records]
    join.add(chunk_of([*messages, b"{"]))
    rows = join.label(chunk_of(messages)).rows
    assert len(rows.dicts()) == len(rows) == join.counts.flows.total()
    rows.fields()


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        ({"labels": {"label_key": ["a", "b"]}}, "as many fields"),
        ({"labels": {"wait": "0s"}}, "above zero"),
        ({"labels": {"topics": ["flows"]}}, "needs `id`"),
        ({"labels": {"default": "ok"}, "label": {"pattern": "is=(.*)"}}, "must match"),
    ],
)
def test_settings_that_cannot_work_are_refused(stream, cause):
    labels = {"topics": ["verdicts"], "key": "uid"} | stream["labels"]
    kafka = {"bootstrap_servers": ["127.0.0.1:9092"], "topics": ["flows"]}
    with pytest.raises(ValidationError, match=cause):
        StreamSettings(name="edge", kafka=kafka, **stream | {"labels": labels})


@pytest.mark.parametrize(("again", "explained"), [("benign", False), ("scan", True)])
def test_corrections_that_are_taken_for_duplicates_are_explained(again, explained):
    feeder = Feeder(Intake(StreamSettings(name="edge", id="uid"), Settings().battery))
    for label in ("benign", again):
        feeder.feed(Delivery([chunk([{"uid": uid, "label": label} for uid in range(1, 500)])]))
    assert ("labels.topics" in (feeder.problem or "")) == explained


def test_the_recipe_for_zeek_and_suricata_keeps_the_rule_as_context():
    recipe = Path(__file__).parents[2] / "config" / "recipes" / "zeek-suricata.yaml"
    everything = preflight(load_settings(recipe, {}))
    (stream,) = everything.streams
    connections, events = [], []
    for number, flow in enumerate(generated(600)):
        key = {"community_id": f"1:{number:027}="}
        measured = {"orig_bytes": flow["bytes_out"], "duration": flow["duration"]}
        connections.append(
            key | measured | {"id.orig_h": flow["src_ip"], "id.resp_p": flow["dst_port"]}
        )
        if flow["label"] != "benign":
            alert = {"signature_id": 2001219 + number % 2, "category": "Attempted Information Leak"}
            about = {"src_ip": flow["src_ip"], "flow": {"bytes_toserver": flow["bytes_out"]}}
            events.append(key | about | {"event_type": "alert", "alert": alert})
        events.append(key | {"event_type": "flow"})
    join, intake = LabelJoin(stream), Intake(stream, everything.battery)
    join.add(Decoder(stream.labels.format).decode(*encoded(events, "suricata.eve:0", 0)))
    intake.feed(
        join.label(Decoder(stream.format).decode(*encoded(connections, "zeek.conn:0", 300)))
    )
    intake.finish()

    (pane,) = next(iter(intake.tracks.values())).sliding.closed.panes
    alerts = len(events) - len(connections)
    assert pane.counts == {"benign": 600 - alerts, "Attempted Information Leak": alerts}
    rules = pane.sample.context.column("label_record.alert.signature_id")
    assert set(rules[pane.sample.labels != "benign"]) == {"2001219", "2001220"}
    assert set(rules[pane.sample.labels == "benign"]) == {None}
    assert pane.ignored["label_record.flow.bytes_toserver"] == "second label"
    assert pane.sample.features.values.shape[1] == 3


def encoded(records, place, time):
    values = [json.dumps(record).encode() for record in records]
    return values, place, np.arange(len(values)), np.full(len(values), float(time))
