"""One function for each command that simulates nothing."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ._call import Names, call
from ._process import execute
from ._results import Draft, Inspection, Schedule, Store
from ._workflow import StrPath, Workflow, as_file


def init(
    source: StrPath, updated: StrPath | None = None, *, output: StrPath = "workflow.yaml", force: bool = False
) -> Draft:
    """Drafts a workflow from one or two folders of FMUs, an `.ssp`, an `.ssd` or an `OspSystemStructure.xml`."""
    return call(Draft, "init", [source] if updated is None else [source, updated], {"output": output, "force": force})


def inspect(file: StrPath, updated: StrPath | None = None, *, all: bool = False) -> Inspection:
    """Describes an FMU, what differs between two, or a table's channels. `all` adds an FMU's local variables."""
    return call(Inspection, "inspect", [file] if updated is None else [file, updated], {"all": all})


def compile(fmu: StrPath, *, output: StrPath) -> Path:
    """Builds the C sources of an FMU, and writes a copy of it with a binary for this machine."""
    return _write("compile", output, [fmu])


def describe(host: Sequence[StrPath], *, output: StrPath) -> Path:
    """Writes the file that stands for an FMU that a supplier keeps. `host` is a command, as a list of words."""
    return _write("describe", output, host)


def schedule(
    workflow: Workflow | StrPath | None = None,
    *,
    output: StrPath,
    modules: Names = (),
    scenario: str | None = None,
    stop: float | str | None = None,
    step: float | str | None = None,
    inverse: bool = False,
    flags: Sequence[str] = (),
) -> Schedule:
    """Writes a schedule of versions, to switch them in another tool and bring the tables to `detect`."""
    keys = {"output": output, "modules": modules, "scenario": scenario, "stop": stop, "step": step, "inverse": inverse}
    with nullcontext() if workflow is None else as_file(workflow) as file:
        return call(Schedule, "schedule", [] if file is None else [file], {**keys, "flags": flags})


def store(
    workflow: Workflow | StrPath | None = None,
    *,
    store: StrPath | None = None,
    prune: bool = False,
    older_than: float | None = None,
    max_size: str | None = None,
    unpin: Names = (),
    dry_run: bool = False,
) -> Store:
    """Gives the size of a workflow's store, or frees space in it. `older_than` is in days, and `max_size` as `20GB`."""
    keys = {"store": store, "prune": prune, "older_than": older_than, "max_size": max_size, "unpin": unpin}
    with nullcontext() if workflow is None else as_file(workflow) as file:
        return call(Store, "store", [] if file is None else [file], {**keys, "dry_run": dry_run})


def schema() -> dict[str, Any]:
    """The JSON Schema of the workflow file."""
    ending = execute(["schema"])
    if ending.report is None:
        raise ending.error()
    return ending.report


def _write(command: str, output: StrPath, words: Sequence[StrPath]) -> Path:
    arguments = [command, f"--output={os.fspath(output)}", "--", *(os.fspath(word) for word in words)]
    ending = execute(arguments, prints_json=False)
    if ending.code != 0:
        raise ending.error()
    return Path(output)
