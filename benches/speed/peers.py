"""The ring in another orchestrator: `peers.py fmpy|toolbox STEPS [csv]`, in a folder that holds ring.fmu.

Both peers pack the ring into one FMU with a native master. One call of that FMU makes every step, so no Python is
timed, and no set-up either. Prints the last m0.y1, and the processor time of that call.
"""

import copy
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import fmpy
from fmpy import model_description as fmi
from fmpy.container_fmu import config
from fmpy.container_fmu.cli import create_container_fmu

STEP = 1 / 128
MODULE = Path("ring.fmu")
PACKED = Path("packed.fmu")
NAMES = [f"m{index}" for index in range(10)]
NEIGHBOURS = list(zip(NAMES, NAMES[1:] + NAMES[:1], strict=True))
PORTS = (1, 2, 3)


def pack_with_fmpy() -> None:
    inner = fmpy.read_model_description(MODULE)
    ports = {variable.name: copy.copy(variable) for variable in inner.modelVariables}
    for port in ports.values():
        # Its master knows the types by their names in FMI 3.
        port.type = "Float64"
    sources, targets = ([ports[f"{side}{port}"] for port in PORTS] for side in "yu")
    modules = {name: config.Component(name, MODULE, inner) for name in NAMES}
    clock = fmi.ModelVariable(name="time", valueReference=0, type="Real", causality="independent")
    last = fmi.ModelVariable(name="last", valueReference=1, type="Real", causality="output")
    unknowns = [fmi.Unknown(index=2, variable=last)]
    outer = fmi.ModelDescription(fmiVersion="2.0", modelName="packed", instantiationToken="packed")
    outer.modelVariables, outer.outputs, outer.initialUnknowns = [clock, last], unknowns, unknowns
    outer.coSimulation = fmi.CoSimulation(modelIdentifier="packed", fixedInternalStepSize=STEP)
    plan = config.Configuration(
        parallelDoStep=False,
        modelDescription=outer,
        components=list(modules.values()),
        connections=[config.Connection(modules[a], sources, modules[b], targets) for a, b in NEIGHBOURS],
        variableMappings={last: [(modules["m0"], sources[0])]},
    )
    Path("staging").mkdir(exist_ok=True)
    create_container_fmu(plan, Path("staging"), PACKED)


def pack_with_toolbox(logs_csv: bool) -> None:
    files = {name: str(shutil.copy(MODULE, f"{name}.fmu")) for name in NAMES}
    plan = {
        "name": PACKED.name,
        "fmu": list(files.values()),
        "link": [[files[a], f"y{port}", files[b], f"u{port}"] for a, b in NEIGHBOURS for port in PORTS],
        "output": [[files["m0"], "y1", "last"]],
        "auto_link": False,
        "auto_output": False,
        "step_size": STEP,
    }
    Path("packed.json").write_text(json.dumps(plan))
    flags = ["-datalog"] if logs_csv else []
    subprocess.run(["fmucontainer", "-container", "packed.json", *flags], check=True, stdout=subprocess.DEVNULL)


def simulate(steps: int) -> tuple[float, float]:
    description = fmpy.read_model_description(PACKED)
    last = next(variable for variable in description.modelVariables if variable.name == "last")
    shutil.rmtree("unpacked", ignore_errors=True)
    ring = fmpy.instantiate_fmu(fmpy.extract(PACKED, Path("unpacked").resolve()), description)
    ring.setupExperiment(startTime=0)
    ring.enterInitializationMode()
    ring.exitInitializationMode()
    started = time.process_time()
    ring.doStep(0, steps * STEP)
    seconds = time.process_time() - started
    return ring.getReal([last.valueReference])[0], seconds


def main() -> None:
    peer, steps, *recording = sys.argv[1:]
    if peer == "fmpy":
        pack_with_fmpy()
    else:
        pack_with_toolbox(recording == ["csv"])
    print("\nresult", *simulate(int(steps)))


if __name__ == "__main__":
    main()
