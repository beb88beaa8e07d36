"""A workflow file as data that can be built and changed."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._process import execute

StrPath = str | os.PathLike[str]


class Workflow:
    """`document` has the keys of a workflow file. Its paths are relative to `folder`, where the store is too."""

    def __init__(self, folder: StrPath = ".", **document: Any) -> None:
        self.folder = Path(folder).absolute()
        self.document: dict[str, Any] = {"format": 1, **document}
        # The file that it came from or went to, and the text that it would have had then.
        self._saved: tuple[Path, str] | None = None

    @classmethod
    def load(cls, path: StrPath) -> Workflow:
        ending = execute(["check", "--as-written", "--", os.fspath(path)])
        if ending.code != 0 or ending.report is None:
            raise ending.error()
        workflow = cls(Path(path).parent, **ending.report)
        workflow._saved = Path(path).absolute(), workflow._text()
        return workflow

    def module(self, name: str, **keys: Any) -> Workflow:
        """Adds a module, or replaces these keys of it. `parameters` are added to its own, and `None` clears those."""
        return self._set("modules", name, keys)

    def scenario(self, name: str, **keys: Any) -> Workflow:
        """Adds a scenario, or replaces these keys of it. `parameters` are treated as a module's."""
        return self._set("scenarios", name, keys)

    def kpi(self, name: str, **keys: Any) -> Workflow:
        """Adds a KPI, or replaces these keys of it."""
        return self._set("kpis", name, keys)

    def connect(self, source: str, target: str, **keys: Any) -> Workflow:
        self.document["connections"] = [
            *(self.document.get("connections") or []),
            {"from": source, "to": target, **keys},
        ]
        return self

    def save(self, path: StrPath) -> None:
        """Writes it as JSON, which is YAML too. The comments of a file that it replaces are lost."""
        path, text = Path(path).absolute(), self._text()
        if path.parent.resolve() != self.folder.resolve():
            raise ValueError(f"its paths are relative to {self.folder}; save it there, or set `folder` first")
        path.write_text(text, "utf-8")
        self._saved = path, text

    def _set(self, section: str, name: str, keys: dict[str, Any]) -> Workflow:
        entries = self.document.get(section) or {}
        entry = entries.get(name) or {}
        if entry.get("parameters") and keys.get("parameters") is not None:
            keys = {**keys, "parameters": _merged(entry["parameters"], keys["parameters"])}
        self.document[section] = {**entries, name: {**entry, **keys}}
        return self

    def _text(self) -> str:
        return json.dumps(self.document, indent=2, ensure_ascii=False, allow_nan=False, default=plain) + "\n"

    def _saved_file(self) -> Path | None:
        """Its file, as long as that says the same."""
        if self._saved is None or self._saved[1] != self._text():
            return None
        path = self._saved[0]
        is_there = path.is_file() and path.parent.resolve() == self.folder.resolve()
        return path if is_there and Workflow.load(path)._text() == self._saved[1] else None


def _merged(earlier: Any, later: Any) -> Any:
    """Each is a mapping, a file or a list of those, in which later values win."""
    layers: list[Any] = []
    for given in (earlier, later):
        for layer in given if isinstance(given, list | tuple) else [given]:
            if layers and isinstance(layer, dict) and isinstance(layers[-1], dict):
                layer = {name: value for name, value in layers.pop().items() if name not in layer} | layer
            layers.append(layer)
    return layers[0] if len(layers) == 1 else layers


def _baseline_of(workflow: Path) -> Path:
    return workflow.with_suffix(".baseline.json")


def plain(value: Any) -> Any:
    """Paths, and NumPy's numbers and arrays."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a workflow cannot hold a {type(value).__name__}; write it to a file and give the path")


@contextmanager
def as_file(workflow: Workflow | StrPath, *, must_be_saved: bool = False) -> Iterator[StrPath]:
    if not isinstance(workflow, Workflow):
        yield workflow
    elif saved := workflow._saved_file():
        yield saved
    elif must_be_saved:
        raise ValueError("a baseline belongs to a workflow file; call `save` first")
    else:
        handle, name = tempfile.mkstemp(prefix=".unsaved-", suffix=".yaml", dir=workflow.folder)
        try:
            with open(handle, "w", encoding="utf-8") as file:
                file.write(workflow._text())
            # An edit does not undo what was approved for the file that it came from.
            if workflow._saved and _baseline_of(workflow._saved[0]).is_file():
                shutil.copy(_baseline_of(workflow._saved[0]), _baseline_of(Path(name)))
            yield name
        finally:
            _baseline_of(Path(name)).unlink(missing_ok=True)
            os.remove(name)
