"""Read settings from a YAML file and the environment, and explain what is wrong with them."""

import os
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from monitor.config.settings import Settings
from monitor.errors import InputError

PREFIX = "LABELMON_"
Model = TypeVar("Model", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    """Refuses a key given twice, which YAML would let the second win silently."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value} is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_settings(path: Path | None, environment: Mapping[str, str] = os.environ) -> Settings:
    """The file's settings, or the defaults, overridden by `LABELMON_SECTION__KEY` variables."""
    document = _read(path) if path else {}
    for variable, value in sorted(environment.items()):
        keys = variable.removeprefix(PREFIX).lower().split("__")
        # Kubernetes sets LABELMON_PORT and the like for a service named labelmon.
        if variable.startswith(PREFIX) and (len(keys) > 1 or keys[0] in Settings.model_fields):
            try:
                _override(document, keys, value)
            except (LookupError, TypeError, ValueError, AttributeError):
                raise InputError(f"{variable} does not name a setting") from None
            except yaml.YAMLError:
                raise InputError(f"{variable} is not a valid list or mapping") from None
    return validate(Settings, document, str(path or "settings"))


def validate(model: type[Model], values: Mapping[str, Any], origin: str) -> Model:
    """Build a section, or raise one message that lists each fault and never a value."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A list whose only item is wrong is also reported as too short.
        faults = [fault for fault in error.errors() if fault["type"] != "too_short"]
        lines = [
            ": ".join(filter(None, [".".join(map(str, fault["loc"])), _explain(fault)]))
            for fault in faults or error.errors()
        ]
        raise InputError(f"{origin}: {'; '.join(lines)}") from None


def _explain(fault: Mapping[str, Any]) -> str:
    plainer = {"extra_forbidden": "unknown key", "tuple_type": "expected a list, such as [a, b]"}
    return plainer.get(fault["type"], str(fault["msg"]).removeprefix("Value error, "))


def _read(path: Path) -> dict[str, Any]:
    try:
        document = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # The library's own message quotes the line, which may hold a password.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not text in UTF-8 or UTF-16") from None
    if not isinstance(document or {}, dict):
        raise InputError(f"{path}: expected settings as `key: value` lines")
    return document or {}


def _override(node: Any, keys: list[str], value: str) -> None:
    """Set one value. In a list, a key is a position or an item's name."""
    key: Any = keys[0]
    if isinstance(node, list):
        names = [str(item.get("name")).lower().replace("-", "_") for item in node]
        key = int(key) if key.isdecimal() else names.index(key)
        if key == len(node):
            node.append({})
    elif len(keys) > 1 and node.get(key) is None:
        node[key] = [] if keys[1].isdecimal() else {}
    if len(keys) > 1:
        _override(node[key], keys[1:], value)
    else:
        structured = value.startswith(("[", "{")) and not str(key).endswith(("password", "token"))
        node[key] = yaml.safe_load(value) if structured else value
