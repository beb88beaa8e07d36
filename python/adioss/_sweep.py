"""Many runs with other parameters, as one frame."""

from __future__ import annotations

import itertools
import json
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._call import Execution, Names, call
from ._results import Result, arrow
from ._workflow import StrPath, Workflow, as_file, plain

if TYPE_CHECKING:
    import pandas
    from typing_extensions import Unpack


def sweep(
    workflow: Workflow | StrPath,
    points: Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]] | pandas.DataFrame,
    *,
    signals: Names = (),
    scenario: Names = (),
    update: Names = (),
    **options: Unpack[Execution],
) -> pandas.DataFrame:
    """Runs the workflow at many points of its parameters, on all cores.

    `points` is a frame or a list of mappings, with one point in each row. A single mapping, as in
    `{"ball.e": [0.7, 0.8], "ball.h0": [1, 2]}`, stands for every combination of its values.

    The frame has a row for each `point` and `scenario`, with the parameters and the KPIs. With `signals`, it has those
    in a row for each `point` and `time` instead. Under `check=False`, the column `failure` says why a run stopped.
    """
    parquet = arrow("parquet")
    if isinstance(points, Mapping):
        if texts := [name for name, values in points.items() if isinstance(values, str)]:
            raise TypeError(f"give {texts[0]} a list of values")
        points = [dict(zip(points, values, strict=True)) for values in itertools.product(*points.values())]
    rows = points.to_dict("records") if hasattr(points, "to_dict") else [dict(point) for point in points]
    with tempfile.TemporaryDirectory() as folder, as_file(workflow) as file:
        listed, table = Path(folder, "points.json"), Path(folder, "sweep.parquet")
        listed.write_text(json.dumps(rows, ensure_ascii=False, allow_nan=False, default=plain), "utf-8")
        keys = {"output": table, "signals": signals, "scenario": scenario, "update": update}
        call(Result, "sweep", [file, listed], {**keys, **options})
        with table.open("rb") as written:
            return parquet.ParquetFile(written).read().to_pandas()
