"""Typed attributes over the JSON that a command prints."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints


class Typed:
    """Each attribute that a subclass annotates reads the key of its name."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in inspect.get_annotations(cls):
            setattr(cls, name, _attribute(name, vars(cls).get(name, name)))

    def _json(self) -> Mapping[str, Any]:
        raise NotImplementedError


class Record(Typed, dict[str, Any]):
    """An entry of a report. It is also a dictionary with all keys of the JSON, as `pandas.DataFrame` takes them."""

    def _json(self) -> Mapping[str, Any]:
        return self


def key(name: str) -> Any:
    """For an attribute whose key is a reserved word of Python, or a method of `dict`."""
    return name


hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def _attribute(name: str, key: str) -> property:
    return property(lambda self: _converted(self._json().get(key), hints(type(self))[name]))


def _converted(value: Any, hint: Any) -> Any:
    """A report leaves out what is null or empty, and has null for NaN."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (UnionType, Union):
        return None if value is None else _converted(value, parts[0])
    if origin is list:
        return [_converted(item, parts[0]) for item in value or []]
    if origin is dict:
        return {name: _converted(item, parts[1]) for name, item in (value or {}).items()}
    if hint is float:
        return math.nan if value is None else float(value)
    if isinstance(hint, type) and issubclass(hint, Record):
        return hint(value or {})
    return value
