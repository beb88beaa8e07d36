"""Measurements as asammdf, SciPy and hdf5storage write them."""

import json
from collections.abc import Callable
from itertools import product
from pathlib import Path

import hdf5storage
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from asammdf import MDF, Signal
from test_tables import adioss, assert_same

RANDOM = np.random.default_rng(5)
TIME = np.arange(501) / 50
SLOW = 0.013 + np.arange(20) / 2
SPEED = 50 + 30 * np.sin(TIME)
RAW = RANDOM.integers(0, 200, TIME.size)
KINDS = ["float64", "float32", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
VECTORS = {kind: (RAW // 2 - (0 if kind[0] == "u" else 50)).astype(kind) for kind in KINDS}

SAVERS: dict[str, Callable[[Path, dict[str, object]], object]] = {
    "v6": lambda path, variables: scipy.io.savemat(path, variables),
    "v7": lambda path, variables: scipy.io.savemat(path, variables, do_compression=True, oned_as="column"),
    "v7.3": lambda path, variables: hdf5storage.savemat(str(path), variables, store_python_metadata=False),
}


def write_csv(path: Path, columns: dict[str, object]) -> None:
    pd.DataFrame(columns).astype(float).to_csv(path, index=False, float_format="%.17e")


def write_mdf(path: Path, *groups: list[Signal], version: str = "4.10", compression: int = 0) -> None:
    with MDF(version=version) as file:
        file.configure(write_fragment_size=4096)
        for group in groups:
            file.append(group)
        Path(file.save(path, compression=compression, overwrite=True)).rename(path)


def refusal(folder: Path, *arguments: str) -> str:
    ran = adioss(folder, "compare", *arguments, "--tolerance", "0")
    assert ran.returncode == 2, ran.stdout + ran.stderr
    return ran.stderr


def imposed(folder: Path, inputs: dict[str, object], stop: float) -> pd.DataFrame:
    """The run of a driver whose two inputs, in m/s, are the columns `fast` and `slow`."""
    workflow = {
        "time": {"stop": stop, "step": 0.1},
        "modules": {"driver": {"fmu": "example:driver-1.0"}},
        "connections": ["inputs.fast -> driver.setpoint", "inputs.slow -> driver.speed"],
        "scenarios": {"dyno": {"inputs": inputs}},
    }
    (folder / "w.yaml").write_text(json.dumps(workflow))
    ran = adioss(folder, "run", "w.yaml", "-o", "out.csv")
    assert ran.returncode == 0, ran.stderr
    return pd.read_csv(folder / "out.csv")


@pytest.mark.parametrize(
    ("version", "compression"),
    [*product(["4.00", "4.10", "4.11", "4.20"], range(3)), *product(["4.30"], range(1, 7))],
)
def test_mdf_gives_its_values(version: str, compression: int, tmp_path: Path) -> None:
    columns = {**VECTORS, "speed": SPEED, "big_endian": RAW.astype(">i4"), "flag": RAW > 100}
    columns["half"] = (SPEED - 50).astype("float16")
    signals = [Signal(values, TIME, name=name) for name, values in columns.items()]
    write_mdf(tmp_path / "log.mf4", signals, version=version, compression=compression)
    write_csv(tmp_path / "log.csv", {"time": TIME, **columns, "big_endian": RAW})
    assert_same(tmp_path, "log.csv", "log.mf4", len(columns))
    assert_same(tmp_path, "log.mf4", "log.csv", len(columns))


def test_mdf_conversions_give_physical_values(tmp_path: Path) -> None:
    table = {"raw_0": 0, "phys_0": 10, "raw_1": 100, "phys_1": 20, "raw_2": 200, "phys_2": 60, "interpolation": True}
    rules = {
        "linear": ({"a": 0.25, "b": -40}, RAW / 4 - 40),
        "rational": ({"P1": 0, "P2": 2, "P3": 1, "P4": 0, "P5": 1, "P6": 3}, (2 * RAW + 1) / (RAW + 3)),
        "formula": ({"formula": "(X - 5) * 2"}, (RAW - 5) * 2),
        "table": (table, np.interp(RAW, [0, 100, 200], [10, 20, 60])),
        "named": ({"val_0": 0, "text_0": "off", "val_1": 1, "text_1": "on"}, RAW),
        "partly_named": ({"val_0": 255, "text_0": "n/a", "default_addr": {"a": 0.5, "b": 1}}, RAW / 2 + 1),
    }
    signals = [Signal(RAW.astype("uint8"), TIME, name=name, conversion=rule) for name, (rule, _) in rules.items()]
    write_mdf(tmp_path / "log.mf4", signals)
    write_csv(tmp_path / "log.csv", {"time": TIME, **{name: values for name, (_, values) in rules.items()}})
    assert_same(tmp_path, "log.csv", "log.mf4", len(rules), "1e-12")


def test_mdf_rules_and_members_give_what_asammdf_reads(tmp_path: Path) -> None:
    formulas = [
        "-X**2 + 1",
        "sqrt(X) / 2",
        "sin(X1) * tanh(-X / 1e2)",
        "log10(X + 1) - log(X + 2)",
        "(X >> 2) & 7 | 16",
    ]
    rules: list[dict[str, object]] = [{"formula": text} for text in formulas]
    rules.append({"raw_0": 0, "phys_0": 10, "raw_1": 101, "phys_1": 20, "raw_2": 200, "phys_2": 60})
    signals = [Signal(RAW.astype("int32"), TIME, name=f"rule{at}", conversion=rule) for at, rule in enumerate(rules)]
    # asammdf misplaces integers in ranges, so these are floats.
    ranges = {"lower_0": 0, "upper_0": 49, "phys_0": 1, "lower_1": 50, "upper_1": 99, "phys_1": 2, "default": 7}
    signals.append(Signal(RAW.astype(float), TIME, name="ranges", conversion=ranges))
    frame = np.rec.fromarrays([RAW.astype("uint16"), SPEED], names="id,speed")
    write_mdf(tmp_path / "log.mf4", signals, [Signal(frame, TIME, name="frame")])
    with MDF(tmp_path / "log.mf4") as file:
        columns = {signal.name: file.get(signal.name).samples for signal in signals}
        columns |= {f"frame.{member}": file.get("frame").samples[member] for member in ["id", "speed"]}
    write_csv(tmp_path / "log.csv", {"time": TIME, **columns})
    assert_same(tmp_path, "log.mf4", "log.csv", len(columns), "1e-12")


def test_an_mdf_gear_is_held_as_asammdf_holds_it(tmp_path: Path) -> None:
    gear = Signal(np.array([1, 3, 2], "uint8"), np.array([0, 2.0, 3.5]), name="slow")
    write_mdf(tmp_path / "log.mf4", [Signal(SPEED, TIME, name="fast")], [gear])
    run = imposed(tmp_path, {"file": "log.mf4"}, 10)
    assert run["inputs.slow"].tolist() == gear.interp(run.time.to_numpy()).samples.tolist()
    write_csv(tmp_path / "log.csv", {"time": TIME, "fast": SPEED, "slow": gear.interp(TIME).samples})
    assert_same(tmp_path, "log.csv", "log.mf4", 2)
    assert_same(tmp_path, "log.mf4", "log.csv", 2)


def test_mdf_groups_keep_their_rates_and_units(tmp_path: Path) -> None:
    invalid = np.arange(TIME.size) % 100 == 5
    fast = Signal(np.where(invalid, 999, SPEED), TIME, name="fast", unit="km/h", invalidation_bits=invalid)
    slow = Signal(np.cos(SLOW), SLOW, name="slow", unit="m/s")
    write_mdf(tmp_path / "log.mf4", [fast], [slow], compression=2)
    run = imposed(tmp_path, {"file": "log.mf4"}, 10)
    expected = np.interp(run.time, TIME[~invalid], SPEED[~invalid]) / 3.6
    assert run["inputs.fast"].to_numpy() == pytest.approx(expected, rel=1e-12)
    assert run["inputs.slow"].to_numpy() == pytest.approx(np.interp(run.time, SLOW, np.cos(SLOW)), abs=1e-12)

    merged = pd.concat([pd.Series(SPEED / 3.6, TIME)[~invalid], pd.Series(np.cos(SLOW), SLOW)], axis=1).sort_index()
    merged.to_csv(tmp_path / "log.csv", header=["fast [m/s]", "slow"], index_label="time")
    merged.set_axis(["fast [m/s]", "slow"], axis=1).rename_axis("time").to_parquet(tmp_path / "log.parquet")
    for other in ["log.csv", "log.parquet"]:
        assert_same(tmp_path, other, "log.mf4", 2, "1e-12")
        assert_same(tmp_path, "log.mf4", other, 2, "1e-12")
        assert imposed(tmp_path, {"file": other}, 10).to_numpy() == pytest.approx(run.to_numpy(), abs=1e-6)


def test_an_mdf_channel_that_stops_or_fails_is_not_made_up(tmp_path: Path) -> None:
    fails = Signal(SPEED, TIME, name="fails", invalidation_bits=(TIME > 4) & (TIME < 6))
    write_mdf(tmp_path / "log.mf4", [fails], [Signal(SPEED[:200], TIME[:200], name="stops")])
    write_csv(tmp_path / "log.csv", {"time": TIME, "fails": SPEED, "stops": SPEED})
    ran = adioss(tmp_path, "compare", "log.csv", "log.mf4", "--tolerance", "1e9", "--json")
    assert [signal["outcome"] for signal in json.loads(ran.stdout)["signals"]] == ["not-finite", "short"]


def test_a_channel_can_be_the_time(tmp_path: Path) -> None:
    columns = {"elapsed": 2000 * TIME, "fast": SPEED, "slow": TIME}
    write_mdf(tmp_path / "log.mf4", [Signal(values, TIME, name=name) for name, values in columns.items()])
    run = imposed(tmp_path, {"file": "log.mf4", "time": "elapsed", "units": {"elapsed": "ms", "fast": "km/h"}}, 20)
    assert run["inputs.fast"].to_numpy() == pytest.approx(np.interp(run.time, 2 * TIME, SPEED) / 3.6)


def test_what_mdf_holds_beyond_numbers_is_refused_by_name(tmp_path: Path) -> None:
    others = {
        "label": Signal(np.array([b"eco"] * TIME.size), TIME, name="label", encoding="utf-8"),
        "frame": Signal(np.ones((TIME.size, 12), "uint8"), TIME, name="frame"),
        "grid": Signal(np.ones(TIME.size, [("grid", "<f8", (2, 3))]), TIME, name="grid"),
        "wave": Signal(SPEED, TIME, name="wave", conversion={"formula": "where(X > 1, X, 0)"}),
        "counter": Signal(2**60 + RAW, TIME, name="counter"),
        "torque": Signal(SPEED, TIME, name="torque", master_metadata=("angle", 2)),
    }
    speed = Signal(SPEED, TIME, name="speed")
    write_mdf(tmp_path / "log.mf4", [speed], *([signal] for signal in others.values()))
    for name in others:
        assert f"`{name}` " in refusal(tmp_path, "log.mf4", "log.mf4", "--signals", f"speed,{name}")
    refusal(tmp_path, "log.mf4", "log.mf4")
    assert adioss(tmp_path, "compare", "log.mf4", "log.mf4", "--tolerance", "0", "--signals", "speed").returncode == 0

    write_mdf(tmp_path / "noted.mf4", [speed], [others["label"]])
    ran = adioss(tmp_path, "compare", "noted.mf4", "noted.mf4", "--tolerance", "0")
    assert ran.returncode == 0 and "`label`" in ran.stderr

    write_mdf(tmp_path / "twice.mf4", [speed], [speed])
    assert "speed_group" in refusal(tmp_path, "twice.mf4", "twice.mf4", "--signals", "speed")
    write_mdf(tmp_path / "old.mdf", [speed], version="3.30")
    assert "version 3.30" in refusal(tmp_path, "old.mdf", "old.mdf")


@pytest.mark.parametrize("version", SAVERS)
def test_mat_gives_its_values(version: str, tmp_path: Path) -> None:
    wheels = RANDOM.normal(size=(TIME.size, 3))
    columns = {"time": TIME, **VECTORS, "speed": SPEED, "flag": RAW > 100, "mass": 1500.0}
    SAVERS[version](tmp_path / "log.mat", {**columns, "tall": wheels, "wide": wheels.T})
    columns |= {f"{name}[{index + 1}]": wheels[:, index] for name in ["tall", "wide"] for index in range(3)}
    write_csv(tmp_path / "log.csv", columns)
    assert_same(tmp_path, "log.csv", "log.mat", len(columns) - 1)
    assert_same(tmp_path, "log.mat", "log.csv", len(columns) - 1)

    SAVERS[version](tmp_path / "dyno.mat", {"clock": 1000 * TIME, "fast": SPEED, "slow": TIME, "note": "run 7"})
    run = imposed(tmp_path, {"file": "dyno.mat", "time": "clock", "units": {"clock": "ms", "fast": "km/h"}}, 10)
    assert run["inputs.fast"].to_numpy() == pytest.approx(SPEED[::5] / 3.6)


@pytest.mark.parametrize("version", SAVERS)
def test_what_mat_holds_beyond_vectors_is_refused_by_name(version: str, tmp_path: Path) -> None:
    others = {
        "a cell array": np.array([1.0, "two"], dtype=object),
        "text": "run 7",
        "complex": SPEED * 1j,
        "empty": np.zeros(0),
        "in size, but the time has 501 values": SLOW,
        "beyond 2^53": 2**60 + RAW,
    }
    if version != "v7.3":
        others["sparse"] = scipy.sparse.eye(3).tocsc()
    variables = {f"other{index}": value for index, value in enumerate(others.values())}
    SAVERS[version](tmp_path / "log.mat", {**variables, "time": TIME, "speed": SPEED})
    for name, words in zip(variables, others, strict=True):
        message = refusal(tmp_path, "log.mat", "log.mat", "--signals", name)
        assert f"`{name}` " in message and words in message
    refusal(tmp_path, "log.mat", "log.mat")
    write_csv(tmp_path / "log.csv", {"time": TIME, "speed": SPEED})
    assert_same(tmp_path, "log.csv", "log.mat", 1)


@pytest.mark.parametrize("version", SAVERS)
def test_structs_and_simulinks_structure_with_time_are_tables(version: str, tmp_path: Path) -> None:
    signals = np.array([(SPEED, 1.0, "speed"), (RAW, 1.0, "")], [("values", "O"), ("dimensions", "O"), ("label", "O")])
    scope = {"time": TIME, "signals": signals, "blockName": "car/Scope"}
    SAVERS[version](tmp_path / "log.mat", {"scope": scope, "car": {"body": {"mass": 1500.0}}})
    columns = {"time": TIME, "speed": SPEED, "scope.signals[2].values": RAW, "car.body.mass": 1500.0}
    write_csv(tmp_path / "log.csv", columns)
    assert_same(tmp_path, "log.csv", "log.mat", 3)
    assert_same(tmp_path, "log.mat", "log.csv", 3)


@pytest.mark.parametrize("kind", ["mdf", *SAVERS])
def test_a_file_that_is_cut_short_is_refused(kind: str, tmp_path: Path) -> None:
    path = tmp_path / "whole.mat"
    if kind == "mdf":
        write_mdf(path, [Signal(SPEED, TIME, name="speed")], compression=1)
    else:
        SAVERS[kind](path, {"time": TIME, "speed": SPEED})
    whole = path.read_bytes()
    for part in [0.02, 0.3, 0.6, 0.9]:
        (tmp_path / "cut").write_bytes(whole[: int(part * len(whole))])
        assert "cut" in refusal(tmp_path, path.name, "cut")
