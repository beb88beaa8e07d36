"""Every command on a job and on ten times that job: `python benches/growth/main.py ADIOSS [THING | COMMAND]...`.

Prints the processor time of all processes and the peak memory of the largest. Fails if one grows more than 12 times.
It needs Linux and a C compiler.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import jobs

MOST = 12
# The smaller job has so many of one thing.
USUAL = {
    "parameters": 2000,
    "kpis": 200,
    "tubes": 200,
    "scenarios": 10,
    "variants": 10,
    "revisions": 5,
    "files": 50,
    "variables": 5000,
    "connections": 500,
    "columns": 500,
    "changes": 5,
    "megabytes": 5,
    "resources": 100,
}
# The words, the exit code, and the commands that come first.
COMMANDS: dict[str, tuple[str, int, list[str]]] = {
    "init": ("init old new -o drafted.yaml --force", 0, []),
    "inspect": ("inspect old/a.fmu new/a.fmu", 0, []),
    "check": ("check updates.yaml", 0, []),
    "run": ("run old.yaml --out adioss-out", 0, []),
    "converge": ("converge old.yaml", 0, []),
    "scatter": ("scatter old.yaml", 0, []),
    "sensitivity": ("sensitivity old.yaml", 0, []),
    "diagnose": ("diagnose updates.yaml", 0, []),
    "releases": ("diagnose old.yaml new.yaml", 0, []),
    "accept": ("accept updates.yaml --module a --candidate new/a.fmu", 1, []),
    "bisect": ("bisect old.yaml --module a new/a.fmu", 0, []),
    "baseline": ("baseline w.yaml", 0, []),
    "regress": ("regress w.yaml", 1, ["baseline"]),
    "history": ("history w.yaml", 0, ["baseline", "regress"]),
    "store": ("store w.yaml --prune", 0, ["baseline", "regress"]),
    "compare": ("compare old.csv new.csv --tolerance 0.01", 1, []),
}

Usage = tuple[float, float]


class Job:
    def __init__(self, adioss: Path, tools: Path, thing: str, count: int) -> None:
        self.program, self.folder = [str(tools / "usage"), str(adioss)], tools / f"{thing}-{count}"
        self.done: list[str] = []
        jobs.write(self.folder, [tools / "old.so", tools / "new.so"], jobs.Size(**{thing: count}))

    def measure(self, command: str) -> Usage:
        """Seconds and MiB, with a store that holds only what the commands before this one leave there."""
        words, code, before = COMMANDS[command]
        if not before or self.done[: len(before)] != before or command in self.done:
            self.done = []
            for folder in (".adioss", "adioss-out"):
                shutil.rmtree(self.folder / folder, ignore_errors=True)
            (self.folder / "w.baseline.json").unlink(missing_ok=True)
            for earlier in before[-1:]:
                self.measure(earlier)
        self.done.append(command)
        shutil.copy(self.folder / ("new.yaml" if before else "old.yaml"), self.folder / "w.yaml")
        line = self.program + words.split()
        ended = subprocess.run(line, cwd=self.folder, capture_output=True, text=True, check=False)
        if ended.returncode != code:
            printed = (self.folder / "stdout.txt").read_text()[:2000] + ended.stderr[:2000]
            sys.exit(f"`adioss {words}` in {self.folder.name} ended with {ended.returncode}:\n{printed}")
        seconds, kibibytes = map(float, ended.stdout.split())
        return seconds, kibibytes / 1024


def compile_tools(folder: Path) -> None:
    here = Path(__file__).parent
    subprocess.run(["cc", "-O2", here / "usage.c", "-o", folder / "usage"], check=True)
    for name, gain in (("old.so", 1), ("new.so", 1.1)):
        flags = ["-O2", "-shared", "-fPIC", f"-DDEFAULT_GAIN={gain}"]
        subprocess.run(["cc", *flags, here / "wide.c", "-o", folder / name], check=True)


def growth(small: Job, large: Job, command: str) -> tuple[float, float]:
    """Of time and of memory. A busy moment only adds time, so one that is too large is measured twice more."""
    usages: list[list[Usage]] = [[], []]
    for _ in range(3):
        for job, of_job in zip((small, large), usages, strict=True):
            of_job.append(job.measure(command))
        (time, memory), (more_time, more_memory) = map(min, usages)
        if not MOST < more_time / time < 1.5 * MOST:
            break
    times = f"{time:6.3f} to {more_time:6.3f} s: {more_time / time:4.1f} times"
    print(
        f"  {command:12}{times}; {memory:3.0f} to {more_memory:4.0f} MiB: {more_memory / memory:4.1f} times", flush=True
    )
    return more_time / time, more_memory / memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adioss", type=Path)
    parser.add_argument("only", nargs="*", help=f"any of {', '.join([*USUAL, *COMMANDS])}")
    parser.add_argument("--times", type=float, default=1, help="multiplies the size of both jobs")
    parser.add_argument("--keep", type=Path, help="a new folder in which the jobs stay, for a profiler")
    asked = parser.parse_args()
    if unknown := set(asked.only) - {*USUAL, *COMMANDS}:
        parser.error(f"unknown: {', '.join(unknown)}")
    things, commands = ([name for name in names if name in asked.only] or list(names) for names in (USUAL, COMMANDS))
    ratios = {}
    with tempfile.TemporaryDirectory() as temporary:
        tools = (asked.keep or Path(temporary)).resolve()
        tools.mkdir(exist_ok=True)
        compile_tools(tools)
        for thing in things:
            count = round(USUAL[thing] * asked.times)
            print(f"{count:,} to {10 * count:,} {thing}")
            small, large = (Job(asked.adioss.resolve(), tools, thing, each) for each in (count, 10 * count))
            for command in commands:
                if command != "compare" or thing == "connections":
                    ratios[f"{command}, {thing}"] = growth(small, large, command)
    for index, what in enumerate(["time", "memory"]):
        worst = max(ratios, key=lambda name: ratios[name][index])
        print(f"The most growth in {what}, of {len(ratios)}: {ratios[worst][index]:.1f} times ({worst})")
    sys.exit(any(ratio > MOST for both in ratios.values() for ratio in both))


if __name__ == "__main__":
    main()
