"""One exception for each of the command's exit codes."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._results import Result


class AdiossWarning(UserWarning):
    """What the command prints as `warning:`."""


class Error(Exception):
    """The command did not end with exit code 0. `result` is its report, if it got as far as making one."""

    result: Result | None = None


class GateFailed(Error):
    """Exit code 1: `regress`, `accept` or `compare` did not pass."""


class InputError(Error):
    """Exit code 2: bad input or usage."""


class SimulationFailed(Error):
    """Exit code 3: a simulation failed, and did so again."""


class Inconclusive(Error):
    """Exit code 4: adioss cannot tell, or the machine failed."""


class Interrupted(KeyboardInterrupt):
    """Exit code 130, or Ctrl-C. Finished runs are in the store, and the same call goes on from there."""


BY_EXIT_CODE: dict[int, type[Error]] = {1: GateFailed, 2: InputError, 3: SimulationFailed, 4: Inconclusive}
