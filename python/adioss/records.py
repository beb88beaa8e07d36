"""The entries of the results. Their attributes have the names of the JSON's keys."""

from __future__ import annotations

from typing import Any, Literal

from ._typed import Record, key

Verdict = Literal["explained", "no-discrepancy", "unconfirmed", "inconclusive", "failed"]
Status = Literal["identical", "same", "harmless", "within-scatter", "coupled", "culprit", "unknown"]
ChangeKind = Literal["updated", "added", "removed", "wiring", "scenario", "variant", "platform"]


class Named(Record):
    """A KPI or a signal in one scenario."""

    scenario: str
    name: str
    unit: str | None


class Requirement(Record):
    """A KPI's `min` or `max`."""

    bound: float
    met: bool


class Value(Named):
    """A KPI of one run. A warning says why one has no value."""

    value: float | None
    min: Requirement | None
    max: Requirement | None


class Kpi(Named):
    """A KPI in W0 (`reference`) and W1 (`updated`), which may differ by `limit`."""

    expression: str
    reference: float
    updated: float
    limit: float
    within_tolerance: bool
    min: Requirement | None
    max: Requirement | None
    shares: dict[str, float]
    shares_are: Literal["exact", "estimated"] | None
    share_bounds: dict[str, list[float]]
    phases: dict[str, dict[str, float]]
    alone: dict[str, float]
    unexplained: float | None
    scatter: float | None
    proposed_tolerance: float | None


class Tube(Named):
    """A signal's tube. `excess` is W1's largest distance from W0, as a multiple of `limit`, at `time`."""

    within_tolerance: bool
    excess: float
    time: float
    limit: float


class Persistence(Record):
    """In how many perturbed pairs of runs an effect held."""

    held: int
    of: int


class Module(Record):
    """What a diagnosis has shown of a module or another change."""

    status: Status
    evidence: str | None
    change: ChangeKind | None
    changes: list[str]
    persists: Persistence | None
    bundle: str | None
    cause_is: Literal["parameters-or-files", "code", "unknown"] | None
    causes: list[str]
    via: list[str]


class Detector(Record):
    method: str
    faulty: list[str]
    calibrated: bool
    p_values: dict[str, float]


class Ship(Record):
    take: list[str]
    hold: list[str]
    file: str | None


class Failure(Record):
    """Where a simulation stopped."""

    module: str | None
    version: Literal["reference", "updated"]
    scenario: str
    time: float | None
    log: list[str]


class Cost(Record):
    """`runs` counts in runs of W0."""

    runs: float
    rounds: int | None
    seconds: float | None


class Check(Record):
    """A check of a delivery. One that was not `made`, or that does not apply, has not `passed`."""

    name: str
    passed: bool
    made: bool
    applies: bool
    level: Literal["reject", "warn"]
    detail: str


class Delivery(Record):
    path: str
    result: Literal["passes", "fails", "not tried", "does not run"]
    excess: float | None
    error: str | None


class Worst(Record):
    """Where a signal is furthest from its reference."""

    excess: float
    time: float
    reference: float
    actual: float


class Signal(Record):
    """A signal of two compared tables."""

    name: str
    passed: bool
    outcome: str
    reason: str | None
    worst: Worst | None
    rmse: float | None
    bias: float | None


class CouplingError(Named):
    """A KPI's `value` at the workflow's step, and the one that it has `converged` to."""

    standing: Literal["within-tolerance", "too-large", "fails", "not-converging", "hidden-by-scatter"]
    value: float | None
    converged: float | None
    error: float | None
    order: float | None
    limit: float | None


class Bond(Named):
    created: float
    exchanged: float


class Spread(Named):
    """How far slight perturbations move a KPI or a signal."""

    limit: float
    scatter: float | None
    proposed_tolerance: float | None


class Indices(Named):
    """Sobol' indices by parameter, with their 95 % intervals. If they are NaN, `undefined` says why."""

    first: dict[str, float]
    total: dict[str, float]
    first_interval: dict[str, list[float]]
    total_interval: dict[str, list[float]]
    undefined: str | None


class Event(Record):
    """A night or an approval."""

    date: str
    event: Literal["approved", "passed", "failed", "incomplete"]
    reason: str | None
    changes: list[str]
    culprits: list[str]


class Point(Record):
    """A KPI at one event, which `event` gives as a place among the `events`."""

    event: int
    value: float
    reference: float
    limit: float | None
    passed: bool


class Trend(Named):
    points: list[Point]


class Change(Record):
    name: str
    kind: ChangeKind
    changes: list[str]


class Mistake(Record):
    file: str
    line: int | None
    column: int | None
    message: str


class UncheckedConnection(Record):
    source: str = key("from")
    target: str = key("to")
    reason: str


class Variable(Record):
    name: str
    causality: str
    variability: str
    type: str
    unit: str | None
    start: Any
    description: str | None


class Difference(Record):
    """One way in which two FMUs differ."""

    aspect: str
    variable: str | None
    text: str
    breaks_interface: bool


class Channel(Record):
    """A column of a table."""

    name: str
    unit: str | None
    kind: Literal["number", "discrete", "text"]
    samples: int
    rate: float | None
    min: float | None
    max: float | None


class Amount(Record):
    files: int
    bytes: int
