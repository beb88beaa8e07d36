"""Runs each FMU that has a Windows binary and no Linux one under Wine, and counts those that finish by exporter.

    .ci/windows python benches/survey_windows.py ADIOSS.EXE FOLDER...

Each gets the parameter, the inputs and the length of survey.py.
"""

import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import fmpy
from survey import EXPORTERS, distinct_fmus, exporter_of, plan, under_adioss


def binaries(fmu: Path) -> set[str]:
    """The folders under `binaries` that hold a library."""
    if not zipfile.is_zipfile(fmu):
        return set()
    with zipfile.ZipFile(fmu) as archive:
        paths = [name.replace("\\", "/").split("/") for name in archive.namelist() if name.endswith((".dll", ".so"))]
    return {path[1] for path in paths if path[0] == "binaries"}


def main(adioss: Path, folders: list[str]) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    for fmu in distinct_fmus(folders):
        platforms = binaries(fmu)
        if any("linux" in name for name in platforms) or not any("win" in n and "darwin" not in n for n in platforms):
            continue
        description = fmpy.read_model_description(str(fmu), validate=False)
        if description.fmiVersion == "1.0":
            outcome = "FMI 1"
        elif not platforms & {"win64", "x86_64-windows"}:
            outcome = "32 bits"
        else:
            case = plan(fmu, "CoSimulation" if description.coSimulation else "ModelExchange")
            with tempfile.TemporaryDirectory() as folder:
                error = under_adioss(["wine", str(adioss)], case, Path(folder))
            outcome = "fails" if error else "runs"
            if error:
                print(f"{fmu} ({description.generationTool}): {error}", flush=True)
        counts.update((group, outcome) for group in (exporter_of(description), "All"))
    outcomes = ("runs", "32 bits", "FMI 1", "fails")
    print("Exporter", *outcomes, sep=" | ")
    for group in (*EXPORTERS, "Others", "All"):
        print(group, *(counts[group, outcome] for outcome in outcomes), sep=" | ")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
