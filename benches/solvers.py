"""Model Exchange against FMPy's CVODE at the same accuracy: `python benches/solvers.py ADIOSS [STATES...]`.

It needs Linux, a C compiler, FMPy and SciPy. The FMUs are `fmus/probe/grid.c`, and errors are against its modes' sum.
"""

import functools
import json
import math
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import fmpy
import numpy as np
from scipy.optimize import brentq

SOURCE = Path(__file__).parents[1] / "fmus" / "probe" / "grid.c"
# In the order of their value references.
PORTS = {"u": "input", "y": "output", "evaluations": "local", "slope_calls": "local"}
PARAMETERS = ("rows", "columns", "coupling", "cubic", "damping", "watched", "low", "high", "single", "slope_gain")
PEER_TOLERANCE = 1e-6
# FMPy is stopped after this many seconds, or this many times those of adioss if that is more.
PATIENCE = 3


@dataclass
class Case:
    name: str
    rows: int
    columns: int
    coupling: float
    watched: int
    step: float = 0.1
    # The input's first value, and its rise in each step.
    ramp: tuple[float, float] = (1, 0.01)
    cubic: float = 0
    damping: float = 0
    low: float = 0
    high: float = 0
    declares_dependencies: bool = True

    @property
    def states(self) -> int:
        return self.rows * self.columns * (2 if self.damping else 1)

    @property
    def times(self) -> np.ndarray:
        return self.step * np.arange(501 if self.states < 900 else 21)

    @property
    def stop(self) -> float:
        return round(float(self.times[-1]), 9)

    @property
    def inputs(self) -> np.ndarray:
        return self.ramp[0] + self.ramp[1] * np.arange(len(self.times))

    @property
    def parameters(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in PARAMETERS if hasattr(self, name)}


def cases(size: int) -> list[Case]:
    side = round(math.sqrt(size))
    return [
        Case("Stiff rod, moving input, no dependencies declared", 1, size, 1e4, 4, declares_dependencies=False),
        Case("Stiff nonlinear plate, moving input", side, side, 1e4, side + 1, cubic=1),
        Case("The same, constant input", side, side, 1e4, side + 1, cubic=1, ramp=(1, 0)),
        Case("Stiff rod, thermostat", 1, size, (size + 1) ** 2, size // 4, step=0.01, ramp=(0, 0), low=0.3, high=0.4),
        Case("Slow rod, thermostat", 1, size, 5, 1, ramp=(0, 0), low=0.3, high=0.4),
        Case("Masses on springs, moving input", 1, size // 2, 100, 4, damping=0.5),
    ]


def modes(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """Rates and weights: y is the weighted sum of all z, where z' = rate z + the edge's value."""

    def line(count: int, at: int, driven: int) -> tuple[np.ndarray, np.ndarray]:
        angles = np.pi * np.arange(1, count + 1) / (count + 1)
        drive = np.sin(np.outer(angles, np.arange(1, driven + 1))).sum(axis=1)
        return -4 * np.sin(angles / 2) ** 2, 2 / (count + 1) * np.sin(angles * (at + 1)) * drive

    row, column = divmod(case.watched, case.columns)
    rates, weights = line(case.columns, column, 1)
    if case.rows > 1:
        across = line(case.rows, row, case.rows)
        rates, weights = np.add.outer(rates, across[0]).ravel(), np.outer(weights, across[1]).ravel()
    rates, weights = case.coupling * rates, case.coupling * weights
    if not case.damping:
        return rates, weights
    root = np.sqrt(case.damping**2 / 4 + rates + 0j)
    return np.concatenate([root, -root]) - case.damping / 2, np.concatenate([weights, -weights]) / np.tile(2 * root, 2)


def solution(case: Case) -> np.ndarray:
    rates, weights = modes(case)
    z, is_on, values = np.zeros_like(rates), bool(case.high), [0.0]

    def after(span: float, z: np.ndarray, edge: float) -> np.ndarray:
        return np.asarray(z + np.expm1(rates * span) * (z + edge / rates))

    def margin(span: float, z: np.ndarray, edge: float, is_on: bool) -> float:
        y = float(weights @ after(span, z, edge))
        return case.high - y if is_on else y - case.low

    for held in case.inputs[:-1]:
        left = case.step
        # The thermostat takes longer than a step to switch back.
        if case.high and margin(left, z, held + is_on, is_on) < 0:
            until = brentq(margin, 0, left, (z, held + is_on, is_on), xtol=1e-15)
            z, is_on, left = after(until, z, held + is_on), not is_on, left - until
        z = after(left, z, held + is_on)
        values.append((weights @ z).real)
    return np.array(values)


def dependencies(case: Case, state: int) -> list[int]:
    cells = case.rows * case.columns
    if case.damping and state < cells:
        return [cells + state]
    row, column = divmod(state % cells, case.columns)
    places = [(row, column), (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
    return sorted({state} | {r * case.columns + c for r, c in places if 0 <= r < case.rows and 0 <= c < case.columns})


def write(case: Case, folder: Path) -> None:
    roles = {name: f'causality="{causality}"' for name, causality in PORTS.items()}
    roles |= dict.fromkeys(PARAMETERS, 'causality="parameter" variability="fixed"')
    variables = [(name, role, 'start="0"' * (name == "u" or name in PARAMETERS)) for name, role in roles.items()]
    first, unknowns = len(variables) + 1, []
    for state in range(case.states):
        index = first + 2 * state
        variables += [(f"x{state}", 'initial="exact"', 'start="0"'), (f"der(x{state})", "", f'derivative="{index}"')]
        listed = " ".join(["1", *(str(first + 2 * other) for other in dependencies(case, state))])
        declared = f'dependencies="{listed}"' * case.declares_dependencies
        unknowns.append(f'<Unknown index="{index + 1}" {declared}/>')
    scalars = (
        f'<ScalarVariable name="{name}" valueReference="{reference}" {role}><Real {real}/></ScalarVariable>'
        for reference, (name, role, real) in enumerate(variables)
    )
    with zipfile.ZipFile(folder / "grid.fmu", "w") as fmu:
        fmu.write(folder / "grid.so", "binaries/linux64/grid.so")
        fmu.writestr(
            "modelDescription.xml",
            f"""<fmiModelDescription fmiVersion="2.0" modelName="grid" guid="grid"
            numberOfEventIndicators="{int(bool(case.high))}"><ModelExchange modelIdentifier="grid"/>
            <ModelVariables>{"".join(scalars)}</ModelVariables><ModelStructure><Outputs><Unknown index="2"/></Outputs>
            <Derivatives>{"".join(unknowns)}</Derivatives></ModelStructure></fmiModelDescription>""",
        )
    table = np.column_stack([case.times, case.inputs])
    np.savetxt(folder / "u.csv", table, delimiter=",", header="time,u", comments="")


def simulate_in_fmpy(case: Case, folder: Path, seconds: int, pipe: Connection) -> None:
    """A held input is a staircase to FMPy, with two rows at each jump."""
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    tempfile.tempdir = str(folder)
    stairs = np.rec.fromarrays(
        [case.times.repeat(2)[1:], case.inputs.repeat(2)[:-1]], dtype=[("time", "f8"), ("u", "f8")]
    )
    before = time.process_time()
    table = fmpy.simulate_fmu(
        str(folder / "grid.fmu"),
        validate=False,
        stop_time=case.stop,
        output_interval=case.step,
        relative_tolerance=PEER_TOLERANCE,
        start_values=case.parameters | {"u": case.ramp[0]},
        input=stairs if case.ramp[1] else None,
        output=["y"],
        record_events=False,
    )
    pipe.send((time.process_time() - before, np.interp(case.times, table["time"], table["y"])))


def under_fmpy(case: Case, folder: Path, seconds: int) -> tuple[float, np.ndarray] | None:
    """The processor time of its call, without Python's start, and y. There is none if it takes too long."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=simulate_in_fmpy, args=(case, folder, seconds, theirs))
    process.start()
    process.join()
    if process.exitcode == 1:
        raise RuntimeError(f"FMPy failed on {case}")
    return ours.recv() if ours.poll() else None


def under_adioss(case: Case, folder: Path, solver: dict[str, str | float]) -> tuple[float, np.ndarray]:
    """The processor time of the whole command, and y."""
    workflow = {
        "time": {"stop": case.stop, "step": case.step},
        "modules": {"m": {"fmu": "grid.fmu", "parameters": case.parameters, "solver": solver}},
        "connections": ["inputs.u -> m.u"],
        "scenarios": {"s": {"inputs": "u.csv"}},
    }
    (folder / "w.yaml").write_text(json.dumps(workflow))
    with tempfile.TemporaryDirectory(dir=folder) as store:
        command = [str(Path(sys.argv[1]).resolve()), "run", "w.yaml", "-qj1", f"--store={store}", "-o", "y.csv"]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds, np.genfromtxt(folder / "y.csv", delimiter=",", names=True)["my"]


def compare(case: Case, folder: Path, errors: dict[str, float]) -> list[str]:
    """Where FMPy does not finish, its error is taken to be that of the last size that it did finish."""
    write(case, folder)
    right = solution(case)

    @functools.cache
    def at(tolerance: float) -> tuple[float, float]:
        seconds, values = under_adioss(case, folder, {"tolerance": tolerance})
        return seconds, np.abs(values - right).max()

    def loosest() -> float:
        return next(10.0**-k for k in range(3, 13) if at(10.0**-k)[1] <= errors.get(case.name, PEER_TOLERANCE))

    limit = math.ceil(PATIENCE * max(1, at(loosest())[0]))
    if peer := under_fmpy(case, folder, limit):
        errors[case.name] = max(np.abs(peer[1] - right).max(), 1e-12)
    tolerance = loosest()
    seconds = at(tolerance)[0]
    # Stability alone would make the explicit method take this many steps.
    steps = 0 if case.damping else case.stop * case.coupling * (8 if case.rows > 1 else 4) / 3.3
    methods = ["stiff", "explicit"] if steps * case.states < 3e7 else ["stiff"]
    best = min(under_adioss(case, folder, {"tolerance": tolerance, "method": method})[0] for method in methods)
    by_default = under_adioss(case, folder, {})
    return [
        f"{peer[0]:.3f}" if peer else f"> {limit}",
        f"{errors[case.name]:.0e}" if peer else "",
        f"{seconds:.3f}",
        f"{tolerance:.0e}",
        f"{peer[0] / seconds:.1f}" if peer else f"> {limit / seconds:.1f}",
        f"{seconds / best:.1f}",
        f"{by_default[0]:.3f}",
        f"{np.abs(by_default[1] - right).max():.0e}",
    ]


def main() -> None:
    print(
        "Case | States | FMPy, s | Its error | adioss, s | At tolerance | Times as fast | auto over the better method",
        end="",
    )
    print(" | By default, s | Its error")
    errors: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", folder / "grid.so", SOURCE], check=True)
        for sizes in zip(*(cases(int(size)) for size in sys.argv[2:] or (10, 100, 1000, 10_000)), strict=True):
            for case in sizes:
                print(case.name, case.states, *compare(case, folder, errors), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
