"""One function for each command."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, TypeVar

from ._process import Progress, execute
from ._results import Acceptance, Comparison, Diagnosis, History, Regression, Result, Run
from ._workflow import StrPath, Workflow, as_file, plain

if TYPE_CHECKING:
    import pandas
    import pyarrow
    from typing_extensions import Unpack

    Table: TypeAlias = StrPath | Run | pandas.DataFrame | pyarrow.Table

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


def demo(folder: StrPath = "adioss-demo", *, out: StrPath = OUT, **options: Unpack[Execution]) -> Diagnosis:
    """Writes an electric vehicle's FMUs, cycles and `workflow.yaml` into a folder, and diagnoses it."""
    return _call(Diagnosis, "demo", [folder], {"out": out, **options})


def run(
    workflow: Workflow | StrPath,
    *,
    scenario: Names = (),
    update: Names = (),
    parameters: Mapping[str, Any] | None = None,
    step: float | str | None = None,
    plot: Names = (),
    out: StrPath | None = None,
    table: bool = True,
    **options: Unpack[Execution],
) -> Run:
    """Runs W0, or the modules in `update` in their updated versions; `"all"` gives W1.

    A table holds one scenario. `table=False` gives only the KPIs, of any number of scenarios.
    `parameters` are `--set`, as in `{"glider.mass": 1800}`. With `plot` or `out`, the result has a page.
    """
    values = [f"{name}={json.dumps(value, default=plain)}" for name, value in (parameters or {}).items()]
    keys: dict[str, Any] = {"scenario": scenario, "update": update, "set": values, "step": step, "plot": plot}
    if plot or out is not None:
        keys["out"] = OUT if out is None else out
    folder = tempfile.mkdtemp(prefix="adioss-table-")
    path = Path(folder, "run.parquet") if table else None
    owners: list[Run] = []

    def keep(result: Run) -> None:
        result.path = path
        result._own(folder)
        owners.append(result)

    try:
        with as_file(workflow) as file:
            return _call(Run, "run", [file], {**keys, "output": path, **options}, keep)
    finally:
        if not owners:
            shutil.rmtree(folder)


def diagnose(
    workflow: Workflow | StrPath,
    new: Workflow | StrPath | None = None,
    *,
    scenario: Names = (),
    method: Names = (),
    budget: float | None = None,
    narrow: bool = False,
    ship: StrPath | None = None,
    out: StrPath = OUT,
    **options: Unpack[Execution],
) -> Diagnosis:
    """Names the changes that moved a KPI or a signal, proves it, and gives each its share.

    They are the workflow's updates, or what differs between it and the release `new`.
    """
    keys = {"scenario": scenario, "method": method, "budget": budget, "narrow": narrow, "ship": ship, "out": out}
    with ExitStack() as stack:
        files = [stack.enter_context(as_file(side)) for side in (workflow, new) if side is not None]
        return _call(Diagnosis, "diagnose", files, {**keys, **options})


def converge(
    workflow: Workflow | StrPath, *, scenario: Names = (), out: StrPath = OUT, **options: Unpack[Execution]
) -> Result:
    """Estimates each KPI's coupling error at the workflow's step, from runs at finer steps."""
    with as_file(workflow) as file:
        return _call(Result, "converge", [file], {"scenario": scenario, "out": out, **options})


def baseline(
    workflow: Workflow | StrPath,
    *,
    scenario: Names = (),
    only: Names = (),
    reason: str | None = None,
    **options: Unpack[Execution],
) -> Result:
    """Approves the workflow as it is on disk, as the reference for `regress`."""
    with as_file(workflow, must_be_saved=True) as file:
        return _call(Result, "baseline", [file], {"scenario": scenario, "only": only, "reason": reason, **options})


def regress(
    workflow: Workflow | StrPath,
    *,
    scenario: Names = (),
    plot: Names = (),
    budget: float | None = None,
    ship: StrPath | None = None,
    out: StrPath = OUT,
    **options: Unpack[Execution],
) -> Regression:
    """Holds the workflow on disk to its baseline, and diagnoses what fails."""
    keys = {"scenario": scenario, "plot": plot, "budget": budget, "ship": ship, "out": out}
    with as_file(workflow, must_be_saved=True) as file:
        return _call(Regression, "regress", [file], {**keys, **options})


def history(
    workflow: Workflow | StrPath, *, store: StrPath | None = None, out: StrPath = OUT, **options: Unpack[Options]
) -> History:
    """The KPIs over the nights, the approvals and what changed. `history.csv` in `out` has them as a table."""
    with as_file(workflow, must_be_saved=True) as file:
        return _call(History, "history", [file], {"store": store, "out": out, **options})


def accept(
    workflow: Workflow | StrPath | None = None,
    *,
    candidate: StrPath,
    module: str | None = None,
    scenario: Names = (),
    plot: Names = (),
    budget: float | None = None,
    out: StrPath = OUT,
    **options: Unpack[Execution],
) -> Acceptance:
    """Accepts or rejects a new FMU for one module, or without a workflow a first delivery."""
    keys = {"candidate": candidate, "module": module, "scenario": scenario, "plot": plot, "budget": budget, "out": out}
    with nullcontext() if workflow is None else as_file(workflow) as file:
        return _call(Acceptance, "accept", [] if file is None else [file], {**keys, **options})


def bisect(
    workflow: Workflow | StrPath,
    deliveries: Sequence[StrPath],
    *,
    module: str,
    scenario: Names = (),
    budget: float | None = None,
    out: StrPath = OUT,
    **options: Unpack[Execution],
) -> Result:
    """Finds the first of a module's deliveries that fails. The result's `report` has it as `first_failing`."""
    keys = {"module": module, "scenario": scenario, "budget": budget, "out": out}
    with as_file(workflow) as file:
        return _call(Result, "bisect", [file, *deliveries], {**keys, **options})


def detect(
    switched: Table | list[Table],
    *,
    reference: Table | list[Table] | None = None,
    replay: Table | list[Table] | None = None,
    workflow: Workflow | StrPath | None = None,
    method: Names = (),
    signals: Names = (),
    out: StrPath = OUT,
    **options: Unpack[Options],
) -> Diagnosis:
    """Names suspects from the tables of a run in which the modules' versions were switched."""
    with tempfile.TemporaryDirectory() as folder, nullcontext() if workflow is None else as_file(workflow) as file:
        tables = {
            name: [_table_file(table, Path(folder, f"{name}-{index}")) for index, table in enumerate(_listed(given))]
            for name, given in {"switched": switched, "reference": reference, "replay": replay}.items()
        }
        keys = {"workflow": file, "method": method, "signals": signals, "out": out}
        return _call(Diagnosis, "detect", [], {**tables, **keys, **options})


def compare(
    reference: Table,
    actual: Table,
    *,
    tolerance: float | str | Mapping[str, float | str],
    time_tolerance: float = 0,
    shift: float | None = None,
    align: str | None = None,
    window: tuple[float | None, float | None] | None = None,
    signals: Names = (),
    out: StrPath = OUT,
    **options: Unpack[Options],
) -> Comparison:
    """Compares two tables within tubes. The tolerance is a number, or text such as `"0.01+0.5%"`.

    A mapping gives each signal its own, as in `{"speed": 0.5, "*": "1%"}`. An open end of the `window` is `None`.
    """
    keys = {
        "tolerance": [f"{name}={own}" for name, own in tolerance.items()]
        if isinstance(tolerance, Mapping)
        else tolerance,
        "time_tolerance": time_tolerance,
        "shift": shift,
        "align": align,
        "window": None if window is None else ":".join("" if end is None else str(end) for end in window),
        "signals": signals,
        "out": out,
    }
    with tempfile.TemporaryDirectory() as folder:
        files = [_table_file(reference, Path(folder, "reference")), _table_file(actual, Path(folder, "actual"))]
        return _call(Comparison, "compare", files, {**keys, **options})


def _table_file(table: Table, stem: Path) -> StrPath:
    if isinstance(table, str | os.PathLike):
        return table
    if isinstance(table, Run):
        if table.path is None:
            raise ValueError("this run has no table; leave out `table=False`")
        return table.path
    path = stem.with_suffix(".parquet")
    if hasattr(table, "to_parquet"):
        # A named index is the time, and any other only counts the rows.
        table.reset_index(drop=table.index.name in (None, *table.columns)).to_parquet(path, index=False)
    else:
        from pyarrow import parquet

        parquet.write_table(table, path)
    return path


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def _flags(keys: Mapping[str, Any]) -> list[str]:
    flags = []
    for key, values in keys.items():
        flag = "--" + key.replace("_", "-")
        for value in _listed(values):
            if value is not False:
                text = os.fspath(value) if isinstance(value, os.PathLike) else value
                flags.append(flag if value is True else f"{flag}={text}")
    return flags


def _call(
    kind: type[Kind],
    command: str,
    files: Sequence[StrPath],
    keys: dict[str, Any],
    finish: Callable[[Kind], None] = lambda _: None,
) -> Kind:
    check, progress, further = keys.pop("check", True), keys.pop("progress", None), _listed(keys.pop("flags", None))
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
