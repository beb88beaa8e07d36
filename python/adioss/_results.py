"""The commands' reports. Each is the command's JSON, with its main keys as typed attributes."""

from __future__ import annotations

import html
import importlib
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from . import records
from ._typed import Typed, key

if TYPE_CHECKING:
    import pandas
    import pyarrow

Entry = TypeVar("Entry", bound=records.Named)


def arrow(module: str) -> Any:
    try:
        return importlib.import_module(f"pyarrow.{module}")
    except ImportError as error:
        raise ImportError("tables need pandas and pyarrow: pip install pandas pyarrow") from error


class Result(Typed):
    """`report` is all that `--json` prints."""

    warnings: list[str]
    kpis: list[Any]
    """One entry for each KPI in each scenario, as `pandas.DataFrame` takes them."""

    def __init__(self, report: dict[str, Any], exit_code: int, out: Path | None = None) -> None:
        self.report, self.exit_code = report, exit_code
        # Read now, because the next command replaces them.
        self.summary = (out / "summary.md").read_text("utf-8") if out else ""
        self.html = (out / "report.html").read_text("utf-8") if out else ""

    def _json(self) -> Mapping[str, Any]:
        return self.report

    def _own(self, folder: str) -> None:
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)

    def _keep(self, file: str | Path) -> Path:
        """A copy of a table in `out`, which lasts as long as this result."""
        folder = tempfile.mkdtemp(prefix="adioss-table-")
        self._own(folder)
        return Path(shutil.copy(file, folder))

    def kpi(self, name: str, scenario: str | None = None) -> Any:
        """The entry of one KPI. The scenario is needed only if there are several."""
        found = [kpi for kpi in self.kpis if kpi["name"] == name and scenario in (None, kpi["scenario"])]
        if len(found) != 1:
            known = [(kpi["name"], kpi["scenario"]) for kpi in self.kpis]
            raise KeyError(f"{len(found)} KPIs fit {name!r}; give a name and a scenario among {known}")
        return found[0]

    def __str__(self) -> str:
        return self.summary or repr(self)

    def __repr__(self) -> str:
        shown = (f"{key}={self.report[key]!r}" for key in ("verdict", "passed", "culprits") if key in self.report)
        return f"{type(self).__name__}({', '.join(shown)})"

    def _repr_html_(self) -> str | None:
        """In a frame, so that the report's styles and script stay out of the notebook."""
        frame = '<iframe sandbox="allow-scripts" style="width: 100%; height: 800px; border: 0" srcdoc="{}"></iframe>'
        return frame.format(html.escape(self.html)) if self.html else None


class Study(Result, Generic[Entry]):
    """A result whose KPIs are of one type."""

    if TYPE_CHECKING:

        def kpi(self, name: str, scenario: str | None = None) -> Entry: ...


class Gate(Result):
    """A result that is true only if its gate has passed."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.passed


class Run(Study[records.Value]):
    """The KPIs of `run`, and its table. After a failure the table has every complete row."""

    kpis: list[records.Value]
    reason: str | None
    failure: records.Failure | None
    cost: records.Cost

    def __init__(self, report: dict[str, Any], exit_code: int, out: Path | None = None) -> None:
        super().__init__(report, exit_code, out)
        self.path: Path | None = None
        """The table's Parquet file."""

    def to_arrow(self, columns: list[str] | None = None) -> pyarrow.Table:
        if self.path is None:
            raise ValueError("this run has no table; leave out `table=False`")
        return arrow("parquet").read_table(self.path, columns=columns)

    def to_pandas(self, columns: list[str] | None = None) -> pandas.DataFrame:
        return self.to_arrow(columns).to_pandas()

    def __repr__(self) -> str:
        values = ", ".join(f"{kpi.scenario}: {kpi.name}={kpi.value}" for kpi in self.kpis)
        return f"Run({self.reason or values})"


class Sides(Study[records.Kpi]):
    """A result that holds W1 against W0."""

    kpis: list[records.Kpi]
    signals: list[records.Tube]
    reason: str | None
    cost: records.Cost | None

    def __init__(self, report: dict[str, Any], exit_code: int, out: Path | None = None) -> None:
        super().__init__(report, exit_code, out)
        self._tables = {(it["name"], it["scenario"]): self._keep(it["file"]) for it in report.get("tables", [])}

    def table(
        self, name: Literal["reference", "updated", "switched", "replay"], scenario: str | None = None
    ) -> pandas.DataFrame:
        """The signals of W0, W1, a switched run or its replay. The scenario is needed only if there are several."""
        found = [file for (own, place), file in self._tables.items() if own == name and scenario in (None, place)]
        if len(found) != 1:
            remedy = f"give a name and a scenario among {list(self._tables)}" if self._tables else "pass `tables=True`"
            raise KeyError(f"{len(found)} tables fit {name!r}; {remedy}")
        return arrow("csv").read_csv(found[0]).to_pandas()


class Diagnosis(Sides):
    """The answer of `diagnose` or `detect`."""

    verdict: records.Verdict
    culprits: list[str]
    """Under the verdict `unconfirmed`, these are only suspects."""
    suspects: list[str]
    modules: dict[str, records.Module]
    detectors: list[records.Detector]
    failure: records.Failure | None
    ship: records.Ship | None

    def shares(self) -> pandas.DataFrame:
        """A row for each scenario and KPI, and a column for each culprit."""
        import pandas

        kpis = self.kpis
        index = pandas.MultiIndex.from_tuples([(kpi.scenario, kpi.name) for kpi in kpis], names=["scenario", "kpi"])
        return pandas.DataFrame([kpi.shares for kpi in kpis], index=index, columns=self.culprits, dtype=float)


class Regression(Gate, Diagnosis):
    """The answer of `regress`."""


class Approval(Result):
    """The answer of `baseline`."""

    file: str
    cost: records.Cost

    @property
    def values(self) -> dict[str, dict[str, float]]:
        """The approved KPIs, by scenario."""
        scenarios = self.report["scenarios"].items()
        return {name: {kpi: it["value"] for kpi, it in own.get("kpis", {}).items()} for name, own in scenarios}


class History(Study[records.Trend]):
    """The answer of `history`."""

    kpis: list[records.Trend]
    events: list[records.Event]
    """The nights and the approvals, oldest first."""


class Acceptance(Gate, Sides):
    """The answer of `accept`."""

    verdict: Literal["accepted", "rejected", "inconclusive", "failed"]
    changes: list[str]
    bundle: str | None

    @property
    def checks(self) -> dict[str, records.Check]:
        return {check["name"]: records.Check(check) for check in self.report.get("checks", [])}


class Bisection(Sides):
    """The answer of `bisect`. Its `kpis` are those of the first delivery that fails."""

    verdict: Literal["found", "none-fails", "inconclusive"]
    first_failing: str | None
    last_passing: str | None
    gradual: bool
    deliveries: list[records.Delivery]
    changes: list[str]


class Comparison(Gate):
    """The answer of `compare`."""

    failed: list[str]
    """The signals that left their tubes."""
    shift: float | None

    @property
    def signals(self) -> dict[str, records.Signal]:
        return {signal["name"]: records.Signal(signal) for signal in self.report.get("signals", [])}


class Convergence(Gate, Study[records.CouplingError]):
    """The answer of `converge`."""

    kpis: list[records.CouplingError]
    step: float
    proposed_step: float | None
    extrapolated_step: float | None
    bonds: list[records.Bond]


class Scatter(Study[records.Spread]):
    """The answer of `scatter`."""

    kpis: list[records.Spread]
    signals: list[records.Spread]


class Sensitivity(Study[records.Indices]):
    """The answer of `sensitivity`."""

    kpis: list[records.Indices]
    outputs: list[records.Indices]
    failures: list[records.Failure]

    def __init__(self, report: dict[str, Any], exit_code: int, out: Path | None = None) -> None:
        super().__init__(report, exit_code, out)
        self._samples = out and self._keep(out / "samples.csv")

    def samples(self) -> pandas.DataFrame:
        """Each run's parameters and KPIs."""
        return arrow("csv").read_csv(self._samples).to_pandas()


class Review(Result):
    """The answer of `check`. One with `errors` is the `result` of an `InputError`."""

    errors: list[records.Mistake]
    changes: list[records.Change]
    unchecked_connections: list[records.UncheckedConnection]


class Draft(Result):
    """The answer of `init`. With `errors`, the file does not run yet."""

    workflow: str
    guesses: list[str]
    errors: list[str]


class Inspection(Result):
    """The answer of `inspect`: an FMU's `variables`, the `differences` of two, or a table's `channels`."""

    model: str | None
    version: str | None
    fmi: str | None
    platforms: list[str]
    refusal: str | None
    variables: list[records.Variable]
    differences: list[records.Difference]
    breaks_interface: bool | None
    channels: list[records.Channel]


class Schedule(Result):
    """The answer of `schedule`."""

    file: str = key("table")
    rows: int
    blocks: int


class Store(Result):
    """The answer of `store`."""

    path: str
    runs: records.Amount
    fmus: records.Amount
    total: records.Amount
    protected: records.Amount
    removed: records.Amount | None
    baselines: list[str]
