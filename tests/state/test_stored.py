from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, NamedTuple

import numpy as np
import pytest

from monitor.arrays import Floats
from monitor.state.codec import decode, encode
from monitor.stored import Stored, describe, dump, fill, load


class Pair(NamedTuple):
    old: str | None
    new: str


class Kind(Enum):
    RULE = "rule"


@dataclass(frozen=True)
class Reading:
    kind: Annotated[Kind, Stored("kind")]
    sizes: Annotated[tuple[float, ...], Stored("sizes")]


class Meter:
    unit: Annotated[str, Stored("unit", must_match=True)]
    total: Annotated[int, Stored("total")]

    def __init__(self, unit):
        self.unit, self.total, self.filled = unit, 0, False

    def after_fill(self):
        self.filled = True


class Board:
    recent: Annotated[deque[Reading], Stored("recent")]
    counts: Annotated[defaultdict[Pair, Counter[str]], Stored("counts")]
    ids: Annotated[set[int], Stored("ids")]
    names: Annotated[frozenset[str], Stored("names")]
    values: Annotated[Floats | None, Stored("values")]
    main: Annotated[Meter | None, Stored("main")]
    meters: Annotated[dict[int, Meter], Stored("meters", new=lambda board, key: board.meter(key))]

    def __init__(self, unit="s", room=3):
        self.recent, self.counts = deque(maxlen=room), defaultdict(Counter)
        self.ids, self.names, self.values, self.meters = set(), frozenset(), None, {}
        self.main, self.room = unit and Meter(unit), room

    def meter(self, key):
        return Meter("s") if key < self.room else None


def used_board():
    board = Board()
    board.recent.extend(Reading(Kind.RULE, (size,)) for size in (1.0, 2.0, 3.0))
    board.counts[Pair(None, "dos")]["a"] += 2
    board.ids, board.names, board.values = {-(2**63), 5}, frozenset("ab"), np.ones(2)
    board.meters = {key: board.meter(key) for key in (0, 2)}
    board.main.total, board.meters[2].total = 7, 9
    return board


def restarted(fresh):
    return fill(fresh, decode(encode(dump(used_board()))))


def test_an_object_is_filled_with_values_of_the_declared_types():
    before, after = used_board(), restarted(Board())
    for name in ("recent", "counts", "ids", "names"):
        assert type(getattr(after, name)) is type(getattr(before, name))
        assert getattr(after, name) == getattr(before, name)
    assert after.values.tolist() == [1, 1]
    assert (after.main.total, after.main.filled, after.meters[2].total) == (7, True, 9)


def test_the_present_settings_decide_what_is_filled():
    after = restarted(Board(unit="ms", room=2))
    assert (after.main.unit, after.main.total, after.main.filled) == ("ms", 0, False)
    assert [reading.sizes for reading in after.recent] == [(2.0,), (3.0,)]
    assert list(after.meters) == [0]
    assert restarted(Board(unit=None)).main is None


def test_renaming_a_class_and_its_attributes_changes_nothing_that_is_stored():
    @dataclass(frozen=True)
    class Measurement:
        amounts: Annotated[tuple[float, ...], Stored("sizes")]
        origin: Annotated[Kind, Stored("kind")]

    assert describe(Measurement, "part") == describe(Reading, "part")
    assert load(Measurement, dump(Reading(Kind.RULE, (1.5,)))) == Measurement((1.5,), Kind.RULE)


@pytest.mark.parametrize("tree", [{"kind": "rule"}, {"kind": "rule", "sizes": [], "more": 1}])
def test_a_tree_with_other_names_is_refused(tree):
    with pytest.raises(ValueError, match="with or without"):
        load(Reading, tree)
