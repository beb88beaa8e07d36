"""A folder with a chain of three probe FMUs whose diagnosis is known, and the means to run adioss in it."""

import json
import os
import subprocess
import zipfile
from pathlib import Path
from typing import Any

import pytest

PROBE = Path(__file__).parents[2] / "fmus" / "probe" / "probe.c"

DESCRIPTION = """<fmiModelDescription fmiVersion="2.0" modelName="probe" guid="{probe}">
<CoSimulation modelIdentifier="probe" canGetAndSetFMUstate="true" canSerializeFMUstate="true"/>
<ModelVariables>
<ScalarVariable name="u" valueReference="0" causality="input"><Real start="0"/></ScalarVariable>
<ScalarVariable name="y" valueReference="3" causality="output"><Real/></ScalarVariable>
</ModelVariables>
<ModelStructure><Outputs><Unknown index="2"/></Outputs></ModelStructure>
</fmiModelDescription>"""

WORKFLOW = """format: 1
time: {stop: 8, step: 0.125}
modules:
  a: {fmu: old.fmu, sealed: true, update: {fmu: a.fmu}}
  b: {fmu: old.fmu, sealed: true, update: {fmu: b.fmu}}
  c: {fmu: old.fmu, sealed: true, update: {fmu: c.fmu}}
connections: [inputs.one -> a.u, a.y -> b.u, b.y -> c.u]
scenarios: {steady: {inputs: one.csv}}
kpis: {level: {value: final(c.y), tolerance: 0.01}}
"""


class Chain:
    """Each module is a gain of 1. The updates make `a` 2 and `c` 3, so the KPI goes from 1 to 6."""

    def __init__(self, folder: Path, environment: dict[str, str], **settings_of_c: object) -> None:
        self.folder = folder
        self.started: list[subprocess.Popen[str]] = []
        self.temporary = folder / "tmp"
        self.temporary.mkdir(parents=True)
        self.environment = os.environ | environment | {"TMPDIR": str(self.temporary)}
        subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "probe.so", PROBE], check=True)
        (folder / "w.yaml").write_text(WORKFLOW)
        (folder / "one.csv").write_text("time,one\n0,1\n8,1\n")
        self.write_fmu("old")
        self.write_fmu("a", gain=2)
        self.write_fmu("b", gain=1)
        self.write_fmu("c", gain=3, **settings_of_c)

    def write_fmu(self, name: str, **settings: object) -> None:
        with zipfile.ZipFile(self.folder / f"{name}.fmu", "w") as fmu:
            fmu.writestr("modelDescription.xml", DESCRIPTION)
            lines = (f"\n{key} {value}" for key, value in ({"kind": "gain"} | settings).items())
            fmu.writestr("resources/settings.txt", "".join(lines))
            fmu.write(self.folder / "probe.so", "binaries/linux64/probe.so")

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        command, pipe = [os.environ["ADIOSS"], *arguments], subprocess.PIPE
        process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=pipe, stderr=pipe, text=True)
        self.started.append(process)
        return process

    def processes(self) -> list[str]:
        """The ids of the living processes that descend from one started here."""
        mark, found = f"TMPDIR={self.temporary}\0".encode(), []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                found += [process.name] * (mark in (process / "environ").read_bytes())
            except OSError:
                continue
        return found

    def leftovers(self, store: str = ".adioss") -> list[Path]:
        places = [self.temporary, self.folder / store / "scratch", self.folder / store / "batches"]
        return [entry for place in places for entry in place.iterdir()]


def finish(process: subprocess.Popen[str], code: int = 0) -> tuple[str, str]:
    try:
        printed, remarks = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == code, remarks
    return printed, remarks


def assert_diagnosed(printed: str) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(printed)
    assert (report["verdict"], report["culprits"]) == ("explained", ["a", "c"])
    # Shapley values of 1, 2 (a), 3 (c) and 6 (both).
    assert report["kpis"][0]["shares"] == pytest.approx({"a": 2, "c": 3})
    return report
