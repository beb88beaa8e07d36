"""`adioss compare` against pyfunnel, on the drive cycles."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pyfunnel
import pytest
from junitparser import JUnitXml
from numpy.typing import NDArray

CYCLES = Path(__file__).parents[2] / "workflows" / "cycles"
CASES = 50

Curve = tuple[NDArray[np.float64], NDArray[np.float64]]


def compare(folder: Path, reference: Curve, actual: Curve, *flags: str) -> dict[str, Any]:
    for name, curve in (("a.csv", reference), ("b.csv", actual)):
        np.savetxt(folder / name, np.transpose(curve), delimiter=",", header="time,speed")
    command = [os.environ["ADIOSS"], "compare", "a.csv", "b.csv", "--json", *flags]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    signal: dict[str, Any] = json.loads(ran.stdout)["signals"][0]
    assert ran.returncode == (0 if signal["passed"] else 1)
    assert JUnitXml.fromfile(str(folder / "adioss-out" / "junit.xml")).failures == ran.returncode
    return signal


def beyond_the_funnel(folder: Path, reference: Curve, actual: Curve, value: float, time: float) -> float:
    status = pyfunnel.compareAndReport(*reference, *actual, outputDirectory=str(folder), atolx=time, atoly=value)
    assert status == 0
    return float(np.abs(np.loadtxt(folder / "errors.csv", delimiter=",", skiprows=1)[:, 1]).max())


@pytest.mark.parametrize("cycle", ["us06", "udds", "hwfet", "wltc_3b"])
def test_verdicts_and_distances_agree(cycle: str, tmp_path: Path) -> None:
    time, speed = np.loadtxt(CYCLES / f"{cycle}.csv", delimiter=",", skiprows=1, unpack=True)
    random = np.random.default_rng(1)
    verdicts = []
    for _ in range(CASES):
        grid = np.linspace(0, time[-1], (len(time) - 1) * random.choice([1, 2, 4]) + 1)
        driven = np.interp(grid - random.uniform(-1, 1), time, speed) * random.uniform(0.99, 1.01)
        actual = (grid, driven + random.normal(0, 0.03, len(grid)))
        value, delay = random.uniform(0.05, 1), random.choice([0, 0.3, 1, 2.5])

        signal = compare(tmp_path, (time, speed), actual, f"--tolerance={value}", f"--time-tolerance={delay}")
        expected = max(
            beyond_the_funnel(tmp_path, (time, speed), actual, value, delay),
            beyond_the_funnel(tmp_path, actual, (time, speed), value, delay),
        )

        assert signal["passed"] == (expected == 0)
        assert max(signal["worst"]["excess"] - 1, 0) * value == pytest.approx(expected, abs=1e-5)
        verdicts.append(signal["passed"])
    assert CASES / 5 < sum(verdicts) < CASES * 4 / 5
