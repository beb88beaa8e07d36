"""Runs a workflow of FMUs and names the module updates that moved its KPIs.

    adioss.diagnose("workflow.yaml").culprits

Each function runs the `adioss` command of the same name, and its keywords are that command's flags.
"""

from importlib import metadata

from ._commands import (
    Execution,
    Options,
    accept,
    baseline,
    bisect,
    compare,
    converge,
    demo,
    detect,
    diagnose,
    history,
    regress,
    run,
)
from ._errors import AdiossWarning, Error, GateFailed, Inconclusive, InputError, Interrupted, SimulationFailed
from ._process import Progress, executable
from ._results import Acceptance, Comparison, Diagnosis, Gate, History, Regression, Result, Run
from ._workflow import Workflow

try:
    __version__ = metadata.version("adioss")
except metadata.PackageNotFoundError:
    # A copy of the sources, which pip has not installed.
    __version__ = "unknown"

__all__ = [
    "Acceptance",
    "AdiossWarning",
    "Comparison",
    "Diagnosis",
    "Error",
    "Execution",
    "Gate",
    "GateFailed",
    "History",
    "Inconclusive",
    "InputError",
    "Interrupted",
    "Options",
    "Progress",
    "Regression",
    "Result",
    "Run",
    "SimulationFailed",
    "Workflow",
    "accept",
    "baseline",
    "bisect",
    "compare",
    "converge",
    "demo",
    "detect",
    "diagnose",
    "executable",
    "history",
    "regress",
    "run",
]
