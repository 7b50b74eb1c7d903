"""A reference from trusted files: reading it, and whether it fits what is held against it."""

import logging
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from pathlib import Path
from typing import Self

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.config.battery import BatterySettings
from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings
from monitor.detection.scored import sampled_flows
from monitor.errors import InputError
from monitor.pipeline.whole import read_whole, with_large_sample
from monitor.records.features import Feature, Features
from monitor.records.thinning import evenly, places_in_group
from monitor.records.values import column_of
from monitor.scoring.reference import Origin, Reference
from monitor.sources.cells import code
from monitor.sources.chunk import Chunk
from monitor.sources.files import read_files
from monitor.wording import listing, quoted

SIZE = 16_000
"""The most records that are kept, shared evenly among the classes that can fill their part."""
PER_VALUE = 40
"""So many records of each rule, sensor or protocol are kept first, however rare it is."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trusted:
    name: str
    """Of the files, for messages."""
    rows: Reference
    """All pinned. Their keys follow from their contents, and so tell one version from another."""

    @classmethod
    def none(cls) -> Self:
        return cls("", Reference.empty())

    def spelt(self, class_name: Callable[[str], str]) -> Self:
        """With its classes as the input spells them, such as benign for BENIGN."""
        labels = code(self.rows.labels.tolist()).map(class_name)
        return replace(self, rows=replace(self.rows, labels=labels))

    def require_fit(self, features: Features, classes: Collection[str]) -> None:
        self.require_fields(features)
        self.require_classes(classes)

    def require_fields(self, features: Features) -> None:
        """Refuse input that shares less than half of the features, and warn of fewer missing."""
        own, theirs = _varying(self.rows.features), _varying(features)
        lacking = [one for one in theirs if one not in self.rows.features.columns]
        extra = [one for one in own if one not in features.columns]
        retyped = {one.name for one in lacking} & {one.name for one in extra}
        differences = _differences(
            {
                "only the input has {}": [one.name for one in lacking if one.name not in retyped],
                "only the reference has {}": [one.name for one in extra if one.name not in retyped],
                "one has numbers and the other has text in {}": retyped,
            }
        )
        if 2 * len(lacking) > len(theirs) or 2 * len(extra) > len(own):
            raise InputError(
                f"the fields of the reference {self.name} do not fit: {differences}. "
                "Use a file from the same exporter, or name the common fields in `features.use`"
            )
        if differences:
            _log.warning(
                "some features are not compared with the reference %s: %s", self.name, differences
            )

    def require_classes(self, classes: Collection[str]) -> None:
        """Refuse input that shares no class, and warn of classes that the reference lacks."""
        own, theirs = set(self.rows.labels), set(classes)
        differences = _differences(
            {"only the input has {}": theirs - own, "only the reference has {}": own - theirs}
        )
        advice = "If these are other names for the same classes, map them with `label.aliases`"
        if own.isdisjoint(theirs):
            raise InputError(
                f"the classes of the reference {self.name} do not fit: {differences}. {advice}"
            )
        if theirs - own:
            _log.warning(
                "the classes of the reference %s differ: %s. %s", self.name, differences, advice
            )


def read_trusted(
    paths: Sequence[Path],
    stream: StreamSettings,
    battery: BatterySettings,
    progress: Callable[[float], None] | None = None,
    columns: Sequence[str] = (),
) -> Trusted:
    """It has no records if there are no paths."""
    if not paths:
        return Trusted.none()
    chunks = read_files(paths, progress, stream.label.name, columns)
    return trusted_of(chunks, stream, battery, ", ".join(map(str, paths)))


def read_all_trusted(settings: Settings) -> dict[str, Trusted]:
    """By stream."""
    found = {}
    for stream in settings.streams:
        try:
            found[stream.name] = read_trusted(stream.reference, stream, settings.battery)
        except InputError as error:
            raise InputError(f"stream {stream.name}: {error}") from None
    return found


def trusted_of(
    chunks: Iterable[Chunk], stream: StreamSettings, battery: BatterySettings, name: str
) -> Trusted:
    """Read with the stream's own settings. Twins count once."""
    try:
        first = next(chunks := iter(chunks), None)
        stream = _without_absent(stream, first) if first else stream
        (window,) = read_whole(
            chain([first] if first else [], chunks), stream, with_large_sample(battery)
        )
        if not any(len(pane.sample) for pane in window.closed.panes):
            raise InputError("it holds no record of a class that is judged")
        sample, _ = sampled_flows(window.closed.panes[0])
        if not _varying(sample.features):
            raise InputError("it has no field that can serve as a feature")
    except InputError as error:
        raise InputError(f"the reference {name}: {error}") from None
    contents = (sample.features.values.tobytes(), repr(sample.labels.tolist()).encode())
    random = np.random.default_rng([battery.seed, *map(zlib.crc32, contents)])
    rows = Reference.of(sample, random.random(len(sample)), origin=Origin.TRUSTED).bounded()
    classes = code(rows.labels.tolist()).codes
    return Trusted(name, rows.take(evenly(classes, _ranks(rows, classes), SIZE)))


def _without_absent(stream: StreamSettings, chunk: Chunk) -> StreamSettings:
    """A file that was prepared for training has often lost its times and its record types."""

    def has(field: str | None) -> bool:
        return bool(field and column_of(chunk.rows.field(field)).present.any())

    changes: dict[str, object] = {"keep": {n: v for n, v in stream.keep.items() if has(n)}}
    if not (stream.slots or has(stream.time.field)):
        changes["time"] = type(stream.time)()
    return stream.model_copy(update=changes)


def _ranks(rows: Reference, classes: Ints) -> Floats:
    """The lower, the sooner a record is kept: first a few with each value of each field that has
    few values, and then the rest by chance."""
    places = np.full(len(rows), PER_VALUE)
    for column in (*rows.context.codes.T, *rows.features.values.T):
        values = np.unique(column, return_inverse=True)[1]
        kinds, groups = np.unique(values * len(rows) + classes, return_inverse=True)
        if len(kinds) <= SIZE / 16:
            places = np.minimum(places, places_in_group(groups, rows.keys))
    ranks: Floats = places + rows.keys
    return ranks


def _varying(features: Features) -> list[Feature]:
    values = features.values
    same = (values == values[:1]) | (np.isnan(values) & np.isnan(values[:1]))
    return list(compress(features.columns, ~same.all(axis=0)))


def _differences(names: dict[str, Collection[str]]) -> str:
    return "; ".join(
        phrase.format(listing([quoted(name) for name in sorted(own)], 8))
        for phrase, own in names.items()
        if own
    )
