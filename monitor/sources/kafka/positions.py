"""Where to resume a partition, as it is saved in the state and committed to the group."""

import math
from typing import NamedTuple, Self

from kafka import OffsetAndMetadata, TopicPartition

from monitor.arrays import Tree


class Position(NamedTuple):
    offset: int
    time: float = -math.inf
    """The messages from `offset` on reached the broker after this time."""

    @classmethod
    def from_saved(cls, saved: Tree) -> Self:
        return cls(saved["offset"], saved.get("time", -math.inf))

    def to_saved(self, topic_id: str | None) -> Tree:
        time = {"time": self.time} if math.isfinite(self.time) else {}
        return {"topic_id": topic_id, "offset": self.offset} | time

    @classmethod
    def from_commit(cls, commit: OffsetAndMetadata | None, unless_by: str) -> Self | None:
        """What another instance, or any other tool, has committed."""
        if commit is None:
            return None
        instance, _, seconds = (commit.metadata or "").partition(" reached=")
        if instance == unless_by:
            return None
        return cls(commit.offset, int(seconds) if seconds.isdecimal() else -math.inf)

    def to_commit(self, instance: str) -> OffsetAndMetadata:
        time = f" reached={int(self.time)}" if self.time > 0 else ""
        return OffsetAndMetadata(self.offset, instance + time, -1)


def recreated(saved: Tree, topic_id: str | None) -> bool:
    """Whether a saved position is of an earlier topic of the same name. A topic that only gains an
    id, when the brokers are upgraded, is still the same topic."""
    return bool(saved["topic_id"] and topic_id and saved["topic_id"] != topic_id)


def place_name(partition: TopicPartition) -> str:
    return f"{partition.topic}:{partition.partition}"
