"""A window's closed panes, and the window that they add up to."""

from collections import Counter, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from monitor.records.features import Feature
from monitor.windows.pane import Pane, Window
from monitor.windows.sample import Sample, Tags
from monitor.windows.sampling import Sampler

MAX_JUDGED_CLASSES = 64


class ClosedPanes:
    """The newest `length` panes, oldest first."""

    def __init__(self, length: int, sampler: Sampler, count_only: Collection[str]) -> None:
        self.panes: deque[Pane] = deque(maxlen=length)
        self._full_sampler = sampler
        self._count_only = count_only

    @property
    def _sampler(self) -> Sampler:
        """No larger than any pane's, so that the window's sample stays uniform."""
        return self._full_sampler.for_width(max((pane.width for pane in self.panes), default=0))

    @property
    def full(self) -> bool:
        return len(self.panes) == self.panes.maxlen

    @property
    def idle(self) -> bool:
        """Whether a whole window has passed without a record of any kind."""
        return self.full and not any(pane.counts or pane.skipped for pane in reversed(self.panes))

    def append(self, pane: Pane) -> None:
        """Slide by one pane, and thin those whose age has reached a power of four.

        A pane only ever shares a window with newer ones, so it needs just the records that the
        newer ones have not pushed out. Memory then grows with the logarithm of the pane count.
        """
        self.panes.append(pane)
        age = 4
        while age <= len(self.panes):
            newest = list(self.panes)[-age:]
            tags = Tags.concat([pane.sample.tags for pane in newest])
            kept = self._sampler.keep(tags.labels, tags.keys)[: len(newest[0].sample)]
            if not kept.all():
                thinned = newest[0].sample.take(np.flatnonzero(kept))
                self.panes[-age] = replace(newest[0], sample=thinned)
            age *= 4

    def window(self, columns: Sequence[Feature], ignored: Mapping[str, str]) -> Window:
        totals = sum((Counter(pane.counts) for pane in self.panes), Counter[str]())
        counts = dict(sorted(totals.items(), key=lambda item: (-item[1], item[0])))
        left_out = set_aside(counts, self._sampler, self._count_only)
        return Window(
            counts=counts,
            skipped=dict(sum((Counter(pane.skipped) for pane in self.panes), Counter[str]())),
            sample=Sample.concat(self._drawn(left_out), columns),
            start=min((pane.start for pane in self.panes if pane.start is not None), default=None),
            end=self.panes[-1].end,
            records_seen=self.panes[-1].records_seen,
            full=self.full,
            ignored=dict(ignored),
            set_aside=left_out,
        )

    def _drawn(self, left_out: Collection[str]) -> list[Sample]:
        """Each pane's part of the window's sample."""
        samples = [pane.sample for pane in self.panes]
        tags = Tags.concat([sample.tags for sample in samples])
        eligible = np.flatnonzero([label not in left_out for label in tags.labels])
        drawn = np.zeros(len(tags), dtype=bool)
        drawn[eligible[self._sampler.draw(tags.labels[eligible], tags.keys[eligible])]] = True
        parts = np.split(drawn, np.cumsum(list(map(len, samples)))[:-1])
        return [one.take(np.flatnonzero(part)) for one, part in zip(samples, parts, strict=True)]


def set_aside(
    counts: Mapping[str, int], sampler: Sampler, count_only: Collection[str] = ()
) -> dict[str, str]:
    """The classes that no battery can judge, with the reason. `counts` has the largest first."""
    room = min(MAX_JUDGED_CLASSES, sampler.size // sampler.least)
    reasons = {}
    for name, count in counts.items():
        if name in count_only:
            reasons[name] = "count_only"
        elif count < sampler.least:
            reasons[name] = "too_few_records"
        elif room:
            room -= 1
        else:
            reasons[name] = "too_many_classes"
    return reasons
