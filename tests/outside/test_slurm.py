"""`--executor slurm` on a real Slurm."""

import json
import os
import signal
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest
import slurm_cluster
from chain import Chain, assert_diagnosed, finish
from slurm_cluster import Cluster, wait_until

DIAGNOSE = ("diagnose", "w.yaml", "--json", "--tables")
# With more jobs at once, the first round has further runs of the updated `c`, and the gate would hold several.
SLURM = ("--executor", "slurm", "--jobs=2")


class Gate:
    """A file that the updated `c` reads at every step. As a named pipe, it holds a run in the middle of an FMU call."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.pipe: int | None = None
        os.mkfifo(path)

    def holds_a_run(self) -> bool:
        try:
            self.pipe = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return False
        self.path.with_suffix(".new").write_text("1")
        self.path.with_suffix(".new").rename(self.path)
        return True

    def release(self) -> None:
        assert self.pipe is not None
        os.write(self.pipe, b"1")
        os.close(self.pipe)


@pytest.fixture(scope="module")
def cluster() -> Iterator[Cluster]:
    with slurm_cluster.running() as running:
        yield running


@pytest.fixture
def gate(tmp_path: Path) -> Gate:
    return Gate(tmp_path / "gate")


@pytest.fixture
def chain(cluster: Cluster, gate: Gate, tmp_path: Path) -> Iterator[Chain]:
    chain = Chain(tmp_path / 'it\'s 100%j \\ "odd"', cluster.environment, outside_file=gate.path)
    yield chain
    for process in chain.started:
        process.kill()
    cluster.drain()


def held_job(cluster: Cluster, chain: Chain, gate: Gate) -> str:
    """Waits until W1 is held and W0 is done."""
    wait_until(gate.holds_a_run)
    wait_until(lambda: any((chain.folder / ".adioss" / "runs").iterdir()) and len(cluster.jobs()) == 1)
    return cluster.jobs()[0]


def tables(folder: Path) -> dict[str, bytes]:
    found = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.csv")}
    assert found
    return found


def assert_as_locally(chain: Chain, printed: str, workflow: str = "w.yaml", jobs: int = 2) -> None:
    there = tables(chain.folder / "adioss-out")
    locally = chain.start("diagnose", workflow, *DIAGNOSE[2:], f"--jobs={jobs}", "--store=here", "--out=here-out")
    here = json.loads(finish(locally)[0])
    for key in ("verdict", "culprits", "kpis", "detectors"):
        assert json.loads(printed).get(key) == here.get(key)
    assert there == tables(chain.folder / "here-out")


def test_the_vehicle_gets_the_same_tables_and_verdict(chain: Chain) -> None:
    flags = ("--executor=slurm", "--jobs=16", "--slurm-partition=short", "--slurm-time=5")
    printed, _ = finish(chain.start("demo", "demo", "--json", "--tables", *flags))
    assert json.loads(printed)["culprits"] == ["battery", "motor"]
    assert_as_locally(chain, printed, "demo/workflow.yaml", jobs=16)


def test_a_simulator_of_the_users_runs_on_the_nodes_in_two_rounds(chain: Chain) -> None:
    script = 'case $ADIOSS_UPDATES in *b*) y=2;; *) y=1;; esac; printf "time,y\\n0,0\\n1,$y\\n" > "$ADIOSS_OUTPUT"'
    (chain.folder / "run.sh").write_text(f'[ -n "$SLURM_JOB_ID" ] || exit 1; {script}')
    simulator = {"command": ["sh", "run.sh"], "files": ["run.sh"], "updates": ["a", "b", "c"]}
    (chain.folder / "own.yaml").write_text(json.dumps({"simulator": simulator, "kpis": {"y": {"value": "final(y)"}}}))
    report = json.loads(finish(chain.start("diagnose", "own.yaml", "--json", "--executor=slurm"))[0])
    assert (report["culprits"], report["cost"]["rounds"]) == (["b"], 2)
    wait_until(lambda: not chain.processes() and not chain.leftovers())


# A job that has finished one of its runs spends no retry.
@pytest.mark.parametrize("flags", ["", "--slurm-array-size=1 --slurm-retries=0"])
def test_a_job_cancelled_midway_changes_nothing(cluster: Cluster, chain: Chain, gate: Gate, flags: str) -> None:
    adioss = chain.start(*DIAGNOSE, *SLURM, *flags.split())
    cluster.call("scancel", held_job(cluster, chain, gate))
    printed, remarks = finish(adioss)
    assert "was cancelled" in remarks
    assert_diagnosed(printed)
    assert_as_locally(chain, printed)
    wait_until(lambda: not chain.processes() and not chain.leftovers())


def test_ctrl_c_empties_the_queue(cluster: Cluster, chain: Chain, gate: Gate) -> None:
    adioss = chain.start(*DIAGNOSE, *SLURM)
    job = held_job(cluster, chain, gate)
    adioss.send_signal(signal.SIGINT)
    finish(adioss, 130)
    wait_until(lambda: not cluster.jobs() and not chain.processes())
    assert job in cluster.jobs("CANCELLED")
    assert not chain.leftovers()


def test_a_restart_reattaches_and_outlasts_the_controller(cluster: Cluster, chain: Chain, gate: Gate) -> None:
    adioss = chain.start(*DIAGNOSE, *SLURM)
    job = held_job(cluster, chain, gate)
    adioss.kill()
    finish(adioss, -signal.SIGKILL)
    cluster.stop("slurmctld")
    adioss = chain.start(*DIAGNOSE, *SLURM)
    assert adioss.stderr is not None
    first_remarks = adioss.stderr.readline() + adioss.stderr.readline()
    cluster.start("slurmctld", "-D")
    cluster.wait_for_node("mixed")
    assert "Reattached" in first_remarks and "Slurm does not answer" in first_remarks
    wait_until(lambda: cluster.jobs() == [job])
    gate.release()
    printed, remarks = finish(adioss)
    assert_diagnosed(printed)
    assert "submitted again" not in remarks


def test_a_time_limit_is_named_and_no_model_is_blamed(cluster: Cluster, chain: Chain, gate: Gate) -> None:
    adioss = chain.start(*DIAGNOSE, *SLURM)
    cluster.call("scontrol", "update", f"JobId={held_job(cluster, chain, gate)}", "EndTime=now+2")
    assert "raise --slurm-time" in "".join(finish(adioss, 4))


def test_a_run_goes_on_after_two_time_limits(cluster: Cluster, tmp_path: Path) -> None:
    chain, tally = Chain(tmp_path, cluster.environment), tmp_path / "steps"
    # A step of `c` takes as many seconds as this file says when its job starts.
    pause = tmp_path / "pause"
    chain.write_fmu(
        "c", kind="integrator", serialises="rightly", tally=tally, first_script=f"echo sleep $(cat {pause})"
    )
    workflow = tmp_path / "w.yaml"
    workflow.write_text(workflow.read_text().replace("step: 0.125", "step: 0.0078125"))
    run = ("run", "w.yaml", "--update=c", "--checkpoint=1.5")
    pause.write_text("0")
    finish(chain.start(*run, "-o", "whole.csv", "--store=here"))
    tally.write_text("")
    pause.write_text("0.15")

    def steps() -> list[tuple[str, int]]:
        lines = tally.read_text().split("\n")[:-1]
        return [(process, round(128 * float(time))) for process, time in map(str.split, lines)]

    def has_run_for_a_while(start: int) -> bool:
        processes = [process for process, _ in steps()]
        return len(set(processes)) >= start and processes.count(processes[-1]) > 20

    adioss = chain.start(*run, "-o", "resumed.csv", "--slurm-retries=0", *SLURM)
    try:
        for start in (1, 2):
            wait_until(partial(has_run_for_a_while, start))
            pause.write_text("0.15" if start == 1 else "0")
            cluster.call("scontrol", "update", f"JobId={cluster.jobs('RUNNING')[0]}", "EndTime=now+2")
        assert finish(adioss)[1].count("time limit. Its runs are submitted again, and go on") == 2
    finally:
        adioss.kill()
        cluster.drain()
    assert (tmp_path / "resumed.csv").read_text() == (tmp_path / "whole.csv").read_text()
    repeated = [before - step + 1 for (_, before), (_, step) in pairwise(steps()) if step <= before]
    # Ten steps are one interval.
    assert 0 < sum(repeated) <= 2 * 10
    assert not list((tmp_path / ".adioss" / "checkpoints").iterdir())


def test_a_models_hang_is_its_own_failure(chain: Chain) -> None:
    printed, remarks = finish(chain.start(*DIAGNOSE, *SLURM, "--timeout=2"), 3)
    assert json.loads(printed)["failure"]["module"] == "c"
    assert "submitted again" not in remarks


def test_more_runs_than_an_array_holds_keep_to_the_throttle(cluster: Cluster, chain: Chain) -> None:
    stops = range(1, 2 * slurm_cluster.MAX_ARRAY_SIZE + 1)
    scenarios = ", ".join(f"s{stop}: {{inputs: one.csv, stop: {stop}}}" for stop in stops)
    workflow = chain.folder / "w.yaml"
    workflow.write_text(workflow.read_text().replace("steady: {inputs: one.csv}", scenarios))
    printed, remarks = finish(chain.start("run", "w.yaml", "--update=a", "--json", *SLURM))
    assert [kpi["value"] for kpi in json.loads(printed)["kpis"]] == [2] * len(stops)
    jobs = cluster.call("scontrol", "show", "job", remarks.split()[-1].rstrip("."))
    assert jobs.count("ArrayTaskThrottle=2") == slurm_cluster.MAX_ARRAY_SIZE


def test_a_job_that_cannot_start_is_not_waited_for(cluster: Cluster, chain: Chain) -> None:
    assert "Invalid partition" in finish(chain.start("run", "w.yaml", *SLURM, "--slurm-partition=none"), 2)[1]
    assert "can never start" in finish(chain.start("run", "w.yaml", *SLURM, "--slurm-time=11"), 4)[1]
    assert not cluster.jobs()
