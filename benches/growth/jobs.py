"""A job of any size: two releases of a chain of FMUs, as folders, workflows and tables."""

import json
import random
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# As in wide.c.
OUTPUTS = 1_000_000
STEPS = 20


@dataclass(frozen=True)
class Size:
    """How many there are of each thing, beyond the least."""

    # Of the first module, from a file. The update changes them all.
    parameters: int = 0
    # Each reads an output of its own, and moves.
    kpis: int = 0
    tubes: int = 0
    # Each has a table, a parameter and a limit of its own.
    scenarios: int = 0
    variants: int = 0
    # Scenarios whose parameter the later release changes slightly.
    revisions: int = 0
    # The data files of the first module.
    files: int = 0
    # Local variables, of which the update renames every tenth.
    variables: int = 0
    # Outputs of the first module that feed the second, and the columns of the tables to compare.
    connections: int = 0
    # Of the scenario's table, each of which feeds an input.
    columns: int = 0
    # Further modules, each with an update that changes nothing.
    changes: int = 0
    # Of the first module's FMU.
    megabytes: int = 0
    resources: int = 0

    @property
    def outputs(self) -> int:
        return max(self.kpis, self.tubes, self.connections)


def description(name: str, gain: float, size: Size, inputs: int, renames: bool) -> str:
    parameter, output = 'causality="parameter" variability="fixed"', 'causality="output"'
    kept = [("u", 'causality="input"', 1), ("y", output, None), ("gain", parameter, gain)]
    kept += [(f"p{at}", parameter, 0) for at in range(size.parameters)]
    kept += [(f"u{at}", 'causality="input"', 0) for at in range(inputs)]
    kept += [(f"{'new' if renames and at % 10 == 0 else 'part'}{at}.x", "", None) for at in range(size.variables)]
    variables = [*enumerate(kept), *((OUTPUTS + at, (f"z{at}", output, None)) for at in range(size.outputs))]
    declared, outputs = [], []
    for index, (reference, (variable, role, start)) in enumerate(variables, 1):
        real = '<Real unit="m"/>' if start is None else f'<Real unit="m" start="{start}"/>'
        declared += [f'<ScalarVariable name="{variable}" valueReference="{reference}" {role}>{real}</ScalarVariable>\n']
        outputs += [f'<Unknown index="{index}" dependencies=""/>'] * (role == output)
    return f"""<fmiModelDescription fmiVersion="2.0" modelName="{name}" guid="{name}">
<CoSimulation modelIdentifier="wide" canHandleVariableCommunicationStepSize="true"/>
<UnitDefinitions><Unit name="m"/></UnitDefinitions><ModelVariables>{"".join(declared)}</ModelVariables>
<ModelStructure><Outputs>{"".join(outputs)}</Outputs></ModelStructure></fmiModelDescription>"""


def write_fmu(path: Path, library: Path, text: str, size: Size) -> None:
    with zipfile.ZipFile(path, "w") as fmu:
        fmu.writestr("modelDescription.xml", text)
        fmu.write(library, "binaries/linux64/wide.so")
        fmu.writestr("resources/large.bin", random.Random(0).randbytes(size.megabytes << 20))
        for at in range(size.resources):
            fmu.writestr(f"resources/{at}.txt", str(at))


def write_table(path: Path, columns: int, rows: int, factor: float) -> None:
    values = random.Random(0)
    lines = [["time", *(f"c{at}" for at in range(columns))]]
    lines += [[f"{row / 10}", *(f"{factor * values.random():.6f}" for _ in range(columns))] for row in range(rows)]
    path.write_text("".join(",".join(line) + "\n" for line in lines))


def workflow(size: Size, release: str) -> dict[str, Any]:
    further = [f"m{at}" for at in range(size.changes)]
    modules: dict[str, Any] = {name: {"fmu": f"{release}/{name}.fmu"} for name in ["a", "b", *further]}
    modules["a"] |= {"files": [f"data/{at}.txt" for at in range(size.files)]}
    modules["a"] |= {"parameters": f"{release}/a.csv"} if size.parameters else {}
    connections = ["a.y -> b.u", *(f"a.y -> {name}.u" for name in further)]
    connections += [f"a.z{at} -> b.u{at}" for at in range(size.connections)]
    connections += [f"inputs.c{at} -> a.u{at}" for at in range(size.columns)]
    kpis = {"last": "final(b.y)"} | {f"k{at}": f"mean(a.z{at})" for at in range(size.kpis)}
    scenarios = [{"parameters": {"a.u": 1 + at / 1000}, "inputs": f"s{at}.csv"} for at in range(size.scenarios or 1)]
    revised = 2 + (release == "new") / 1e6
    scenarios += [{"parameters": {"a.u": revised + at / 1000}} for at in range(size.revisions)]
    limits = {"by_scenario": {f"s{at}": {"max": 100 + at} for at in range(size.scenarios)}}
    return {
        "time": {"stop": STEPS / 10, "step": 0.1},
        "modules": modules,
        "connections": connections,
        "scenarios": {f"s{at}": scenario for at, scenario in enumerate(scenarios)},
        "variants": {f"v{at}": {"parameters": {"b.gain": 1 + at / 1000}} for at in range(size.variants)},
        "kpis": {name: {"value": value, "tolerance": "4%"} | limits for name, value in kpis.items()},
        "signals": {f"a.z{at}": {"tolerance": "4%"} for at in range(size.tubes)},
        "sensitivity": {"parameters": {"a.gain": {"uniform": [1, 2]}}, "samples": 2},
    }


def write(folder: Path, libraries: list[Path], size: Size) -> None:
    """`old.yaml` and `new.yaml` run the FMUs in `old` and `new`. `updates.yaml` has both, and only `a` differs."""
    (folder / "data").mkdir(parents=True)
    for at in range(size.files):
        (folder / f"data/{at}.txt").write_text(str(at))
    for at in range(size.scenarios or 1):
        write_table(folder / f"s{at}.csv", size.columns or 1, STEPS + 1, 1 + at)
    for is_new, release in enumerate(["old", "new"]):
        (folder / release).mkdir()
        text = description("a", 1 + is_new / 10, size, size.columns, bool(is_new))
        write_fmu(folder / release / "a.fmu", libraries[is_new], text, size)
        for name in ["b", *(f"m{at}" for at in range(size.changes))]:
            text = description(name, 1, Size(), size.connections, False) + "\n" * (is_new and name != "b")
            write_fmu(folder / release / f"{name}.fmu", libraries[0], text, Size())
        (folder / release / "a.csv").write_text("".join(f"p{at},{2 + is_new}\n" for at in range(size.parameters)))
        (folder / f"{release}.yaml").write_text(json.dumps(workflow(size, release), indent=1))
        write_table(folder / f"{release}.csv", size.connections, STEPS + 1, 1 + is_new / 10)
    both, new = workflow(size, "old"), workflow(size, "new")["modules"]
    for name in new.keys() - {"b"}:
        both["modules"][name]["update"] = {key: new[name][key] for key in new[name].keys() - {"files"}}
    (folder / "updates.yaml").write_text(json.dumps(both, indent=1))
