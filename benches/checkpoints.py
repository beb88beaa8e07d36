"""What checkpoints cost: `python benches/checkpoints.py ADIOSS`. It needs Linux and a C compiler."""

import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

PROBE = Path(__file__).parents[1] / "fmus" / "probe" / "probe.c"
MODULES = 10
# The seconds from one state to the next at the default interval.
PERIOD = 180
DESCRIPTION = """<fmiModelDescription fmiVersion="2.0" modelName="probe" guid="{probe}">
<CoSimulation modelIdentifier="probe" canGetAndSetFMUstate="true" canSerializeFMUstate="true"/>
<ModelVariables>
<ScalarVariable name="u" valueReference="0" causality="input"><Real start="1"/></ScalarVariable>
<ScalarVariable name="y" valueReference="3" causality="output"><Real/></ScalarVariable>
</ModelVariables>
<ModelStructure><Outputs><Unknown index="2"/></Outputs></ModelStructure>
</fmiModelDescription>"""


def seconds(folder: Path, steps: int, interval: float) -> tuple[float, float]:
    """The wall time and the processor time of a run."""
    modules = {f"m{number}": {"fmu": "lag.fmu"} for number in range(MODULES)}
    (folder / "w.yaml").write_text(json.dumps({"time": {"stop": steps, "step": 1}, "modules": modules}))
    with tempfile.TemporaryDirectory(dir=folder) as store:
        command = [sys.argv[1], "run", str(folder / "w.yaml"), "-qj1", f"--store={store}", f"--checkpoint={interval}"]
        wall, processor = time.monotonic(), sum(os.times()[2:4])
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.monotonic() - wall, sum(os.times()[2:4]) - processor


def added(folder: Path, steps: int, interval: float, clock: int) -> float:
    """The seconds that each step takes longer than in a run that is too short for checkpoints. The best of five."""
    kept, plain = (min(seconds(folder, steps, each)[clock] for _ in range(5)) for each in (interval, 1e6))
    return (kept - plain) / steps


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["cc", "-O2", "-w", "-shared", "-fPIC", "-o", folder / "probe.so", PROBE], check=True)
        with zipfile.ZipFile(folder / "lag.fmu", "w") as fmu:
            fmu.writestr("modelDescription.xml", DESCRIPTION)
            fmu.writestr("resources/settings.txt", "\nkind lag")
            fmu.write(folder / "probe.so", "binaries/linux64/probe.so")
        # States are taken at every second row at most.
        checkpoint, row = 2 * added(folder, 40, 1e-9, 0), added(folder, 200_000, 1, 1)
    print(f"a checkpoint of {MODULES} FMUs: {1e3 * checkpoint:.0f} ms, or {100 * checkpoint / PERIOD:.3f} % of a run")
    print(f"a row of {MODULES} outputs: {1e6 * row:.2f} µs")


if __name__ == "__main__":
    main()
