"""Revisions and approved files from a real Git repository, also with Git LFS."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest
from chain import Chain

WORKFLOW = """time: {stop: 8, step: 0.125}
modules:
  a: {fmu: fmus/a.fmu}
  b: {fmu: fmus/b.fmu, files: [data]}
connections: [inputs.one -> a.u, a.y -> b.u]
scenarios: {steady: {inputs: ../one.csv}}
kpis: {level: {value: final(b.y), tolerance: 0.01}}
"""
# With `a` and the table doubled, the level goes from 1 to 4.
SHARES = {"a": 1.5, "scenario:steady": 1.5}


def git(folder: Path, *arguments: str, **environment: str) -> str:
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True, check=True)
    return done.stdout


def adioss(folder: Path, arguments: str, code: int) -> subprocess.CompletedProcess[str]:
    command = [os.environ["ADIOSS"], *arguments.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == code, done.stdout + done.stderr
    return done


def report(folder: Path, arguments: str, code: int) -> Any:
    return json.loads(adioss(folder, f"{arguments} --json", code).stdout)


def files(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(params=["plain", "lfs"])
def car(request: pytest.FixtureRequest, tmp_path: Path) -> Path:
    """The workflow's folder in a repository. Its revision `v1` is approved, and the next has two changes."""
    fmus, root = Chain(tmp_path / "chain", {}).folder, tmp_path / "my repository"
    car = root / "car"
    (car / "fmus").mkdir(parents=True)
    (car / "data").mkdir()
    git(root, "init", "-q")
    if request.param == "lfs":
        git(root, "lfs", "install", "--local")
        git(root, "lfs", "track", "*.fmu")
    (car / "w.yaml").write_text(WORKFLOW)
    (car / "data" / "notes.txt").write_text("first")
    (root / "one.csv").write_text("time,one\n0,1\n8,1\n")
    shutil.copy(fmus / "old.fmu", car / "fmus" / "a.fmu")
    shutil.copy(fmus / "b.fmu", car / "fmus" / "b-1.fmu")
    (car / "fmus" / "b.fmu").symlink_to("b-1.fmu")
    adioss(car, "baseline w.yaml", 0)
    shutil.rmtree(car / ".adioss")
    git(root, "add", ".")
    git(root, "commit", "-qm", "First")
    git(root, "tag", "v1")
    shutil.copy(fmus / "a.fmu", car / "fmus" / "a.fmu")
    (car / "data" / "notes.txt").write_text("second")
    (root / "one.csv").write_text("time,one\n0,2\n8,2\n")
    git(root, "commit", "-qam", "Second")
    return car


def test_two_revisions_are_diagnosed_and_the_checkout_is_not_touched(car: Path, tmp_path: Path) -> None:
    (car / "fmus" / "a.fmu").write_text("work in progress")
    before, elsewhere = files(car.parent), f"--store {tmp_path}/store --out {tmp_path}/out"
    found = report(car, f"diagnose w.yaml --from v1 --to HEAD {elsewhere} --ship {tmp_path}/next.yaml", 0)
    assert found["kpis"][0]["shares"] == pytest.approx(SHARES)
    assert found["modules"]["a"]["reference"]["path"] == "v1:car/fmus/a.fmu"
    assert (found["ship"]["take"], found["ship"]["hold"]) == (["b"], ["a", "scenario:steady"])
    assert report(tmp_path, "run next.yaml", 0)["kpis"][0]["value"] == 1
    assert files(car.parent) == before


def test_the_disk_is_the_later_side(car: Path) -> None:
    listed = report(car.parent, "check car/w.yaml --from HEAD~1", 0)["changes"]
    assert {change["name"]: change["kind"] for change in listed} == {
        "a": "updated",
        "b": "updated",
        "scenario:steady": "scenario",
    }
    assert report(car, "check w.yaml --from HEAD", 0)["changes"] == []


def test_a_fresh_checkout_finds_the_approved_files_in_the_history(car: Path) -> None:
    found = report(car, "regress w.yaml", 1)
    assert found["kpis"][0]["shares"] == pytest.approx(SHARES)
    assert git(car, "status", "--porcelain", "--untracked-files=no") == ""


def test_what_git_does_not_have_is_named(car: Path, tmp_path: Path) -> None:
    assert "no revision `v9`" in adioss(car, "diagnose w.yaml --from v9", 2).stderr
    assert "no revision" in adioss(car, "diagnose w.yaml --from=--output=x", 2).stderr
    shutil.copy(car / "w.yaml", car / "other.yaml")
    assert "has no file other.yaml" in adioss(car, "diagnose other.yaml --from v1", 2).stderr
    assert "no repository" in adioss(tmp_path / "chain", "diagnose w.yaml --from v1", 2).stderr
    if (car.parent / ".git" / "lfs").exists():
        shutil.rmtree(car.parent / ".git" / "lfs" / "objects")
        assert "git lfs fetch" in adioss(car, "diagnose w.yaml --from v1", 2).stderr
