"""From each released format to the next.

A migration is a pure function on plain trees. It imports nothing of the product, so that it stays
true however the product changes.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from monitor.arrays import Tree
from monitor.state.migrations import format_1


class Migration(NamedTuple):
    statements: tuple[str, ...]
    """The SQL that changes the tables."""
    stream: Callable[[str, Tree, Mapping[str, Tree]], tuple[Tree, dict[str, Tree]]]
    """From one stream's name, head and parts by name, to its head and parts in the next format."""


MIGRATIONS = {1: Migration(format_1.STATEMENTS, format_1.stream)}
"""By the format that each starts from."""
