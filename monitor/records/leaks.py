"""Judge by their values the fields that a name neither vouches for nor rules out.

The known measurements are the yardstick. Beside them, an unfamiliar field is a feature only if it
behaves as traffic does, and knows no more of the labels than traffic can. A table with neither
such names nor addresses has no yardstick, and loses only the copies of its label.
"""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from monitor.arrays import Bools, Floats32, Ints, crosstab
from monitor.records import behaviour, copies
from monitor.records.behaviour import FEW_VALUES, Values
from monitor.records.classes import BENIGN
from monitor.records.content import rises
from monitor.records.field_sample import FieldSample
from monitor.records.names import Role, is_placeholder, role_of, words_of
from monitor.records.prediction import LabelPrediction, Predictor
from monitor.sources.cells import code

LEAK = "names the label"
ONE_KIND = "one kind of record"
PER_SOURCE = "constant per source"
CODE = "unfamiliar code"

WELL_FILLED = 20
"""Records that a class needs before a field is held against it."""

_BINS = 10
_DEPENDENT = 0.05
"""A code describes traffic if a measurement explains this much of it, and more than time does."""
_MAX_CLASSES = 32
_MAX_MEASUREMENTS = 64


class FieldTests:
    """`known` are the fields whose names vouch for them. `measured` are unfamiliar, but are
    measurements if they take many values: durations, arrays and the like."""

    def __init__(
        self, sample: FieldSample, known: Collection[str], measured: Collection[str]
    ) -> None:
        self.sample = sample
        self._known, self._measured = known, measured
        features = sample.features
        self.fields = {
            feature.name: Values(values, feature.categorical)
            for feature, values in zip(features.columns, features.values.T, strict=True)
        }
        anonymous = sum(map(is_placeholder, self.fields)) > len(self.fields) / 2
        self.familiar = len(known) >= (4 if anonymous else 2)
        self.addressed = bool(sample.sources.any())

    def subset(self, rows: Ints) -> "FieldTests":
        if len(rows) == len(self.sample):
            return self
        return FieldTests(self.sample.take(rows), self._known, self._measured)

    def is_quantity(self, name: str) -> bool:
        values = self.fields[name]
        return values.is_quantity or self._is_measured(name)

    def _is_measured(self, name: str) -> bool:
        return name in self._measured and len(self.fields[name].distinct) > FEW_VALUES

    @cached_property
    def traffic(self) -> dict[str, Ints]:
        """The binned yardstick: the known measurements, or without them all quantities."""
        names = [
            name
            for name, values in self.fields.items()
            if (name in self._known if self.familiar else self.is_quantity(name)) and values.varies
        ]
        return {name: self.fields[name].bins(_BINS) for name in names[:_MAX_MEASUREMENTS]}

    def against_traffic(self, name: str, late: bool) -> str | None:
        """Why an unfamiliar field is context whatever the labels, if it is. `late` says that the
        stream was well under way when the field came."""
        values = self.fields[name]
        if not (self.familiar or self.addressed):
            return None
        if self.is_quantity(name) and self._is_clock(values):
            return Role.TIME.value
        if self._sources_vary and behaviour.is_constant_per_source(values, self.sample.sources):
            return PER_SOURCE
        if self.is_quantity(name):
            return None
        if late or behaviour.never_returns(values):
            return CODE
        # A prepared table, which has no addresses, marks rare events of its own with 0 and 1.
        if values.is_flag and not self.addressed and values.counts[1] < 0.2 * len(values.all):
            return None
        own, arrival = (
            values.bins(FEW_VALUES),
            np.arange(len(values.all)) * _BINS // len(values.all),
        )
        # What a rule makes of the port or the protocol says nothing that those do not.
        headers = [n for n in self.traffic if role_of(n) in (Role.PORT, Role.PROTOCOL)]
        if any(behaviour.is_derived(own, self.fields[header]) for header in headers):
            return CODE
        least = max(_DEPENDENT, behaviour.dependence(own, arrival))
        follows = any(behaviour.dependence(own, bins) > least for bins in self.traffic.values())
        return None if follows else CODE

    def _is_clock(self, values: Values) -> bool:
        """Within a class, since a file may be sorted by class. A flow's start and end are a
        duration apart, and only one of them may be in order."""
        readings = [values.all.astype(np.float64)]
        for other in self._durations:
            readings += [readings[0] - other, readings[0] + other]
        return any(rises(reading[rows]) for reading in readings for rows in self._orders)

    @cached_property
    def _durations(self) -> list[Floats32]:
        names = [name for name in self.traffic if "dur" in words_of(name)]
        return [self.fields[name].all for name in names[:2]]

    @cached_property
    def _orders(self) -> list[Ints]:
        """The rows of the largest class, by arrival and by time."""
        classes = self.sample.classes
        rows = np.flatnonzero(classes == np.bincount(classes).argmax())
        return [rows, rows[np.argsort(self.sample.times[rows], kind="stable")]]

    @cached_property
    def _sources_vary(self) -> bool:
        """Where each source only repeats one flow, every field is constant per source."""
        constant = [
            behaviour.is_constant_per_source(self.fields[name], self.sample.sources)
            for name in self.traffic
        ]
        return self.addressed and not all(constant)

    def mixed(self) -> "FieldTests | None":
        """The records of the well-filled classes. With one class, every field agrees with it."""
        classes = self.sample.classes
        sizes = np.bincount(classes)
        largest = np.argsort(-sizes, kind="stable")[:_MAX_CLASSES]
        filled = largest[sizes[largest] >= WELL_FILLED]
        return self.subset(np.flatnonzero(np.isin(classes, filled))) if len(filled) > 1 else None

    def against_labels(self, names: Collection[str]) -> set[str]:
        """Those of these fields that give the label away. The records are those of `mixed`."""
        varying = [name for name in names if self.fields[name].varies]
        unfamiliar = [name for name in varying if name not in self._known]
        leaks = {name for name in unfamiliar if self._gives_label_away(name)}
        leaks.update(self._class_flags(unfamiliar))
        leaks.update(self._sole_explanations([name for name in unfamiliar if name not in leaks]))
        return leaks

    def of_one_kind(self, names: Collection[str]) -> set[str]:
        """Those of these fields that only one kind of record has, where the kind gives the label:
        alerts beside flows, or the files of two tools."""
        found = set()
        for kind in self._kinds(names):
            for name in names:
                gaps = self.fields[name].gaps
                fewer, more = sorted([gaps[kind].mean(), gaps[~kind].mean()])
                if more >= 0.99 and fewer <= 0.95:
                    found.add(name)
        return found

    def _kinds(self, names: Collection[str]) -> Iterator[Bools]:
        """The gaps of known measurements that give the label. One measurement that is empty for one
        class, as `service` is for a scan, makes no kind while the traffic tells them apart."""
        gapped = {
            name: gaps
            for name in names
            if name in self._known and 0 < (gaps := self.fields[name].gaps).mean() < 1
        }
        exact = [name for name, gaps in gapped.items() if self._splits_classes(gaps)]
        complete = [bins for name, bins in self.traffic.items() if name not in gapped]
        traffic = self._predictor.best(complete) if gapped and complete else None
        for name, gaps in {gaps.tobytes(): (name, gaps) for name, gaps in gapped.items()}.values():
            presence = self._predictor.predict([gaps.astype(np.int64)])
            if (name in exact and len(exact) > 1) or (
                traffic and presence.knows_more_than(traffic)
            ):
                yield gaps

    @cached_property
    def _classes(self) -> Ints:
        return self.sample.classes

    @cached_property
    def _benign(self) -> Bools:
        names = code(self.sample.labels.tolist()).distinct
        return np.array([bool(BENIGN.search(str(name))) for name in names])

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self._classes, self.sample.sources)

    @cached_property
    def _by_traffic(self) -> LabelPrediction:
        return self._predictor.best(list(self.traffic.values()))

    def _alone(self, name: str) -> LabelPrediction:
        return self._predictor.predict([self.fields[name].bins(32)])

    def _splits_classes(self, marked: Bools) -> bool:
        """Whether all of some classes is marked, and none of the others."""
        shares = np.bincount(self._classes, marked) / np.bincount(self._classes)
        return bool((np.abs(shares - 0.5) >= 0.49).all() and np.ptp(shares) > 0.5)

    def _gives_label_away(self, name: str) -> bool:
        values, classes = self.fields[name], self._classes
        if copies.names_the_label(values, classes, self._benign):
            return True
        if self._is_measured(name) or not (self.familiar or self.addressed):
            return False
        filled = ~values.gaps & (values.all != 0)
        if self.familiar and self._splits_classes(filled):
            return True
        if (
            self.familiar
            and values.is_quantity
            and values.is_scale
            and self._alone(name).kappa > 0.85
        ):
            return True
        # Many a measurement is 0 in every flow of an attack, but hardly one in all harmless flows.
        if copies.avoids(filled, self._benign[classes]):
            return True
        few = len(values.distinct) <= FEW_VALUES
        marked = filled if few or not values.is_quantity else ~values.gaps
        usual = np.bincount(classes, marked).argmax()
        if self.addressed and copies.avoids(marked, classes != usual):
            return True
        coded = not values.is_quantity and (self.addressed or not values.is_flag)
        return coded and copies.rare_values_give_class(values, classes)

    def _class_flags(self, names: Collection[str]) -> list[str]:
        """Columns of 0 and 1 that each keep to one class, and together name whole classes: as many
        records as half of those outside the largest class."""
        flags, marked = [], np.zeros(len(self._classes), dtype=bool)
        for name in names:
            on = self.fields[name].all == 1
            if self.fields[name].is_flag and crosstab(on * 1, self._classes)[1].max() == on.sum():
                flags.append(name)
                marked |= on
        sizes, covered = np.bincount(self._classes), np.bincount(self._classes, marked)
        whole = covered >= (1 - copies.DISAGREEMENT) * sizes
        if sizes[whole].sum() < 0.5 * (sizes.sum() - sizes.max()):
            return []
        return [name for name in flags if whole[self._classes[self.fields[name].all == 1][0]]]

    def _sole_explanations(self, names: Collection[str]) -> list[str]:
        """Fields that know labels which the known measurements do not. Several quantities that
        do so independently are measurements under other names."""
        if not self.familiar or not self.traffic:
            return []
        doubtful = [name for name in names if not self._is_measured(name)]
        found = [name for name in doubtful if self._alone(name).knows_more_than(self._by_traffic)]
        quantities = [name for name in found if self.fields[name].is_quantity]
        if len(quantities) > 1:
            alike = np.corrcoef([self.fields[name].bins(32) for name in quantities])
            if np.abs(alike).min() < 0.95:
                return [name for name in found if name not in quantities]
        return found
