"""Runs a workflow of FMUs and names the module updates that moved its KPIs.

    adioss.diagnose("workflow.yaml").culprits

Each function runs the `adioss` command of the same name, and its keywords are that command's flags.
"""

from importlib import metadata

from . import records
from ._call import Execution, Options
from ._commands import (
    accept,
    baseline,
    bisect,
    check,
    compare,
    converge,
    demo,
    detect,
    diagnose,
    history,
    regress,
    run,
    scatter,
    sensitivity,
)
from ._errors import AdiossWarning, Error, GateFailed, Inconclusive, InputError, Interrupted, SimulationFailed
from ._process import Progress, executable
from ._results import (
    Acceptance,
    Approval,
    Bisection,
    Comparison,
    Convergence,
    Diagnosis,
    Draft,
    Gate,
    History,
    Inspection,
    Regression,
    Result,
    Review,
    Run,
    Scatter,
    Schedule,
    Sensitivity,
    Store,
)
from ._sweep import sweep
from ._tools import compile, describe, init, inspect, schedule, schema, store
from ._workflow import Workflow

try:
    __version__ = metadata.version("adioss")
except metadata.PackageNotFoundError:
    # A copy of the sources, which pip has not installed.
    __version__ = "unknown"

__all__ = [
    "Acceptance",
    "AdiossWarning",
    "Approval",
    "Bisection",
    "Comparison",
    "Convergence",
    "Diagnosis",
    "Draft",
    "Error",
    "Execution",
    "Gate",
    "GateFailed",
    "History",
    "Inconclusive",
    "InputError",
    "Inspection",
    "Interrupted",
    "Options",
    "Progress",
    "Regression",
    "Result",
    "Review",
    "Run",
    "Scatter",
    "Schedule",
    "Sensitivity",
    "SimulationFailed",
    "Store",
    "Workflow",
    "accept",
    "baseline",
    "bisect",
    "check",
    "compare",
    "compile",
    "converge",
    "demo",
    "describe",
    "detect",
    "diagnose",
    "executable",
    "history",
    "init",
    "inspect",
    "records",
    "regress",
    "run",
    "scatter",
    "schedule",
    "schema",
    "sensitivity",
    "store",
    "sweep",
]
