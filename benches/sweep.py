"""`adioss.sweep` against a loop over FMPy: `python benches/sweep.py ADIOSS`. It needs FMPy, pandas and pyarrow.

Both run the bouncing ball for 300 steps at each point, and must give the same frame. adioss starts with an empty store.
The times are the best of five, in wall time and in processor time.
"""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import fmpy
import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
os.environ["PATH"] = f"{Path(sys.argv[1]).resolve().parent}{os.pathsep}{os.environ['PATH']}"

import adioss

FMU = "adioss-demo/fmus/bouncing-ball.fmu"


def clocks() -> np.ndarray:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime])


def in_fmpy(points: pd.DataFrame, keeps_instance: bool) -> pd.DataFrame:
    """With `keeps_instance`, as FMPy's manual has it for many runs: unpacked, read and instantiated once."""
    with tempfile.TemporaryDirectory() as folder:
        simulate = partial(fmpy.simulate_fmu, FMU, stop_time=3, output_interval=0.01, output=["h"])
        if keeps_instance:
            description = fmpy.read_model_description(fmpy.extract(FMU, folder))
            ball = fmpy.instantiate_fmu(folder, description, "CoSimulation")
            simulate = partial(
                fmpy.simulate_fmu, folder, **simulate.keywords, model_description=description, fmu_instance=ball
            )
        means = []
        for e, h0 in points.itertuples(index=False):
            means.append(float(simulate(start_values={"e": e, "h0": h0})["h"].mean()))
            if keeps_instance:
                ball.reset()
        if keeps_instance:
            ball.freeInstance()
    return points.assign(mean_height=means)


def in_adioss(points: pd.DataFrame) -> pd.DataFrame:
    return adioss.sweep("adioss-demo/ball.yaml", points, store=tempfile.mkdtemp(dir="."), progress=False)


def measure(count: int) -> None:
    values = np.random.default_rng(0).uniform([0.7, 0.9], [0.9, 1.1], (count, 2))
    points = pd.DataFrame(values, columns=["ball.e", "ball.h0"])
    contenders: dict[str, Callable[[], pd.DataFrame]] = {
        "adioss.sweep": partial(in_adioss, points),
        "FMPy, one instance": partial(in_fmpy, points, True),
        "FMPy, a plain loop": partial(in_fmpy, points, False),
    }
    best, frames = {name: np.full(2, np.inf) for name in contenders}, {}
    # They take turns, so that a busy moment costs all alike.
    for name, contender in list(contenders.items()) * 5:
        before = clocks()
        frames[name] = contender()
        best[name] = np.minimum(best[name], clocks() - before)
    for name, (wall, processor) in best.items():
        np.testing.assert_allclose(frames[name]["mean_height"], frames["adioss.sweep"]["mean_height"], rtol=1e-9)
        ratios = best[name] / best["adioss.sweep"]
        print(
            f"{count:5} runs, {name:19} wall {wall:6.3f} s ({ratios[0]:.1f}), processor {processor:6.3f} s ({ratios[1]:.1f})"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        adioss.demo(progress=False)
        for count in (100, 1000):
            measure(count)


if __name__ == "__main__":
    main()
