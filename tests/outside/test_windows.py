"""The wheel for Windows, installed by a Python for Windows, under Wine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from test_python import SLAVE


def wine(folder: Path, *command: object) -> str:
    """Python for Windows cannot start under Wine with some kinds of stream, but always with pipes."""
    done = subprocess.run(
        ["wine", *map(str, command)], cwd=folder, input="", capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def scripts(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("windows")
    wine(folder, Path(os.environ["WINDOWS_PYTHON"], "python.exe"), "-m", "venv", "my env é")
    shutil.copy(next(Path(os.environ["ADIOSS_WHEELS"]).glob("*win_amd64.whl")), folder)
    scripts = folder / "my env é" / "Scripts"
    wine(folder, scripts / "python.exe", "-m", "pip", "install", "--no-index", "--find-links=.", "adioss")
    return scripts


def test_the_demo_gives_the_verdict_and_the_shares_of_linux(scripts: Path, tmp_path: Path) -> None:
    linux = json.loads(subprocess.check_output([os.environ["ADIOSS"], "demo", "linux", "--json"], cwd=tmp_path))
    windows = json.loads(wine(tmp_path, scripts / "adioss.exe", "demo", "--json"))
    assert (windows["verdict"], windows["culprits"]) == ("explained", ["battery", "motor"])
    for ours, theirs in zip(windows["kpis"], linux["kpis"], strict=True):
        assert ours["shares"] == pytest.approx(theirs["shares"], rel=1e-6)
    script = """
import adioss
workflow = adioss.Workflow.load("adioss-demo/workflow.yaml").kpi("top", value="max(glider.speed)")
seen = []
print(adioss.run(workflow, fresh=True, progress=seen.append).kpi("energy")["value"], len(seen))
"""
    (tmp_path / "script.py").write_text(script)
    energy, seen = map(float, wine(tmp_path, scripts / "python.exe", "script.py").split())
    assert energy == pytest.approx(linux["kpis"][0]["reference"]) and seen > 0


def test_an_fmu_of_pythonfmu_runs_in_the_environment_of_adioss(scripts: Path, tmp_path: Path) -> None:
    (tmp_path / "scale.py").write_text(SLAVE)
    subprocess.run([sys.executable, "-m", "pythonfmu", "build", "-f", "scale.py"], cwd=tmp_path, check=True)
    (tmp_path / "w.yaml").write_text("time: {stop: 2, step: 1}\nmodules: {a: {fmu: Scale.fmu, parameters: {u: 4}}}")
    (scripts.parent / "Lib" / "site-packages" / "installed_here.py").write_text("FACTOR = 3")
    wine(tmp_path, scripts / "adioss.exe", "run", "w.yaml", "-o", "t.csv")
    assert pd.read_csv(tmp_path / "t.csv")["a.y"].iloc[-1] == 6
