"""Three FMUs that OpenModelica exports, and a second release in which one equation has changed."""

import json
import os
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from fmpy_master import simulate
from scipy.integrate import solve_ivp

SOURCE = (Path(__file__).parent / "modelica" / "Heating.mo").read_text()
CHANGED = SOURCE.replace("= power * demand - heat;", "= power * demand * (1 - 0.3 * demand) - heat;")
# The room is exported again as it was: other bytes, the same behaviour.
EXPORTS = {
    "controller": ("Controller", SOURCE),
    "radiator": ("Radiator", SOURCE),
    "room": ("Room", SOURCE),
    "radiator-new": ("Radiator", CHANGED),
    "room-new": ("Room", CHANGED),
}
CONNECTIONS = {
    "controller.setpoint": "inputs.setpoint",
    "controller.temperature": "room.temperature",
    "radiator.demand": "controller.demand",
    "room.heat": "radiator.heat",
}
TIME = np.arange(601) / 2
SETPOINT = np.where(TIME < 200, 293.0, 290.0)


def export(folder: Path, name: str) -> None:
    model, source = EXPORTS[name]
    scratch = folder / f"build-{name}"
    scratch.mkdir()
    (scratch / "Heating.mo").write_text(source)
    (scratch / "export.mos").write_text(
        'loadFile("Heating.mo"); setCommandLineOptions("-d=fmuExperimental");'
        f'buildModelFMU(Heating.{model}, version="2.0", fmuType="me_cs", fileNamePrefix="{model}",'
        'platforms={"static"}); getErrorString();'
    )
    ran = subprocess.run(["omc", "export.mos"], cwd=scratch, capture_output=True, text=True, check=True)
    assert (scratch / f"{model}.fmu").exists(), ran.stdout
    (scratch / f"{model}.fmu").rename(folder / f"{name}.fmu")


@pytest.fixture(scope="module")
def fmus(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("heating")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: export(folder, name), EXPORTS))
    return folder


def prepare(folder: Path, fmus: Path, arguments: str, interface: str, **keys: object) -> list[str]:
    modules = {name: {"fmu": str(fmus / f"{name}.fmu"), "interface": interface} for name in list(EXPORTS)[:3]}
    updates = {name: {"update": {"fmu": str(fmus / f"{name}-new.fmu")}} for name in ("radiator", "room")}
    workflow = {
        "time": {"stop": 300, "step": 0.5},
        "modules": {name: module | updates.get(name, {}) for name, module in modules.items()},
        "connections": [f"{source} -> {target}" for target, source in CONNECTIONS.items()],
        "scenarios": {"morning": {"inputs": "setpoint.csv"}},
        "kpis": {"warmth": {"value": "mean(room.temperature)", "tolerance": 0.01}},
    }
    (folder / "w.yaml").write_text(json.dumps(workflow | keys))
    (folder / "setpoint.csv").write_text("time,setpoint\n0,293\n200,293\n200,290\n300,290\n")
    return [os.environ["ADIOSS"], *arguments.split(), "w.yaml", "--json"]


def adioss(folder: Path, fmus: Path, arguments: str, interface: str, **keys: object) -> Any:
    command = prepare(folder, fmus, arguments, interface, **keys)
    return json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)


def fmpy_table(fmus: Path, scratch: Path, radiator: str, coupling: str) -> pd.DataFrame:
    files = {"controller": fmus / "controller.fmu", "radiator": fmus / f"{radiator}.fmu", "room": fmus / "room.fmu"}
    inputs = {"inputs.setpoint": SETPOINT}
    return simulate(files, CONNECTIONS, TIME, inputs, gauss_seidel=coupling != "jacobi", scratch=scratch / radiator)


@pytest.mark.parametrize("coupling", ["jacobi", "gauss-seidel"])
def test_co_simulation_matches_an_fmpy_master(fmus: Path, tmp_path: Path, coupling: str) -> None:
    adioss(tmp_path, fmus, "run -o t.csv", "co-simulation", coupling=coupling)
    expected = fmpy_table(fmus, tmp_path, "radiator", coupling)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "t.csv"), expected, rtol=1e-12, atol=1e-12, check_dtype=False)


def test_model_exchange_matches_scipy_on_the_same_equations(fmus: Path, tmp_path: Path) -> None:
    def demand(error: float, integral: float) -> float:
        return min(max(0.3 * error + integral, 0.0), 1.0)

    def rates(_: float, states: list[float], error: float, held_demand: float, held_heat: float) -> list[float]:
        integral, heat, temperature = states
        room = (held_heat - 60 * (temperature - 278)) / 20000
        return [(demand(error, integral) - integral) / 60, (2000 * held_demand - heat) / 20, room]

    states, rows = [0.0, 0.0, 288.0], [[1.0, 0.0, 288.0]]
    for setpoint in SETPOINT[:-1]:
        held = (setpoint - rows[-1][2], rows[-1][0], rows[-1][1])
        states = solve_ivp(rates, (0, 0.5), states, args=held, rtol=1e-11, atol=1e-12).y[:, -1]
        rows.append([demand(held[0], states[0]), states[1], states[2]])
    adioss(tmp_path, fmus, "run -o t.csv", "model-exchange")
    actual = pd.read_csv(tmp_path / "t.csv")[["controller.demand", "radiator.heat", "room.temperature"]]
    np.testing.assert_allclose(actual, rows, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("interface", ["co-simulation", "model-exchange"])
@pytest.mark.parametrize("keys", [{}, {"doe": {"block": 10}}], ids=["search", "switched"])
def test_the_changed_equation_is_diagnosed(fmus: Path, tmp_path: Path, interface: str, keys: dict[str, Any]) -> None:
    report = adioss(tmp_path, fmus, "diagnose", interface, **keys)
    assert (report["verdict"], report["culprits"]) == ("explained", ["radiator"])
    assert report["modules"]["room"]["status"] == "same"
    old, new = (fmpy_table(fmus, tmp_path, name, "jacobi")["room.temperature"] for name in ("radiator", "radiator-new"))
    # In Co-Simulation these FMUs take Euler steps, so our solver differs from FMPy's table a little.
    tolerance = 1e-3 if interface == "co-simulation" else 0.05
    assert report["kpis"][0]["shares"]["radiator"] == pytest.approx(new.mean() - old.mean(), rel=tolerance)


def test_an_export_without_its_binaries_compiles_and_gives_the_same_table(fmus: Path, tmp_path: Path) -> None:
    built = shutil.copytree(fmus, tmp_path / "built", ignore=shutil.ignore_patterns("build-*"))
    with ZipFile(fmus / "room.fmu") as whole, ZipFile(tmp_path / "sources.fmu", "w") as stripped:
        for name in whole.namelist():
            if not name.startswith("binaries/"):
                stripped.writestr(name, whole.read(name))
    subprocess.run([os.environ["ADIOSS"], "compile", "sources.fmu", "-o", "built/room.fmu"], cwd=tmp_path, check=True)
    for interface in ["co-simulation", "model-exchange"]:
        adioss(tmp_path, fmus, "run -o exported.csv", interface)
        adioss(tmp_path, built, "run -o built.csv", interface)
        assert (tmp_path / "built.csv").read_text() == (tmp_path / "exported.csv").read_text()


@pytest.mark.parametrize("interface", ["co-simulation", "model-exchange"])
def test_a_killed_run_ends_with_the_undisturbed_table(fmus: Path, tmp_path: Path, interface: str) -> None:
    adioss(tmp_path, fmus, "run -o whole.csv --store other", interface)
    # A checkpoint after every row makes these quick FMUs slow enough to be killed in the middle.
    command = prepare(tmp_path, fmus, "run -o resumed.csv --checkpoint 1e-9", interface)
    checkpoints = tmp_path / ".adioss" / "checkpoints"
    for row in sorted(random.Random(24).sample(range(5, 400), 20)):
        victim = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL)
        while all(int(file.name.split("-")[0]) < row for file in checkpoints.glob("*/*.states")):
            assert victim.poll() is None
            time.sleep(0.005)
        victim.kill()
        assert victim.wait() != 0
    adioss(tmp_path, fmus, "run -o resumed.csv", interface)
    assert (tmp_path / "resumed.csv").read_text() == (tmp_path / "whole.csv").read_text()
    assert not list(checkpoints.iterdir())
