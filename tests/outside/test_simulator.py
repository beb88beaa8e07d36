"""The example that drives OpenModelica's own simulator."""

import json
import math
import os
import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "simulator"


def energy(rolling: float = 0.01, efficiency: float = 0.9) -> float:
    """The model's energy in kWh, by the midpoint rule."""
    total, step = 0.0, 0.01
    for row in range(60_000):
        phase = (row + 0.5) * step / 20
        speed, acceleration = 15 * (1 - math.cos(phase)), 0.75 * math.sin(phase)
        wheel = speed * (1600 * acceleration + rolling * 1600 * 9.81 + 0.36 * speed**2)
        current = ((wheel / efficiency if wheel > 0 else wheel * efficiency) + 300) / 360
        total += step * (360 * current + 0.08 * current**2)
    return total / 3.6e6


def test_two_of_six_updates_are_named_in_at_most_16_runs(tmp_path: Path) -> None:
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    command = [os.environ["ADIOSS"], "diagnose", "workflow.yaml", "--json", "--jobs=2"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    report = json.loads(ran.stdout)
    assert report["culprits"] == ["motor", "tyres"]
    assert report["cost"]["runs"] <= 16
    assert report["modules"]["motor"]["persists"] == {"held": 2, "of": 2}
    old, motor, tyres, both = energy(), energy(efficiency=0.88), energy(0.0108), energy(0.0108, 0.88)
    (kpi,) = report["kpis"]
    assert kpi["reference"] == pytest.approx(old, rel=1e-5)
    shares = {"motor": (motor - old + both - tyres) / 2, "tyres": (tyres - old + both - motor) / 2}
    assert kpi["shares"] == pytest.approx(shares, rel=1e-3)
