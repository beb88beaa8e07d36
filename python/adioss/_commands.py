"""One function for each command that runs or judges a workflow, or compares tables."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ._call import OUT, Execution, Names, Options, call, listed
from ._results import (
    Acceptance,
    Approval,
    Bisection,
    Comparison,
    Convergence,
    Diagnosis,
    History,
    Regression,
    Review,
    Run,
    Scatter,
    Sensitivity,
)
from ._workflow import StrPath, Workflow, as_file, plain

if TYPE_CHECKING:
    import pandas
    import pyarrow
    from typing_extensions import Unpack

    Table: TypeAlias = StrPath | Run | pandas.DataFrame | pyarrow.Table


def demo(
    folder: StrPath = "adioss-demo", *, tables: bool = False, out: StrPath = OUT, **options: Unpack[Execution]
) -> Diagnosis:
    """Writes an electric vehicle's FMUs, cycles and `workflow.yaml` into a folder, and diagnoses it."""
    return call(Diagnosis, "demo", [folder], {"tables": tables, "out": out, **options})


def check(
    workflow: Workflow | StrPath,
    new: Workflow | StrPath | None = None,
    *,
    from_revision: str | None = None,
    to_revision: str | None = None,
    scenario: Names = (),
    flags: Sequence[str] = (),
) -> Review:
    """Lists a workflow's mistakes, and its changes or those of two releases. No FMU code runs."""
    keys = {"from": from_revision, "to": to_revision, "scenario": scenario, "flags": flags}
    with _sides(workflow, new) as files:
        return call(Review, "check", files, keys)


def run(
    workflow: Workflow | StrPath,
    new: Workflow | StrPath | None = None,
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
        with _sides(workflow, new) as files:
            return call(Run, "run", files, {**keys, "output": path, **options}, keep)
    finally:
        if not owners:
            shutil.rmtree(folder)


def diagnose(
    workflow: Workflow | StrPath,
    new: Workflow | StrPath | None = None,
    *,
    from_revision: str | None = None,
    to_revision: str | None = None,
    scenario: Names = (),
    method: Names = (),
    budget: float | None = None,
    narrow: bool = False,
    ship: StrPath | None = None,
    tables: bool = False,
    out: StrPath = OUT,
    **options: Unpack[Execution],
) -> Diagnosis:
    """Names the changes that moved a KPI or a signal, proves it, and gives each its share.

    They are the workflow's updates, or what differs between it and the release `new`, or between its Git revisions.
    With `tables`, the result has the signals of W0 and W1.
    """
    keys = {"scenario": scenario, "method": method, "budget": budget, "narrow": narrow, "ship": ship, "out": out}
    with _sides(workflow, new) as files:
        return call(
            Diagnosis,
            "diagnose",
            files,
            {**keys, "from": from_revision, "to": to_revision, "tables": tables, **options},
        )


def converge(
    workflow: Workflow | StrPath, *, scenario: Names = (), out: StrPath = OUT, **options: Unpack[Execution]
) -> Convergence:
    """Estimates each KPI's coupling error at the workflow's step, from runs at finer steps."""
    with as_file(workflow) as file:
        return call(Convergence, "converge", [file], {"scenario": scenario, "out": out, **options})


def scatter(
    workflow: Workflow | StrPath, *, scenario: Names = (), out: StrPath = OUT, **options: Unpack[Execution]
) -> Scatter:
    """Measures how far slight perturbations move each KPI and signal of W0, and proposes tolerances."""
    with as_file(workflow) as file:
        return call(Scatter, "scatter", [file], {"scenario": scenario, "out": out, **options})


def sensitivity(
    workflow: Workflow | StrPath, *, scenario: Names = (), out: StrPath = OUT, **options: Unpack[Execution]
) -> Sensitivity:
    """Says which parameters of the workflow's `sensitivity` section drive the KPIs and curves of W0."""
    with as_file(workflow) as file:
        return call(Sensitivity, "sensitivity", [file], {"scenario": scenario, "out": out, **options})


def baseline(
    workflow: Workflow | StrPath,
    *,
    scenario: Names = (),
    only: Names = (),
    reason: str | None = None,
    **options: Unpack[Execution],
) -> Approval:
    """Approves the workflow as it is on disk, as the reference for `regress`."""
    with as_file(workflow, must_be_saved=True) as file:
        return call(Approval, "baseline", [file], {"scenario": scenario, "only": only, "reason": reason, **options})


def regress(
    workflow: Workflow | StrPath,
    *,
    scenario: Names = (),
    plot: Names = (),
    budget: float | None = None,
    ship: StrPath | None = None,
    tables: bool = False,
    out: StrPath = OUT,
    **options: Unpack[Execution],
) -> Regression:
    """Holds the workflow on disk to its baseline, and diagnoses what fails."""
    keys = {"scenario": scenario, "plot": plot, "budget": budget, "ship": ship, "out": out}
    with as_file(workflow, must_be_saved=True) as file:
        return call(Regression, "regress", [file], {**keys, "tables": tables, **options})


def history(
    workflow: Workflow | StrPath, *, store: StrPath | None = None, out: StrPath = OUT, **options: Unpack[Options]
) -> History:
    """The KPIs over the nights, the approvals and what changed. `history.csv` in `out` has them as a table."""
    with as_file(workflow, must_be_saved=True) as file:
        return call(History, "history", [file], {"store": store, "out": out, **options})


def accept(
    workflow: Workflow | StrPath | None = None,
    *,
    candidate: StrPath,
    module: str | None = None,
    scenario: Names = (),
    plot: Names = (),
    budget: float | None = None,
    tables: bool = False,
    out: StrPath = OUT,
    **options: Unpack[Execution],
) -> Acceptance:
    """Accepts or rejects a new FMU for one module, or without a workflow a first delivery."""
    keys = {"candidate": candidate, "module": module, "scenario": scenario, "plot": plot, "budget": budget, "out": out}
    with _sides(workflow) as files:
        return call(Acceptance, "accept", files, {**keys, "tables": tables, **options})


def bisect(
    workflow: Workflow | StrPath,
    deliveries: Sequence[StrPath],
    *,
    module: str,
    scenario: Names = (),
    budget: float | None = None,
    out: StrPath = OUT,
    **options: Unpack[Execution],
) -> Bisection:
    """Finds the first of a module's deliveries that fails."""
    keys = {"module": module, "scenario": scenario, "budget": budget, "out": out}
    with as_file(workflow) as file:
        return call(Bisection, "bisect", [file, *deliveries], {**keys, **options})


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
            name: [_table_file(table, Path(folder, f"{name}-{index}")) for index, table in enumerate(listed(given))]
            for name, given in {"switched": switched, "reference": reference, "replay": replay}.items()
        }
        keys = {"workflow": file, "method": method, "signals": signals, "out": out}
        return call(Diagnosis, "detect", [], {**tables, **keys, **options})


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
        return call(Comparison, "compare", files, {**keys, **options})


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


@contextmanager
def _sides(*sides: Workflow | StrPath | None) -> Iterator[list[StrPath]]:
    with ExitStack() as stack:
        yield [stack.enter_context(as_file(side)) for side in sides if side is not None]
