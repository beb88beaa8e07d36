"""`compare` and `sensitivity` against scripts: `python benches/against_python.py ADIOSS [COMMAND]`.

Both must give the script's answer. Each time is the best of three. Those of adioss are from its start to its reports,
and those of Python leave out its start and its imports. It needs FMPy and pandas.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fmpy
import numpy as np
import pandas as pd

ADIOSS = Path(sys.argv[1]).resolve()
COLUMNS, ROWS, TOLERANCE = 50_000, 100, 0.01


def adioss(*words: str) -> bytes:
    return subprocess.run([ADIOSS, *words], stdout=subprocess.PIPE, check=False).stdout


def timed(contenders: dict[str, Callable[[], Any]], scales: list[float], unit: str) -> list[Any]:
    """Prints the times, each scaled, and gives the results. They take turns, so that a busy moment costs all alike."""

    def clocks() -> Any:
        return np.array([time.process_time() + sum(os.times()[2:4]), time.monotonic()])

    best, results = dict.fromkeys(contenders, np.full(2, np.inf)), {}
    for name, scale in [*zip(contenders, scales, strict=True)] * 3:
        before, results[name] = clocks(), contenders[name]()
        best[name] = np.minimum(best[name], scale * (clocks() - before))
    for name, (processor, wall) in best.items():
        print(f"  {name:36}{processor:5.2f} {unit} of processor time, {wall:5.2f} {unit} on the clock", flush=True)
    return list(results.values())


def compare() -> None:
    print(f"Comparing two CSV files of {COLUMNS:,} columns and {ROWS} rows")
    values = np.random.default_rng(0).random((ROWS, COLUMNS))
    for name in ("reference.csv", "actual.csv"):
        header = ",".join(["time", *(f"c{at}" for at in range(COLUMNS))])
        np.savetxt(name, np.column_stack([np.arange(ROWS), values]), "%.6f", ",", header=header, comments="")
        values[ROWS // 2, ::1000] += 2 * TOLERANCE

    def in_pandas() -> list[str]:
        reference, actual = (pd.read_csv(name, index_col="time") for name in ("reference.csv", "actual.csv"))
        worst = (actual - reference).abs().max()
        return sorted(worst.index[worst > TOLERANCE])

    words = ["compare", "reference.csv", "actual.csv", f"--tolerance={TOLERANCE}"]
    failed, _ = timed({"pandas": in_pandas, "adioss compare": lambda: adioss(*words)}, [1, 1], "s")
    assert json.loads(Path("adioss-out/report.json").read_bytes())["failed"] == failed


def sensitivity() -> None:
    adioss("demo", "--quiet")
    os.chdir("adioss-demo")

    def study(*flags: str) -> None:
        adioss("sensitivity", "ball.yaml", f"--store={tempfile.mkdtemp(dir='.')}", *flags)

    study()
    runs, file = pd.read_csv("adioss-out/samples.csv"), "fmus/bouncing-ball.fmu"
    print(f"Each of {len(runs):,} runs of the bouncing ball, of 300 steps")

    # A loop takes as long for each run, however many they are.
    some = runs[::8]

    def mean_height(fmu: str, run: Any, **kept: Any) -> float:
        values = {"e": run["ball.e"], "h0": run["ball.h0"]}
        table = fmpy.simulate_fmu(fmu, stop_time=3, output_interval=0.01, start_values=values, output=["h"], **kept)
        return float(table["h"].mean())

    def each_anew() -> list[float]:
        return [mean_height(file, run) for run in some.to_dict("records")]

    def with_one_instance() -> list[float]:
        """The quickest way, in which a run sees what earlier ones have left in the library's variables."""
        folder, description = fmpy.extract(file, Path("unpacked").resolve()), fmpy.read_model_description(file)
        ball, means = fmpy.instantiate_fmu(folder, description, "CoSimulation"), []
        for run in some.to_dict("records"):
            ball.reset()
            means.append(mean_height(folder, run, model_description=description, fmu_instance=ball))
        ball.freeInstance()
        return means

    contenders: dict[str, Callable[[], Any]] = {
        "FMPy, from the file": each_anew,
        "FMPy, with one instance": with_one_instance,
        "adioss sensitivity --jobs 1": lambda: study("--jobs=1"),
        "adioss sensitivity": study,
    }
    for means in timed(contenders, [1000 / len(each) for each in (some, some, runs, runs)], "ms")[:2]:
        np.testing.assert_allclose(some["mean_height"], means, rtol=1e-9)


def main() -> None:
    for measure in (compare, sensitivity):
        if measure.__name__ in sys.argv[2:] or not sys.argv[2:]:
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                measure()


if __name__ == "__main__":
    main()
