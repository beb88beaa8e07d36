"""The commands' reports. Each is the command's JSON, with its main keys as attributes."""

from __future__ import annotations

import html
import shutil
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas
    import pyarrow


class Result:
    """`report` is all that `--json` prints."""

    def __init__(self, report: dict[str, Any], exit_code: int, out: Path | None = None) -> None:
        self.report, self.exit_code = report, exit_code
        # Read now, because the next command replaces them.
        self.summary = (out / "summary.md").read_text("utf-8") if out else ""
        self.html = (out / "report.html").read_text("utf-8") if out else ""

    @property
    def warnings(self) -> list[str]:
        return list(self.report.get("warnings", []))

    @property
    def kpis(self) -> list[dict[str, Any]]:
        """One entry for each KPI in each scenario, as `pandas.DataFrame` takes them."""
        return list(self.report.get("kpis", []))

    def kpi(self, name: str, scenario: str | None = None) -> dict[str, Any]:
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


class Run(Result):
    """The KPIs of `run`, and its table. After a failure the table has every complete row."""

    path: Path | None = None
    """The table's Parquet file."""

    def _own(self, folder: str) -> None:
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)

    def to_arrow(self, columns: list[str] | None = None) -> pyarrow.Table:
        if self.path is None:
            raise ValueError("this run has no table; leave out `table=False`")
        try:
            from pyarrow import parquet
        except ImportError as error:
            raise ImportError("tables need pandas and pyarrow: pip install pandas pyarrow") from error
        return parquet.read_table(self.path, columns=columns)

    def to_pandas(self, columns: list[str] | None = None) -> pandas.DataFrame:
        return self.to_arrow(columns).to_pandas()

    def __repr__(self) -> str:
        values = ", ".join(f"{kpi['scenario']}: {kpi['name']}={kpi['value']}" for kpi in self.kpis)
        return f"Run({self.report.get('reason', values)})"


class Diagnosis(Result):
    """The answer of `diagnose` or `detect`."""

    @property
    def verdict(self) -> str:
        """`explained`, `no-discrepancy`, `unconfirmed`, `inconclusive` or `failed`."""
        return str(self.report["verdict"])

    @property
    def culprits(self) -> list[str]:
        """Under the verdict `unconfirmed`, these are only suspects."""
        return list(self.report.get("culprits", []))

    @property
    def modules(self) -> dict[str, dict[str, Any]]:
        return dict(self.report.get("modules", {}))


class Gate(Result):
    """A result that is true only if its gate has passed."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.passed


class Regression(Gate, Diagnosis):
    """The answer of `regress`."""


class History(Result):
    """The answer of `history`. Each of its `kpis` has `points`, whose `event` is a place in `events`."""

    @property
    def events(self) -> list[dict[str, Any]]:
        """The nights and the approvals, oldest first."""
        return list(self.report.get("events", []))


class Acceptance(Gate):
    """The answer of `accept`."""

    @property
    def checks(self) -> dict[str, dict[str, Any]]:
        return {check["name"]: check for check in self.report.get("checks", [])}


class Comparison(Gate):
    """The answer of `compare`."""

    @property
    def failed(self) -> list[str]:
        """The signals that left their tubes."""
        return list(self.report.get("failed", []))

    @property
    def signals(self) -> dict[str, dict[str, Any]]:
        """Each signal's entry, with its `rmse` and `bias`."""
        return {signal["name"]: signal for signal in self.report.get("signals", [])}
