"""The ring in another orchestrator: `peers.py fmpy|libcosim STEPS`, in a folder that holds ring2.fmu and ring3.fmu.

One call into the peer's native master makes every step, so no Python is timed, and no set-up either.
Prints the last m0.y1, and the processor time of that call.
"""

import copy
import shutil
import sys
import time
import zipfile
from pathlib import Path

STEP = 1 / 128
NAMES = [f"m{index}" for index in range(10)]
NEIGHBOURS = list(zip(NAMES, NAMES[1:] + NAMES[:1], strict=True))
PORTS = [("y1", "u1"), ("y2", "u2"), ("y3", "u3"), ("gear", "gear_in"), ("flag", "flag_in")]
Y1 = 3


def own_copy(standard: int, name: str) -> Path:
    """Instances must not share a library, and a peer loads a file, or a GUID, only once."""
    with zipfile.ZipFile(f"ring{standard}.fmu") as original, zipfile.ZipFile(f"{name}.fmu", "w") as archive:
        for entry in original.namelist():
            archive.writestr(entry, original.read(entry).replace(b'guid="ring"', f'guid="{name}"'.encode()))
    return Path(f"{name}.fmu")


def in_fmpy(steps: int) -> tuple[float, float]:
    import fmpy
    from fmpy import model_description as fmi
    from fmpy.container_fmu import config
    from fmpy.container_fmu.cli import create_container_fmu

    modules, ports = {}, {}
    for index, name in enumerate(NAMES):
        file = own_copy(2 + index % 2, name)
        inner = fmpy.read_model_description(file)
        modules[name] = config.Component(name, file, inner)
        for port in map(copy.copy, inner.modelVariables):
            # Its master knows the types by their names in FMI 3.
            port.type = {"Real": "Float64", "Integer": "Int32"}.get(port.type, port.type)
            ports[name, port.name] = port
    clock = fmi.ModelVariable(name="time", valueReference=0, type="Real", causality="independent")
    last = fmi.ModelVariable(name="last", valueReference=1, type="Real", causality="output")
    unknowns = [fmi.Unknown(index=2, variable=last)]
    outer = fmi.ModelDescription(fmiVersion="2.0", modelName="packed", instantiationToken="packed")
    outer.modelVariables, outer.outputs, outer.initialUnknowns = [clock, last], unknowns, unknowns
    outer.coSimulation = fmi.CoSimulation(modelIdentifier="packed", fixedInternalStepSize=STEP)
    connections = [
        config.Connection(modules[a], [ports[a, y] for y, _ in same], modules[b], [ports[b, u] for _, u in same])
        for a, b in NEIGHBOURS
        for same in (PORTS[:3], PORTS[3:4], PORTS[4:])
    ]
    plan = config.Configuration(
        parallelDoStep=False,
        modelDescription=outer,
        components=list(modules.values()),
        connections=connections,
        variableMappings={last: [(modules["m0"], ports["m0", "y1"])]},
    )
    for folder in ("staging", "unpacked"):
        shutil.rmtree(folder, ignore_errors=True)
    Path("staging").mkdir()
    create_container_fmu(plan, Path("staging"), Path("packed.fmu"))

    folder = fmpy.extract("packed.fmu", Path("unpacked").resolve())
    ring = fmpy.instantiate_fmu(folder, fmpy.read_model_description(folder))
    ring.setupExperiment(startTime=0)
    ring.enterInitializationMode()
    ring.exitInitializationMode()
    started = time.process_time()
    ring.doStep(0, steps * STEP)
    seconds = time.process_time() - started
    return ring.getReal([last.valueReference])[0], seconds


def in_libcosim(steps: int) -> tuple[float, float]:
    from libcosimpy.CosimExecution import CosimExecution
    from libcosimpy.CosimObserver import CosimObserver

    kinds = {"gear": "Integer", "flag": "Boolean"}
    connectors = "".join(
        f'<ssd:Connector name="{name}" kind="{kind}"><ssc:{kinds.get(pair[0], "Real")}/></ssd:Connector>'
        for pair in PORTS
        for name, kind in zip(pair, ("output", "input"), strict=True)
    )
    components = ""
    for name in NAMES:
        file = own_copy(2, name)
        components += f'<ssd:Component name="{name}" source="{file}"><ssd:Connectors>{connectors}</ssd:Connectors>'
        components += "</ssd:Component>"
    connections = "".join(
        f'<ssd:Connection startElement="{a}" startConnector="{y}" endElement="{b}" endConnector="{u}"/>'
        for a, b in NEIGHBOURS
        for y, u in PORTS
    )
    system = Path("SystemStructure.ssd")
    system.write_text(f"""<ssd:SystemStructureDescription version="1.0" name="ring"
      xmlns:ssd="http://ssp-standard.org/SSP1/SystemStructureDescription"
      xmlns:ssc="http://ssp-standard.org/SSP1/SystemStructureCommon"
      xmlns:osp="http://opensimulationplatform.com/SSP/OSPAnnotations">
      <ssd:System name="ring"><ssd:Elements>{components}</ssd:Elements>
      <ssd:Connections>{connections}</ssd:Connections></ssd:System>
      <ssd:DefaultExperiment startTime="0"><ssd:Annotations><ssc:Annotation type="com.opensimulationplatform">
      <osp:Algorithm><osp:FixedStepAlgorithm baseStepSize="{STEP}" numWorkerThreads="0"/></osp:Algorithm>
      </ssc:Annotation></ssd:Annotations></ssd:DefaultExperiment></ssd:SystemStructureDescription>""")
    ring = CosimExecution.from_ssp_file(str(system.resolve()))
    started = time.process_time()
    ring.step(steps - 1)
    seconds = time.process_time() - started
    # An observer slows every step, so it sees only the last.
    observer = CosimObserver.create_last_value()
    ring.add_observer(observer)
    ring.step(1)
    return observer.last_real_values(ring.slave_index_from_instance_name("m0"), [Y1])[0], seconds


if __name__ == "__main__":
    print("\nresult", *{"fmpy": in_fmpy, "libcosim": in_libcosim}[sys.argv[1]](int(sys.argv[2])))
