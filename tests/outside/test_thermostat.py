"""OpenModelica FMUs that switch and use CVODE, exported again: rebuilt, with another tolerance, or changed."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest

SOURCE = (Path(__file__).parent / "modelica" / "Thermostat.mo").read_text()
STRONGER = SOURCE.replace("= power * demand - heat;", "= 1.3 * power * demand - heat;")
REBUILT = SOURCE.replace("8000 * der(temperature)", "8000.08 * der(temperature)")
EXPORTS = {
    "switch": ("Switch", SOURCE, 1e-6),
    "radiator": ("Radiator", SOURCE, 1e-6),
    "room": ("Room", SOURCE, 1e-6),
    "radiator-new": ("Radiator", STRONGER, 1e-5),
    "room-new": ("Room", REBUILT, 1e-6),
    "room-coarse": ("Room", SOURCE, 1e-5),
}


def export(folder: Path, name: str) -> None:
    model, source, tolerance = EXPORTS[name]
    scratch = folder / f"build-{name}"
    scratch.mkdir()
    annotated = source.replace(f"  end {model};", f"  annotation(experiment(Tolerance = {tolerance}));\n  end {model};")
    (scratch / "Thermostat.mo").write_text(annotated)
    solver = "" if model == "Switch" else 'setCommandLineOptions("--fmiFlags=s:cvode");'
    (scratch / "export.mos").write_text(
        f'loadFile("Thermostat.mo"); {solver} buildModelFMU(Thermostat.{model}, version="2.0", fmuType="cs",'
        f'fileNamePrefix="{model}", platforms={{"static"}}); getErrorString();'
    )
    ran = subprocess.run(["omc", "export.mos"], cwd=scratch, capture_output=True, text=True, check=True)
    assert (scratch / f"{model}.fmu").exists(), ran.stdout
    (scratch / f"{model}.fmu").rename(folder / f"{name}.fmu")


@pytest.fixture(scope="module")
def fmus(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("thermostat")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: export(folder, name), EXPORTS))
    return folder


def diagnose(fmus: Path, folder: Path, updated: list[str], jobs: int, export: str = "new") -> Any:
    modules: dict[str, Any] = {name: {"fmu": str(fmus / f"{name}.fmu")} for name in ("switch", "radiator", "room")}
    for name in updated:
        modules[name]["update"] = {"fmu": str(fmus / f"{name}-{export}.fmu")}
    workflow = {
        "time": {"stop": 1500, "step": 0.5},
        "modules": modules,
        "connections": [
            "room.temperature -> switch.temperature",
            "switch.demand -> radiator.demand",
            "radiator.heat -> room.heat",
        ],
        "kpis": {
            "peak": {"value": "max(radiator.heat)", "tolerance": "0.1%"},
            "warmth": {"value": "final(room.temperature)", "tolerance": 0.002},
        },
    }
    (folder / "w.yaml").write_text(json.dumps(workflow))
    command = [os.environ["ADIOSS"], "diagnose", "w.yaml", "--json", f"--jobs={jobs}"]
    return json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False).stdout)


def test_the_new_export_alone_breaks_a_tolerance_and_is_not_accused(fmus: Path, tmp_path: Path) -> None:
    report = diagnose(fmus, tmp_path, ["room"], 1)
    assert not all(kpi["within_tolerance"] for kpi in report["kpis"])
    assert (report["verdict"], report["modules"]["room"]["status"]) == ("inconclusive", "within-scatter")


@pytest.mark.parametrize("jobs", [1, 6])
def test_only_the_real_change_is_named(fmus: Path, tmp_path: Path, jobs: int) -> None:
    report = diagnose(fmus, tmp_path, ["radiator", "room"], jobs)
    assert (report["verdict"], report["culprits"]) == ("explained", ["radiator"])
    assert report["modules"]["room"]["status"] == "within-scatter"
    assert report["kpis"][1]["scatter"] > report["kpis"][1]["limit"]


def test_a_coarser_solver_whose_effect_persists_is_named_as_such(fmus: Path, tmp_path: Path) -> None:
    room = diagnose(fmus, tmp_path, ["room"], 1, "coarse")["modules"]["room"]
    assert (room["status"], room["persists"]["held"]) == ("culprit", room["persists"]["of"])
    assert any(change.startswith("solver tolerance") for change in room["changes"])
