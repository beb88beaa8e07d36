"""The wheel for Linux. ADIOSS is its command, in an environment that holds nothing else."""

import gc
import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
import pytest
from chain import Chain
from playwright.sync_api import sync_playwright
from slurm_cluster import wait_until

COMMAND = Path(os.environ["ADIOSS"])
PYTHON = COMMAND.with_name("python")
(PACKAGES,) = COMMAND.parents[1].glob("lib/python*/site-packages")
EXAMPLE = Path(__file__).parents[2] / "examples" / "diagnose.py"
sys.path.append(str(PACKAGES))

import adioss

SLAVE = """
from pythonfmu import Fmi2Causality, Fmi2Slave, Real

class Scale(Fmi2Slave):
    def __init__(self, **keys):
        super().__init__(**keys)
        self.u, self.y = 0.0, 0.0
        self.register_variable(Real("u", causality=Fmi2Causality.input))
        self.register_variable(Real("y", causality=Fmi2Causality.output))

    def do_step(self, time, step):
        import math
        from installed_here import FACTOR
        self.y = FACTOR * math.sqrt(self.u)
        return True
"""


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def chain(tmp_path: Path) -> Chain:
    return Chain(tmp_path, {})


def test_the_demo_runs_in_a_fresh_environment_from_the_command_line_and_from_python() -> None:
    bare = {"PATH": "/usr/bin:/bin"}
    assert json.loads(subprocess.check_output([COMMAND, "demo", "--json"], env=bare))["culprits"] == [
        "battery",
        "motor",
    ]
    script = "import adioss; print(adioss.diagnose('adioss-demo/workflow.yaml').culprits, adioss.executable())"
    assert subprocess.check_output([PYTHON, "-c", script], env=bare, text=True) == f"['battery', 'motor'] {COMMAND}\n"
    assert subprocess.check_output([COMMAND, "--version"], text=True).split() == ["adioss", adioss.__version__]


def test_the_command_and_its_example_fmus_need_no_more_than_glibc_2_17() -> None:
    adioss.demo()
    library = zipfile.ZipFile("adioss-demo/fmus/battery-1.0.fmu").extract("binaries/linux64/battery.so")
    versions = re.findall(r"GLIBC_2\.(\d+)", subprocess.check_output(["objdump", "-p", COMMAND, library], text=True))
    assert max(map(int, versions)) <= 17


def test_the_example_and_the_manual_run_and_are_typed() -> None:
    manual = (EXAMPLE.parents[1] / "docs" / "python.md").read_text()
    Path("manual.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)))
    environment = os.environ | {"PYTHONPATH": str(PACKAGES)}
    printed = subprocess.check_output([sys.executable, EXAMPLE], env=environment, text=True)
    assert "['battery', 'motor']" in printed and "battery.temp" in printed
    subprocess.run([sys.executable, "manual.py"], env=environment, check=True)
    Path("wrong.py").write_text("import adioss\nadioss.diagnose('w.yaml', jobs='two').kpi('k').share\n")
    mypy = [sys.executable, "-m", "mypy", "--ignore-missing-imports", "--python-executable", PYTHON]
    found = subprocess.run([*mypy, "manual.py", "wrong.py"], capture_output=True, text=True, check=False).stdout
    assert found.count("wrong.py:2: error") == 2 and "manual.py" not in found, found


def test_every_command_has_its_function() -> None:
    listed = subprocess.check_output([COMMAND, "--help"], text=True).split("Commands:")[1].split("Options:")[0]
    commands = set(re.findall(r"^  (\w+)", listed, re.MULTILINE))
    assert commands - set(adioss.__all__) == {"host", "completions", "help"}


def assert_is(value: Any, hint: Any, place: str) -> None:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (UnionType, Union):
        if value is not None:
            assert_is(value, parts[0], place)
    elif origin is Literal:
        assert value in parts, place
    elif origin in (list, dict):
        assert type(value) is origin, place
        for item in value.values() if origin is dict else value:
            assert_is(item, parts[-1], place)
    elif hint is not Any:
        assert isinstance(value, hint) and value == value, place  # noqa: PLR0124
        for name, own in get_type_hints(type(value)).items() if hint.__module__.startswith("adioss") else ():
            assert_is(getattr(value, name), own, f"{place}.{name}")


def test_every_result_has_the_types_that_it_declares(monkeypatch: pytest.MonkeyPatch) -> None:
    adioss.demo()
    monkeypatch.chdir("adioss-demo")
    vehicle = adioss.Workflow.load("workflow.yaml").kpi("energy", max=3)
    vehicle.document["signals"] = {"battery.temp": {"tolerance": 0.1}}
    vehicle.document["bonds"] = {"road": ["driveline.net_tractive_force", "glider.speed"]}
    vehicle.save("workflow.yaml")
    ball = adioss.Workflow.load("ball.yaml")
    ball.document["sensitivity"]["samples"] = 64
    motors, w0 = ["fmus/motor-1.0.fmu", "fmus/motor-1.1.fmu"], adioss.run(vehicle)
    results = {
        "run": w0,
        "check": adioss.check(vehicle),
        "diagnose": adioss.diagnose(vehicle, narrow=True, ship="next.yaml"),
        "converge": adioss.converge(vehicle, check=False),
        "scatter": adioss.scatter(vehicle),
        "baseline": adioss.baseline(vehicle),
        "regress": adioss.regress(vehicle),
        "history": adioss.history(vehicle),
        "accept": adioss.accept(vehicle, module="motor", candidate=motors[1], check=False),
        "bisect": adioss.bisect(vehicle, motors, module="motor"),
        "compare": adioss.compare(w0, adioss.run(vehicle, update="all"), tolerance=0.1, check=False),
        "sensitivity": adioss.sensitivity(ball),
        "init": adioss.init("fmus", output="draft.yaml"),
        "one": adioss.inspect(motors[0]),
        "two": adioss.inspect(*motors),
        "table": adioss.inspect("cycles/us06.csv"),
        "schedule": adioss.schedule(modules=["a", "b"], stop=100, step=0.5, output="schedule.csv"),
        "store": adioss.store(vehicle, prune=True, dry_run=True),
    }
    for name, result in results.items():
        assert_is(result, type(result), name)
    assert results["baseline"].values["us06"]["energy"] == w0.kpi("energy").value
    assert results["bisect"].first_failing == motors[1] and results["schedule"].rows == 201
    assert results["check"].unchecked_connections[0].source == "inputs.speed"
    assert len(results["sensitivity"].samples()) == 64 * 4 and "modules" in adioss.schema()["properties"]
    with pytest.raises(adioss.InputError) as raised:
        adioss.check(vehicle.connect("motor.no", "battery.demand"))
    assert_is(raised.value.result, adioss.Review, "mistake")
    assert "motor.no" in raised.value.result.errors[0].message
    with pytest.raises(adioss.InputError, match="source"):
        adioss.compile(motors[0], output="built.fmu")
    served = adioss.describe([COMMAND, "host", "--fmu", motors[0]], output="served.fmu")
    assert adioss.inspect(served).model == "motor"


def test_a_diagnosis_keeps_its_tables_and_its_entries_are_still_dictionaries(chain: Chain) -> None:
    result = adioss.diagnose("w.yaml", tables=True)
    w1 = adioss.run("w.yaml", update="all", out="adioss-out").to_pandas()
    pd.testing.assert_frame_equal(result.table("updated"), w1, check_exact=True)
    assert result.shares().loc[("steady", "level")].to_dict() == result.kpi("level").shares
    assert json.loads(json.dumps(result.kpis)) == result.report["kpis"] and "updated" in pd.DataFrame(result.kpis)
    assert result.modules["a"]["status"] == result.modules["a"].status == "culprit"
    with pytest.raises(KeyError, match="tables=True"):
        adioss.diagnose("w.yaml").table("updated")


def test_a_sweep_gives_the_frame_of_single_runs(tmp_path: Path) -> None:
    ball = adioss.Workflow(time={"stop": 1, "step": 0.01}).module("ball", fmu="example:bouncing-ball")
    ball.kpi("top", value="max(ball.h)").kpi("mean", value="mean(ball.h)")
    frame = adioss.sweep(ball, {"ball.e": np.array([0.6, 0.8]), "ball.h0": range(1, 4)})
    assert list(frame) == ["point", "scenario", "ball.e", "ball.h0", "top", "mean", "failure"]
    assert frame["top"].tolist() == [1, 2, 3] * 2
    single = adioss.run(ball, parameters={"ball.e": 0.8, "ball.h0": 2}, fresh=True)
    assert frame["mean"][4] == single.kpi("mean").value
    curves = adioss.sweep(ball, frame[["ball.e", "ball.h0"]], signals="ball.h")
    assert curves[curves["point"] == 4]["ball.h"].tolist() == single.to_pandas()["ball.h"].tolist()
    Chain(tmp_path, {}, fault="crash", fault_time=1)
    crashing = adioss.Workflow(time={"stop": 2, "step": 1}).module("c", fmu="c.fmu").kpi("level", value="final(c.y)")
    with pytest.raises(adioss.SimulationFailed, match="point 0"):
        adioss.sweep(crashing, [{"c.u": 2}])
    failed = adioss.sweep(crashing, [{"c.u": 2}], check=False)
    assert math.isnan(failed["level"][0]) and "crashed" in failed["failure"][0]


def test_a_built_workflow_runs_and_gives_its_table(chain: Chain) -> None:
    workflow = adioss.Workflow(time={"stop": np.float32(2), "step": 0.5})
    workflow.module("a", fmu=Path("a.fmu")).module("c", fmu="old.fmu", update={"fmu": "c.fmu"})
    workflow.scenario("été 🚗", inputs="one.csv").connect("inputs.one", "a.u").connect("a.y", "c.u", factor=1e-6)
    run = adioss.run(workflow.kpi("level", value="final(c.y)", tolerance="1%"), update=["c"])
    assert run.kpi("level", "été 🚗")["value"] == pytest.approx(6e-6)
    assert run.to_pandas()["a.y"].tolist() == [2] * 5 and run.to_arrow(["time"])["time"][1].as_py() == 0.5
    assert adioss.diagnose(workflow).culprits == ["c"]
    assert not list(Path().glob(".unsaved*"))
    path = run.path
    del run
    gc.collect()
    assert not path.parent.exists()


def test_a_loaded_workflow_means_what_it_means_to_the_command(chain: Chain) -> None:
    text = Path("w.yaml").read_text().replace("steady", "no").replace("0.01", "1e-2") + "# é\n"
    Path("w.yaml").write_bytes(text.encode("utf-16"))
    workflow = adioss.Workflow.load("w.yaml")
    assert workflow.document["kpis"]["level"]["tolerance"] == 0.01 and list(workflow.document["scenarios"]) == ["no"]
    Path("w.yaml").write_text(text.replace("a.fmu", "b.fmu"))
    assert adioss.diagnose(workflow).culprits == ["a", "c"]
    assert adioss.diagnose(workflow.module("c", update=None)).culprits == ["a"]
    with pytest.raises(ValueError, match="save"):
        adioss.regress(workflow)
    with pytest.raises(ValueError, match="relative"):
        workflow.save("tmp/w.yaml")


def test_parameters_are_added_to_those_that_are_there() -> None:
    workflow = adioss.Workflow().module("m", parameters={"a": 1, "b": 2}).module("m", parameters={"a": 3})
    assert workflow.document["modules"]["m"]["parameters"] == {"a": 3, "b": 2}
    workflow.scenario("s", parameters="set.ssv").scenario("s", parameters={"m.a": 1})
    assert workflow.document["scenarios"]["s"]["parameters"] == ["set.ssv", {"m.a": 1}]
    assert workflow.module("m", parameters=None).document["modules"]["m"]["parameters"] is None


def test_the_sources_work_without_being_installed(chain: Chain) -> None:
    environment = {"PYTHONPATH": str(EXAMPLE.parents[1] / "python"), "PATH": str(COMMAND.parent)}
    code = "import adioss; adioss.Workflow.load('w.yaml')"
    subprocess.run([sys.executable, "-BS", "-c", code], env=environment, check=True)


def test_an_edit_does_not_renew_an_expect_that_was_approved(chain: Chain) -> None:
    workflow = adioss.Workflow.load("w.yaml").kpi("level", expect={"change": ["-900%", "900%"], "reason": "new"})
    for name in "abc":
        workflow.module(name, update=None)
    workflow.save("w.yaml")
    assert adioss.accept(workflow, module="b", candidate="c.fmu")
    adioss.baseline(workflow)
    assert not adioss.accept(workflow.module("b", owner="Acme"), module="b", candidate="c.fmu", check=False)
    assert not list(Path().glob(".unsaved*"))


def test_the_gates_pass_and_fail(chain: Chain) -> None:
    assert adioss.accept("w.yaml", module="b", candidate="b.fmu").checks["kpis"]["passed"]
    assert not adioss.accept("w.yaml", module="b", candidate="c.fmu", check=False)
    assert adioss.accept(candidate="c.fmu").passed
    workflow = adioss.Workflow.load("w.yaml")
    for name in "abc":
        workflow.module(name, update=None)
    workflow.save("-nightly.yaml")
    adioss.baseline(workflow, reason="--first")
    assert adioss.regress("-nightly.yaml")
    workflow.module("b", fmu="c.fmu").save("-nightly.yaml")
    with pytest.raises(adioss.GateFailed, match="level") as raised:
        adioss.regress(workflow)
    assert raised.value.result.culprits == ["b"] and not raised.value.result


def test_tables_may_be_frames_arrow_tables_runs_or_files(chain: Chain) -> None:
    w0, w1 = adioss.run("w.yaml"), adioss.run("w.yaml", update="c")
    assert adioss.compare(w0.to_pandas().set_index("time"), w0.to_arrow(), tolerance=0)
    assert adioss.compare(w0, w1.to_pandas(), tolerance="1%", check=False).failed == ["c.y"]
    adioss.demo()
    switched = adioss.run("adioss-demo/workflow.yaml", flags=["--doe", "--replay=replay.csv"])
    found = adioss.detect(switched.to_pandas(), replay=[Path("replay.csv")], method="nodyn")
    assert (found.verdict, found.culprits) == ("unconfirmed", ["battery", "motor"])


def test_a_what_if_has_its_page_and_is_compared_after_a_shift() -> None:
    adioss.demo()
    heavy = adioss.run("adioss-demo/workflow.yaml", parameters={"glider.mass": 1800}, step=0.05, plot="glider.*")
    log = heavy.to_pandas()
    assert "glider.mass = 1800" in heavy.html and log["time"][1] == 0.05
    log["time"] += 12
    log["battery.soc"] += 0.25
    tolerance = {"battery.soc": 0.3, "*": 1e-3}
    found = adioss.compare(log, heavy, tolerance=tolerance, align="glider.speed", window=(20, None))
    assert (found.report["shift"], found.signals["battery.soc"]["bias"]) == (12, pytest.approx(-0.25))


def test_a_passing_gate_shows_curves_and_enters_the_history(chain: Chain) -> None:
    adioss.baseline("w.yaml")
    assert "Chosen curves" in adioss.regress("w.yaml", plot="c.y").html
    assert [event["event"] for event in adioss.history("w.yaml").events] == ["approved", "passed"]


def test_two_releases_are_diagnosed_and_what_passes_is_shipped() -> None:
    adioss.demo()
    result = adioss.diagnose("adioss-demo/release-1.yaml", "adioss-demo/release-2.yaml", ship="adioss-demo/next.yaml")
    assert "scenario:commute" in result.culprits
    assert adioss.diagnose("adioss-demo/release-1.yaml", "adioss-demo/next.yaml").verdict == "no-discrepancy"
    errors = [kpi["error"] for kpi in adioss.converge("adioss-demo/release-1.yaml", check=False).kpis]
    assert len(errors) == 2 and all(errors)


def test_each_exit_code_has_its_exception(tmp_path: Path) -> None:
    Chain(tmp_path, {}, fault="crash", fault_time=1)
    with pytest.raises(adioss.InputError, match=r"^missing\.yaml.*cannot read"):
        adioss.diagnose("missing.yaml", check=False)
    with pytest.raises(adioss.InputError, match="--job"):
        adioss.diagnose("w.yaml", job=2)
    with pytest.raises(adioss.InputError, match="baseline"):
        adioss.regress("w.yaml", check=False)
    with pytest.raises(adioss.SimulationFailed, match="updated version of c crashed") as raised:
        adioss.run("w.yaml", update="all")
    assert raised.value.result.to_pandas()["time"].iloc[-1] == 1
    with pytest.raises(adioss.Inconclusive, match="budget"):
        adioss.diagnose("w.yaml", budget=1, fresh=True)
    assert adioss.diagnose("w.yaml", check=False).verdict == "failed"


def test_warnings_and_progress_are_relayed(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    Chain(tmp_path, {}, burn=0.01, warns=1)
    seen: list[adioss.Progress] = []
    with pytest.warns(adioss.AdiossWarning, match="accuracy=0.5") as caught:
        adioss.run("w.yaml", update="c", progress=seen.append, jobs=1)
    assert not capsys.readouterr().err
    with pytest.warns(adioss.AdiossWarning):
        adioss.run("w.yaml", update="c", progress=True, fresh=True)
    assert caught[0].filename == __file__
    assert any(0 < each.steps_done < each.steps for each in seen) and seen[-1].runs_done == seen[-1].runs
    assert "Round 1: 0 of 1 runs done" in capsys.readouterr().err


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_ctrl_c_ends_the_command_and_leaves_nothing(tmp_path: Path, send) -> None:
    chain = Chain(tmp_path, {}, fault="hang", fault_time=1)
    script = """
import adioss, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    adioss.run("w.yaml", update="c", progress=lambda progress: progress.steps_done and print(flush=True))
except adioss.Interrupted:
    raise SystemExit(9)
"""
    pipe = subprocess.PIPE
    python = subprocess.Popen([PYTHON, "-c", script], env=chain.environment, stdout=pipe, start_new_session=True)
    python.stdout.readline()
    send(python.pid, signal.SIGINT)
    python.communicate(timeout=60)
    assert python.returncode == 9
    wait_until(lambda: not chain.processes(), 30)
    assert not chain.leftovers()


def test_a_result_shows_its_own_report_in_a_notebook(chain: Chain) -> None:
    result = adioss.diagnose("w.yaml")
    adioss.compare("one.csv", "one.csv", tolerance=0)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        errors: list[Exception] = []
        page.on("pageerror", lambda error: errors.append(error))
        page.set_content(f"<p>A cell</p>{result._repr_html_()}")
        assert "a and c explain" in page.frame_locator("iframe").locator("body").inner_text()
        assert page.locator("body").inner_text().strip() == "A cell" and not errors


@pytest.fixture
def python_fmus() -> Iterator[None]:
    """Two in a row, which import a module that only the fresh environment has."""
    Path("scale.py").write_text(SLAVE)
    subprocess.run([sys.executable, "-m", "pythonfmu", "build", "-f", "scale.py"], check=True)
    workflow = adioss.Workflow(time={"stop": 3, "step": 1}).module("a", fmu="Scale.fmu", parameters={"u": 4})
    workflow.module("b", fmu="Scale.fmu").connect("a.y", "b.u").save("w.yaml")
    (PACKAGES / "installed_here.py").write_text("FACTOR = 3")
    yield
    (PACKAGES / "installed_here.py").unlink()


def test_fmus_of_pythonfmu_run_in_the_environment_of_adioss(python_fmus: None) -> None:
    subprocess.run([COMMAND, "run", "w.yaml", "-o", "t.csv"], env={"PATH": "/usr/bin:/bin"}, check=True)
    assert pd.read_csv("t.csv")["b.y"].iloc[-1] == pytest.approx(3 * math.sqrt(3 * 2))


def test_a_missing_python_is_the_machines_fault(python_fmus: None, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("ADIOSS_PYTHON", str(Path("no-python").absolute()))
    with pytest.raises(adioss.Inconclusive, match="needs Python, but .*no-python cannot be started"):
        adioss.run("w.yaml")
