"""Declare what a class keeps across a restart, and turn that into a plain tree and back.

Only the stored names reach the disk, so a class or an attribute may be renamed freely.

>>> from typing import Annotated
>>> @dataclass(frozen=True)
... class Span:
...     first: Annotated[int, Stored("start")]
...     names: Annotated[tuple[str, ...], Stored("classes")]
>>> dump(Span(3, ("dos",)))
{'start': 3, 'classes': ['dos']}
>>> load(Span, {"start": 3, "classes": ["dos"]})
Span(first=3, names=('dos',))

A dataclass or named tuple whose required fields are all stored is built by `load`. Any other
object is built from the settings by its owner and then given to `fill`, which calls its
`after_fill()` if it has one. A property with a setter is declared in its return type.
"""

import inspect
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from copy import copy
from dataclasses import dataclass, is_dataclass
from enum import Enum
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Tree

Value = TypeVar("Value")
_SCALARS = {str: "text", int: "integer", float: "number", bool: "boolean", Any: "any"}


@dataclass(frozen=True)
class Stored:
    name: str
    must_match: bool = False
    """The value comes from the settings. If the stored one differs, the object is not filled."""
    new: Callable[[Any, Any], Any] | None = None
    """For a mapping of objects that are filled: builds one from the mapping's owner and a key.
    Where it gives None, the entry is left out."""


def dump(value: object) -> Tree:
    """The tree shares its arrays with the value, and nothing else."""
    tree: Tree = _shape(type(value)).dump(value)
    return tree


def load(kind: type[Value], tree: Tree) -> Value:
    value: Value = _shape(kind).load(tree, None)
    return value


def fill(value: Value, tree: Tree) -> Value:
    filled: Value = _shape(type(value)).load(tree, value)
    return filled


def describe(kind: type, path: str) -> list[str]:
    """One line for each stored value, with its path of stored names and its type."""
    return sorted(_shape(kind).describe(path))


class _Shape:
    """How the values of one type are stored. This one is for those that are plain already."""

    def __init__(self, name: str = "") -> None:
        self._name = name

    def dump(self, value: Any) -> Any:
        return value

    def load(self, node: Any, present: Any) -> Any:
        """`present` is what the freshly built owner has in this place, if anything."""
        return node

    def describe(self, path: str) -> Iterator[str]:
        yield f"{path}: {self._name}"


class _Converted(_Shape):
    def __init__(self, name: str, dump: Callable[[Any], Any], load: Callable[[Any], Any]) -> None:
        self._name, self._dump, self._load = name, dump, load

    def dump(self, value: Any) -> Any:
        return self._dump(value)

    def load(self, node: Any, present: Any) -> Any:
        return self._load(node)


class _Optional(_Shape):
    def __init__(self, inner: _Shape) -> None:
        self._inner = inner

    def dump(self, value: Any) -> Any:
        return None if value is None else self._inner.dump(value)

    def load(self, node: Any, present: Any) -> Any:
        """Whether an object that is filled exists at all is up to the settings."""
        filled = isinstance(self._inner, _Record) and not self._inner.built
        if filled and (node is None or present is None):
            return present
        return None if node is None else self._inner.load(node, present)

    def describe(self, path: str) -> Iterator[str]:
        return self._inner.describe(f"{path}?")


class _Items(_Shape):
    def __init__(self, kind: type, item: _Shape) -> None:
        self._kind, self._item = kind, item

    def dump(self, value: Any) -> Any:
        return [
            self._item.dump(one) for one in (sorted(value) if isinstance(value, Set) else value)
        ]

    def load(self, node: Any, present: Any) -> Any:
        items = (self._item.load(one, None) for one in node)
        return deque(items, present.maxlen) if isinstance(present, deque) else self._kind(items)

    def describe(self, path: str) -> Iterator[str]:
        return self._item.describe(f"{path}[]")


class _Row(_Shape):
    """A tuple of fixed length, stored by position."""

    def __init__(self, build: Callable[[Any], Any], hints: Sequence[Any]) -> None:
        self._build, self._items = build, list(map(_shape, hints))

    def dump(self, value: Any) -> Any:
        return [item.dump(one) for item, one in zip(self._items, value, strict=True)]

    def load(self, node: Any, present: Any) -> Any:
        pairs = zip(self._items, node, strict=True)
        return self._build([item.load(one, None) for item, one in pairs])

    def describe(self, path: str) -> Iterator[str]:
        for position, item in enumerate(self._items):
            yield from item.describe(f"{path}[{position}]")


class _Entries(_Shape):
    """A mapping. Unless its keys are text, it is stored as a list of pairs."""

    def __init__(self, kind: Any, key: Any, value: Any) -> None:
        self._kind = Counter if kind is Counter else dict
        self._by_text, self._key, self._value = key is str, _shape(key), _shape(value)

    def dump(self, value: Any) -> Any:
        pairs = [[self._key.dump(key), self._value.dump(one)] for key, one in value.items()]
        return dict(pairs) if self._by_text else pairs

    def load(self, node: Any, present: Any, new: Callable[[Any], Any] | None = None) -> Any:
        entries: Any = copy(present) if isinstance(present, defaultdict) else self._kind()
        entries.clear()
        for stored_key, one in node.items() if self._by_text else node:
            key = self._key.load(stored_key, None)
            fresh = new(key) if new else (present or {}).get(key)
            if not new or fresh is not None:
                entries[key] = self._value.load(one, fresh)
        return entries

    def describe(self, path: str) -> Iterator[str]:
        if self._by_text:
            yield from self._value.describe(f"{path}{{}}")
        else:
            yield from self._key.describe(f"{path}[][0]")
            yield from self._value.describe(f"{path}[][1]")


class _Record(_Shape):
    """An object with declared attributes, which are loaded in the order of their declaration."""

    def __init__(self, kind: type, declared: Mapping[str, tuple[Stored, Any]]) -> None:
        self._kind = kind
        self._fields = [(name, stored, _shape(hint)) for name, (stored, hint) in declared.items()]
        self._names = {stored.name for stored, _ in declared.values()}
        if len(self._names) < len(declared):
            raise TypeError(f"{kind.__name__} uses a stored name twice")
        self.built = False
        if is_dataclass(kind) or issubclass(kind, tuple):
            parameters = inspect.signature(kind).parameters
            required = {name for name, one in parameters.items() if one.default is one.empty}
            self.built = required <= declared.keys() <= parameters.keys()

    def dump(self, value: Any) -> Any:
        return {one.name: shape.dump(getattr(value, name)) for name, one, shape in self._fields}

    def load(self, node: Any, present: Any) -> Any:
        if differing := node.keys() ^ self._names:
            raise ValueError(f"{self._kind.__name__} is stored with or without {sorted(differing)}")
        if self.built and present is None:
            values = {name: shape.load(node[one.name], None) for name, one, shape in self._fields}
            return self._kind(**values)
        if self.built and (isinstance(present, tuple) or present.__dataclass_params__.frozen):
            return self.load(node, None)
        if present is None:
            raise TypeError(f"a {self._kind.__name__} has to be built before it is filled")
        return self._fill(node, present)

    def _fill(self, node: Tree, target: Any) -> Any:
        for name, stored, shape in self._fields:
            if stored.must_match and node[stored.name] != shape.dump(getattr(target, name)):
                return target
        for name, stored, shape in self._fields:
            if (new := stored.new) and isinstance(shape, _Entries):
                setattr(target, name, shape.load(node[stored.name], None, partial(new, target)))
            elif not stored.must_match:
                setattr(target, name, shape.load(node[stored.name], getattr(target, name)))
        if hasattr(target, "after_fill"):
            target.after_fill()
        return target

    def describe(self, path: str) -> Iterator[str]:
        for _, stored, shape in self._fields:
            yield from shape.describe(f"{path}.{stored.name}")


def _declared(kind: type) -> dict[str, tuple[Stored, Any]]:
    hints = get_type_hints(kind, include_extras=True)
    for name, member in inspect.getmembers(kind, lambda member: isinstance(member, property)):
        hints[name] = get_type_hints(member.fget, include_extras=True).get("return")
    return {
        name: (mark, get_args(hint)[0])
        for name, hint in hints.items()
        for mark in getattr(hint, "__metadata__", ())
        if isinstance(mark, Stored)
    }


def _shape(hint: Any) -> _Shape:
    kind, arguments = get_origin(hint), get_args(hint)
    if hint in _SCALARS:
        return _Shape(_SCALARS[hint])
    if kind is None:
        return _class_shape(hint)
    if kind is Literal:
        return _Shape(" | ".join(map(repr, arguments)))
    if kind in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        return _Optional(_shape(next(one for one in arguments if one is not NoneType)))
    if kind is np.ndarray or kind is NDArray:
        (item,) = get_args(arguments[-1]) or arguments
        return _Shape(f"array of {'text' if item is np.object_ else np.dtype(item).name}")
    if hint == set[int]:  # such sets are large
        return _Converted(
            "array of int64", lambda ids: np.fromiter(ids, np.int64), lambda ids: set(ids.tolist())
        )
    if kind is tuple and arguments[-1] is not Ellipsis:
        return _Row(tuple, arguments)
    if kind in (tuple, Sequence, list, deque, set, frozenset):
        return _Items(tuple if kind is Sequence else kind, _shape(arguments[0]))
    if kind in (Mapping, dict, defaultdict, Counter):
        return _Entries(kind, arguments[0], int if kind is Counter else arguments[1])
    raise TypeError(f"{hint} cannot be stored")


@cache
def _class_shape(kind: type) -> _Shape:
    if issubclass(kind, Enum):
        return _Converted(" | ".join(repr(one.value) for one in kind), lambda one: one.value, kind)
    if declared := _declared(kind):
        return _Record(kind, declared)
    if hasattr(kind, "_make"):
        return _Row(kind._make, list(get_type_hints(kind).values()))
    raise TypeError(f"{kind.__name__} declares nothing that is stored")
