"""Runs every FMU under the given folders alone, under adioss and under FMPy, and counts the agreements by exporter.

    python benches/survey.py ADIOSS FOLDER...

Each gets a changed parameter and varying inputs, for three times its default experiment.
"""

import hashlib
import json
import math
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fmpy
import numpy as np
import pandas as pd

INTERFACES = {"CoSimulation": "co-simulation", "ModelExchange": "model-exchange"}
# As a share of a signal's largest value. In Model Exchange the two have different solvers.
AGREEMENT = {"CoSimulation": 1e-9, "ModelExchange": 1e-4}
REAL = ("Real", "Float64", "Float32")
EXPORTERS = ("OpenModelica", "Dymola", "Reference FMUs", "20-sim", "Hopsan", "Simulink", "Altair", "Overture")
MOST_STEPS = 1500
INPUT_JUMPS = 24
SECONDS = 120


@dataclass
class Case:
    fmu: Path
    interface: str
    description: Any
    time: np.ndarray
    parameters: dict[str, float]
    inputs: dict[str, np.ndarray]
    outputs: list[str]


def within_limits(variable: Any, value: float) -> float:
    limits = [getattr(variable, end) or getattr(variable.declaredType, end, None) for end in ("min", "max")]
    return min(max(value, float(limits[0] or -math.inf)), float(limits[1] or math.inf))


def plan(fmu: Path, interface: str) -> Case:
    description = fmpy.read_model_description(str(fmu), validate=False)
    default = description.defaultExperiment
    start, stop, step = (float(getattr(default, key, None) or 0) for key in ("startTime", "stopTime", "stepSize"))
    length = 3 * (stop - start if stop > start else 1)
    if interface == "ModelExchange" or description.coSimulation.canHandleVariableCommunicationStepSize or not step:
        # A power of two, so that both tools pass the same times to the bit.
        step = 2.0 ** math.ceil(math.log2(max(step, length / MOST_STEPS)))
    time = start + step * np.arange(math.ceil(length / step - 1e-9) + 1)
    scalars = [v for v in description.modelVariables if not v.dimensions and not v.alias]
    reals = [v for v in scalars if v.type in REAL]
    changed = {v.name: within_limits(v, 1.1 * float(v.start or 0)) for v in reals if v.causality == "parameter"}
    usable = [v.name for v in reals if v.name in changed and changed[v.name] != float(v.start or 0)]
    # A parameter of the model, if there is one beside those of its solver.
    usable.sort(key=lambda name: any(word in name.lower() for word in ("step", "time", "tol")))
    stairs = np.sin(np.arange(len(time)) * INPUT_JUMPS // len(time))
    inputs = {}
    for v in (v for v in scalars if v.causality == "input"):
        if v.type in REAL:
            inputs[v.name] = np.array([within_limits(v, (float(v.start or 0) or 0.5) * (1 + s / 5)) for s in stairs])
        elif v.type == "Boolean":
            inputs[v.name] = (stairs > 0).astype(float)
    numeric = [v for v in scalars if v.type not in ("String", "Binary", "Clock") and not v.clocks]
    outputs = [v.name for v in numeric if v.causality == "output"]
    states = [v.name for v in reals if v.causality == "local" and v.variability == "continuous" and "`" not in v.name]
    parameters = {name: changed[name] for name in usable[:1]}
    return Case(fmu, interface, description, time, parameters, inputs, outputs or states[:20])


def under_fmpy(case: Case, result: Path) -> None:
    """Held inputs are a staircase to FMPy, with two rows at each jump."""
    frame = pd.DataFrame({"time": case.time, **case.inputs})
    jumps = frame[list(case.inputs)].diff().fillna(0).ne(0).any(axis=1)
    before = frame.shift().assign(time=case.time)[jumps]
    rows = pd.concat([before, frame]).sort_values("time", kind="stable")
    stepped = case.description.coSimulation if case.interface == "CoSimulation" else None
    table = fmpy.simulate_fmu(
        str(case.fmu),
        validate=False,
        fmi_type=case.interface,
        start_time=case.time[0],
        stop_time=case.time[-1],
        output_interval=case.time[1] - case.time[0],
        relative_tolerance=None if stepped else 1e-9,
        start_values=dict(case.parameters),
        input=rows.to_records(index=False) if case.inputs else None,
        output=case.outputs,
        use_event_mode=bool(stepped and stepped.hasEventMode),
        early_return_allowed=bool(stepped and stepped.mightReturnEarlyFromDoStep),
    )
    pd.DataFrame(table).astype(float).to_parquet(result)


def under_adioss(adioss: list[str], case: Case, folder: Path) -> str:
    """Writes `t.parquet`, and gives the error if there is one."""
    columns = {f"c{index}": values for index, values in enumerate(case.inputs.values())}
    pd.DataFrame({"time": case.time, **columns}).to_parquet(folder / "in.parquet")
    workflow = {
        "time": {"start": case.time[0], "stop": round(case.time[-1], 12), "step": case.time[1] - case.time[0]},
        "modules": {
            "m": {"fmu": str(case.fmu), "interface": INTERFACES[case.interface], "parameters": case.parameters}
        },
        "scenarios": {"s": {"inputs": "in.parquet"} if columns else {}},
        "connections": [
            {"from": f"inputs.{c}", "to": f"m.{name}"} for c, name in zip(columns, case.inputs, strict=True)
        ],
        "signals": {f"m.{name}": {"tolerance": 1} for name in case.outputs},
    }
    (folder / "w.yaml").write_text(json.dumps(workflow))
    command = [*adioss, "run", "w.yaml", "-q", "-o", "t.parquet", "--timeout", str(SECONDS)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return " ".join(done.stderr.split())[:400] if done.returncode else ""


def difference(case: Case, ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[float, str]:
    """At an event FMPy has several rows, and any of them may match."""
    step = case.time[1] - case.time[0]
    row = ((theirs["time"] - case.time[0]) / step).round()
    theirs = theirs.assign(row=row.astype(int))[(theirs["time"] - case.time[0] - row * step).abs() < 1e-6 * step]
    theirs = theirs[theirs["row"] < len(ours)]
    worst = (0.0, "")
    for name in case.outputs:
        errors = (theirs[name] - ours[f"m.{name}"].to_numpy(float)[theirs["row"]]).abs().groupby(theirs["row"]).min()
        share = errors.max() / max(theirs[name].abs().max(), 1e-6)
        worst = max(worst, (share, f"{name} by {share:.2g} at {case.time[errors.idxmax()]} s"))
    return worst


def exporter_of(description: Any) -> str:
    tool = description.generationTool or ""
    return next((name for name in EXPORTERS if name.lower() in tool.lower()), "Others")


def distinct_fmus(folders: list[str]) -> list[Path]:
    files = sorted(fmu.resolve() for folder in folders for fmu in Path(folder).rglob("*.fmu") if fmu.is_file())
    return list({hashlib.sha256(fmu.read_bytes()).digest(): fmu for fmu in files}.values())


def survey(adioss: Path, fmu: Path, interface: str) -> tuple[str, bool, bool, str]:
    """The exporter, whether FMPy runs it to the end, whether the two agree, and a remark."""
    case = plan(fmu, interface)
    exporter = exporter_of(case.description)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since an FMU may crash.
        command = [
            "timeout",
            str(SECONDS),
            sys.executable,
            str(Path(__file__).resolve()),
            "--fmpy",
            str(fmu),
            interface,
        ]
        peer = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        error = under_adioss([str(adioss)], case, folder)
        if not (folder / "fmpy.parquet").exists():
            last_line = "".join(peer.stderr.strip().splitlines()[-1:])[:150]
            return exporter, False, False, f"FMPy fails ({last_line}); adioss {error or 'runs it'}"
        theirs = pd.read_parquet(folder / "fmpy.parquet")
        if theirs["time"].iloc[-1] < case.time[-2]:
            return exporter, False, False, f"FMPy ends at {theirs['time'].iloc[-1]} s; adioss {error or 'runs it'}"
        if not np.isfinite(theirs.to_numpy()).all():
            return exporter, False, False, f"FMPy gives NaN or infinity; adioss {error or 'runs it'}"
        if error:
            return exporter, True, False, error
        share, place = difference(case, pd.read_parquet(folder / "t.parquet"), theirs)
    agrees = share <= AGREEMENT[interface]
    return exporter, True, agrees, "" if agrees else f"differs in {place}"


def interfaces_of(fmu: Path) -> list[str]:
    try:
        description = fmpy.read_model_description(str(fmu), validate=False)
    except Exception:  # noqa: BLE001 - FMPy raises plain exceptions for what it cannot read.
        return []
    offered = {"CoSimulation": description.coSimulation, "ModelExchange": description.modelExchange}
    is_usable = description.fmiVersion[0] in "23" and "linux64" in fmpy.supported_platforms(str(fmu))
    return [interface for interface, element in offered.items() if element and is_usable]


def main(adioss: Path, folders: list[str]) -> None:
    cases = [(fmu, interface) for fmu in distinct_fmus(folders) for interface in interfaces_of(fmu)]
    counts: Counter[tuple[str, str, str]] = Counter()
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda case: survey(adioss, *case), cases)
        for (fmu, interface), (exporter, runs, agrees, remark) in zip(cases, results, strict=True):
            if remark:
                print(f"{fmu} ({exporter}, {interface}): {remark}", flush=True)
            for group in (exporter, "All"):
                counts.update({(group, interface, "runs"): int(runs), (group, interface, "agrees"): int(agrees)})
    print(f"{len({fmu for fmu, _ in cases})} FMUs. Run by FMPy and agreeing, as Co-Simulation and as Model Exchange:")
    for group in (*EXPORTERS, "Others", "All"):
        print(group, *(counts[group, kind, count] for kind in INTERFACES for count in ("runs", "agrees")), sep=" | ")


if __name__ == "__main__":
    if sys.argv[1] == "--fmpy":
        under_fmpy(plan(Path(sys.argv[2]), sys.argv[3]), Path("fmpy.parquet"))
    else:
        main(Path(sys.argv[1]).resolve(), sys.argv[2:])
