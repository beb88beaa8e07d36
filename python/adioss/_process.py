"""Runs the command: relays its progress and its warnings, and ends it on Ctrl-C."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from ._errors import BY_EXIT_CODE, AdiossWarning, Error, Interrupted

INTERRUPTED = 130
# Ctrl-C in a terminal reaches the command too. A second request to stop would cut its winding up short.
SECONDS_TO_WIND_UP = 3
SECONDS_BETWEEN_REDRAWS = 0.2


@dataclass(frozen=True)
class Progress:
    """How far the current round of runs is. Steps are FMU steps."""

    round: int
    runs: int
    runs_done: int
    steps: int
    steps_done: int

    def __str__(self) -> str:
        percent = 100 * self.steps_done // max(self.steps, 1)
        return f"Round {self.round}: {self.runs_done} of {self.runs} runs done, {percent} %"


@dataclass(frozen=True)
class Ending:
    """What a command left: its exit code, its JSON if it printed any, and its error message."""

    code: int
    report: dict[str, Any] | None
    message: str

    def error(self, explanation: str = "") -> Error:
        text = self.message or explanation or f"adioss ended with exit code {self.code}"
        return BY_EXIT_CODE.get(self.code, Error)(text)


class ProgressLine:
    """One line on standard error, which is drawn over."""

    def __init__(self) -> None:
        self.width, self.drawn_at = 0, time.monotonic()

    def __call__(self, progress: Progress) -> None:
        if time.monotonic() - self.drawn_at > SECONDS_BETWEEN_REDRAWS:
            print(f"\r{progress!s:{self.width}}", end="", file=sys.stderr, flush=True)
            self.width, self.drawn_at = len(str(progress)), time.monotonic()

    def clear(self) -> None:
        if self.width:
            print(f"\r{'':{self.width}}\r", end="", file=sys.stderr, flush=True)


@cache
def executable() -> Path:
    """The `adioss` program that was installed with this package, or else the one on the PATH."""
    installed = (file for package in metadata.distributions(name="adioss") for file in package.files or [])
    recorded = (file.locate() for file in installed if file.name in ("adioss", "adioss.exe"))
    found = next((file for file in map(str, recorded) if os.path.isfile(file)), None) or shutil.which("adioss")
    if found is None:
        raise Error("the adioss program is missing; install the package again with pip")
    return Path(found).resolve()


def execute(
    arguments: Sequence[str], progress: bool | Callable[[Progress], object] | None = False, *, prints_json: bool = True
) -> Ending:
    if progress is None:
        progress = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    line = ProgressLine()
    show = line if progress is True else progress or (lambda _: None)
    environment = {"ADIOSS_PYTHON": sys.executable, **os.environ, "ADIOSS_PROGRESS": "json" if progress else ""}
    remarks: list[str] = []
    # A file, so that a long report cannot block the command while its other stream is being read.
    with tempfile.TemporaryFile() as printed:
        with subprocess.Popen(
            [executable(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=subprocess.PIPE,
            env=environment,
            encoding="utf-8",
            errors="replace",
        ) as process:
            try:
                for text in process.stderr or ():
                    kind, _, rest = text.partition(": ")
                    if kind == "progress" and not remarks:
                        show(Progress(**json.loads(rest)))
                    elif kind == "warning" and not remarks:
                        warnings.warn(rest.strip(), AdiossWarning, stacklevel=4)
                    elif kind == "error" or remarks or "panicked at" in text:
                        remarks.append(text)
                    elif progress is True and text.strip():
                        print(text, end="", file=sys.stderr)
                process.wait()
            except KeyboardInterrupt:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(SECONDS_TO_WIND_UP)
                raise Interrupted("finished runs are in the store") from None
            finally:
                process.terminate()
                process.communicate()
                line.clear()
        if process.returncode == INTERRUPTED:
            raise Interrupted("finished runs are in the store")
        printed.seek(0)
        report = (
            json.loads(printed.read() or "null") if prints_json and process.returncode in (0, *BY_EXIT_CODE) else None
        )
    return Ending(process.returncode, report, "".join(remarks).removeprefix("error: ").strip())
