"""From a function's keywords to a command's flags, and from its ending to a result or an exception."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar

from ._process import Progress, execute
from ._results import Result
from ._workflow import StrPath

Names = str | Sequence[str]
Kind = TypeVar("Kind", bound=Result)
OUT = "adioss-out"


class Options(TypedDict, total=False):
    """What every function takes."""

    check: bool
    """If false, a result that failed or is inconclusive is returned and not raised."""
    flags: Sequence[str]
    """Further flags of the command, such as `["--interactions=2"]`."""


class Execution(Options, total=False):
    """What every function takes that simulates."""

    store: StrPath
    jobs: int
    executor: Literal["local", "slurm"]
    timeout: float
    checkpoint: float
    fresh: bool
    fmu_log: StrPath
    progress: bool | Callable[[Progress], object]
    """Whether to show it, or a function to hand it to. By default it is shown in a terminal and in a notebook."""


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def _flags(keys: Mapping[str, Any]) -> list[str]:
    flags = []
    for key, values in keys.items():
        flag = "--" + key.replace("_", "-")
        for value in listed(values):
            if value is not False:
                text = os.fspath(value) if isinstance(value, os.PathLike) else value
                flags.append(flag if value is True else f"{flag}={text}")
    return flags


def call(
    kind: type[Kind],
    command: str,
    files: Sequence[StrPath],
    keys: dict[str, Any],
    finish: Callable[[Kind], None] = lambda _: None,
) -> Kind:
    check, progress, further = keys.pop("check", True), keys.pop("progress", None), listed(keys.pop("flags", None))
    ending = execute([command, "--json", *_flags(keys), *further, "--", *(os.fspath(file) for file in files)], progress)
    if ending.report is None:
        raise ending.error()
    result = kind(ending.report, ending.code, Path(keys["out"]) if "out" in keys else None)
    finish(result)
    if ending.code == 0 or not (check or ending.code == 2):
        return result
    error = ending.error(result.summary)
    error.result = result
    raise error
