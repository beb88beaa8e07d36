"""A killed orchestrator, a full disk, a file system without locks, and several campaigns at once. It needs root."""

import random
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from chain import Chain, assert_diagnosed, finish
from slurm_cluster import wait_until

DIAGNOSE = ("diagnose", "w.yaml", "--json")
KILLS = 50
PAGE = 4096

NO_LOCKS = "#include <errno.h>\nint flock(int file, int how) { errno = ENOLCK; return -1; }\n"


@pytest.fixture
def chain(tmp_path: Path) -> Chain:
    return Chain(tmp_path, {}, burn=0.0003)


@contextmanager
def small_disk(place: Path, pages: int) -> Iterator[None]:
    place.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={pages * PAGE}", "tmpfs", place], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", place], check=True)


def stored_runs(store: Path) -> dict[str, int]:
    """With each file's inode, which changes when a run is simulated again."""
    return {run.name: run.stat().st_ino for run in store.glob("runs/*")}


def test_a_killed_campaign_loses_only_the_runs_in_flight(chain: Chain) -> None:
    started = time.monotonic()
    whole = assert_diagnosed(finish(chain.start(*DIAGNOSE))[0])
    duration, runs = time.monotonic() - started, stored_runs(chain.folder / ".adioss").keys()
    moments, kills, progress = random.Random(5), 0, set()
    for trial in range(10 * KILLS):
        store = f"store-{trial}"
        victim = chain.start(*DIAGNOSE, "--store", store)
        time.sleep(moments.uniform(0, duration))
        victim.kill()
        victim.communicate()
        kills += victim.returncode != 0
        wait_until(lambda: not chain.processes(), 30)
        finished = stored_runs(chain.folder / store)
        progress.add(len(finished))
        report = assert_diagnosed(finish(chain.start(*DIAGNOSE, "--store", store))[0])
        assert report["kpis"] == whole["kpis"]
        after = stored_runs(chain.folder / store)
        assert after.keys() == runs and finished.items() <= after.items()
        assert (report["cost"]["runs"] < whole["cost"]["runs"]) == bool(finished)
        assert not chain.leftovers(store)
        if kills == KILLS:
            break
    assert kills == KILLS and len(progress) > 3
    wait_until(lambda: not chain.processes(), 30)


@pytest.mark.parametrize("place", [".adioss", "tmp", "adioss-out"])
def test_a_full_disk_is_an_error_and_never_a_verdict(chain: Chain, place: str) -> None:
    disk, refusals = chain.folder / place, 0
    for pages in sorted({round(1.3**power) for power in range(24)}):
        subprocess.run(["rm", "-rf", chain.folder / ".adioss"], check=True)
        with small_disk(disk, pages):
            adioss = chain.start(*DIAGNOSE)
            printed, remarks = adioss.communicate(timeout=600)
            if adioss.returncode == 0:
                assert_diagnosed(printed)
                break
            refusals += 1
            assert adioss.returncode in (2, 4) and "No space left" in printed + remarks, (pages, printed, remarks)
            finished = stored_runs(chain.folder / ".adioss")
            finish(chain.start("store", "--prune", "--older-than=1"))
            subprocess.run(["mount", "-o", "remount,size=64m", disk], check=True)
            assert_diagnosed(finish(chain.start(*DIAGNOSE))[0])
            assert finished.items() <= stored_runs(chain.folder / ".adioss").items()
            assert not chain.leftovers()
    assert refusals > 3
    wait_until(lambda: not chain.processes(), 30)


def test_a_folder_that_cannot_execute_is_the_machines_fault(chain: Chain) -> None:
    with small_disk(chain.temporary, 10_000):
        subprocess.run(["mount", "-o", "remount,noexec", chain.temporary], check=True)
        for command in [DIAGNOSE, ("accept", "w.yaml", "--module=b", "--candidate=b.fmu")]:
            assert "noexec" in finish(chain.start(*command), 4)[1]


def test_campaigns_and_pruning_at_once_all_succeed_or_stand_back(chain: Chain) -> None:
    assert_diagnosed(finish(chain.start(*DIAGNOSE))[0])
    for _ in range(5):
        finish(chain.start("store", "--prune"))
        campaigns = [chain.start(*DIAGNOSE, f"--out=out-{number}") for number in range(2)]
        while any(campaign.poll() is None for campaign in campaigns):
            pruning = chain.start("store", "--prune")
            assert "another adioss is using" in pruning.communicate()[1] or pruning.returncode == 0
        for campaign in campaigns:
            assert_diagnosed(finish(campaign)[0])
    assert not chain.leftovers()


def test_a_file_system_without_locks_still_works(chain: Chain) -> None:
    library = chain.folder / "no-locks.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=NO_LOCKS, text=True, check=True)
    chain.environment["LD_PRELOAD"] = str(library)
    for campaign in [chain.start(*DIAGNOSE, f"--out=out-{number}") for number in range(2)]:
        assert_diagnosed(finish(campaign)[0])
    somebody = chain.folder / ".adioss" / "scratch" / "somebody"
    somebody.mkdir()
    assert assert_diagnosed(finish(chain.start(*DIAGNOSE))[0])["cost"]["runs"] == 0
    assert "no locks" in finish(chain.start("store", "--prune"), 2)[1]
    somebody.rmdir()
    finish(chain.start("store", "--prune"))
    assert not stored_runs(chain.folder / ".adioss")
