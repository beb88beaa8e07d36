"""Modules under Wine, and behind an sshd on loopback. It needs root, OpenSSH, Wine, and adioss.exe as $ADIOSS_EXE."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pytest
from chain import PROBE, Chain, assert_diagnosed, finish
from slurm_cluster import free_ports, wait_until


class Sshd:
    """It takes the key `own` for any command, and the key `customer` only for the host of `kept.fmu`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_ports("127.0.0.1", 1)[0]
        folder.mkdir()
        for name in ["server", "own", "customer"]:
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
        server, own, customer = ((folder / f"{name}.pub").read_text() for name in ["server", "own", "customer"])
        forced = f'restrict,command="{os.environ["ADIOSS"]} host --fmu {folder}/kept.fmu"'
        (folder / "authorized").write_text(f"{own}{forced} {customer}")
        (folder / "known").write_text(f"[127.0.0.1]:{self.port} {server}")
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": folder / "server",
            "AuthorizedKeysFile": folder / "authorized",
            "PidFile": "none",
            "StrictModes": "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "SetEnv": f"HOME={folder} TMPDIR={folder}",
        }
        (folder / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        Path("/run/sshd").mkdir(exist_ok=True)
        self.process = subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", folder / "sshd_config", "-E", folder / "log"])
        wait_until(self.is_listening, 30)

    def is_listening(self) -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def ssh(self, key: str) -> list[str]:
        options = [f"UserKnownHostsFile={self.folder}/known", "BatchMode=yes", "IdentitiesOnly=yes"]
        command = ["ssh", "-T", "-F", "none", "-i", str(self.folder / key), "-p", str(self.port)]
        return [*command, *(f"-o{option}" for option in options), f"{getpass.getuser()}@127.0.0.1"]

    def host(self) -> list[str]:
        return [*self.ssh("own"), os.environ["ADIOSS"], "host"]

    def descendants(self, program: str) -> list[int]:
        """Itself too."""
        rows = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                name, rest = (process / "stat").read_text().split("(", 1)[1].rsplit(")", 1)
                rows.append((int(process.name), int(rest.split()[1]), name))
        family = {self.process.pid}
        while children := {pid for pid, parent, _ in rows if parent in family} - family:
            family |= children
        return [pid for pid, _, name in rows if pid in family and name.startswith(program)]

    def signal(self, number: int) -> None:
        for pid in self.descendants("sshd") if self.process.poll() is None else []:
            with suppress(ProcessLookupError):
                os.kill(pid, number)


@pytest.fixture
def sshd(tmp_path: Path) -> Iterator[Sshd]:
    server = Sshd(tmp_path / "far")
    yield server
    server.signal(signal.SIGKILL)
    server.process.wait()


def give_host(chain: Chain, module: str, command: list[str]) -> None:
    workflow = chain.folder / "w.yaml"
    workflow.write_text(workflow.read_text().replace(f"  {module}: {{", f"  {module}: {{host: {json.dumps(command)}, "))


def table(chain: Chain, store: str) -> bytes:
    finish(chain.start("run", "w.yaml", "--update=all", "-o", "out.csv", f"--store={store}"))
    return (chain.folder / "out.csv").read_bytes()


def test_a_module_behind_sshd_gives_the_local_table_and_verdict(tmp_path: Path, sshd: Sshd) -> None:
    chain = Chain(tmp_path, {}, kind="lag")
    local = table(chain, "local")
    give_host(chain, "c", sshd.host())
    assert table(chain, "remote") == local and len({row.split(b",")[-1] for row in local.splitlines()}) > 60
    assert json.loads(finish(chain.start("diagnose", "w.yaml", "--json"))[0])["culprits"] == ["a", "c"]
    assert len([file for file in (sshd.folder / ".cache/adioss/host").iterdir() if not file.suffix]) == 2


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_an_sshd_that_dies_or_freezes_in_mid_run_gives_exit_4(tmp_path: Path, sshd: Sshd, number: int) -> None:
    chain = Chain(tmp_path, {}, burn=0.5, logs=1)
    give_host(chain, "c", sshd.host())
    adioss = chain.start("run", "w.yaml", "--update=all", "--fmu-log=log", "--timeout=10")
    wait_until(lambda: any(b"y at time" in file.read_bytes() for file in tmp_path.glob(".adioss/**/*.messages")))
    hosts = sshd.descendants("adioss")
    sshd.signal(number)
    assert "its host" in finish(adioss, 4)[1]
    sshd.signal(signal.SIGKILL)
    assert len(hosts) == 2
    wait_until(lambda: not chain.processes() and not list(sshd.folder.glob("adioss-host-*")), 30)


def test_a_forced_command_serves_one_fmu_and_the_gate_names_its_update(tmp_path: Path, sshd: Sshd) -> None:
    chain = Chain(tmp_path, {})
    shutil.copy(tmp_path / "old.fmu", sshd.folder / "kept.fmu")
    finish(chain.start("describe", "-o", "served.fmu", "--", *sshd.ssh("customer")))
    workflow = tmp_path / "w.yaml"
    workflow.write_text(workflow.read_text().replace("c: {fmu: old.fmu", "c: {fmu: served.fmu"))
    # Whatever command the customer asks for, it gets the forced one.
    give_host(chain, "c", [*sshd.ssh("customer"), os.environ["ADIOSS"], "host"])
    finish(chain.start("baseline", "w.yaml"))
    finish(chain.start("regress", "w.yaml"))
    assert "its host" in finish(chain.start("run", "w.yaml", "--update=c"), 4)[1]
    shutil.copy(tmp_path / "c.fmu", sshd.folder / "kept.fmu")
    assert json.loads(finish(chain.start("regress", "w.yaml", "--json"), 1)[0])["failure"]["module"] == "c"


def windows_chain(folder: Path, names: list[str], **settings_of_c: object) -> Chain:
    """These FMUs have only a Windows binary, and adioss.exe is on the PATH."""
    path = f"{Path(os.environ['ADIOSS_EXE']).parent}{os.pathsep}{os.environ['PATH']}"
    chain = Chain(folder, {"PATH": path}, **settings_of_c)
    # Debian's Wine keeps its server's socket there.
    chain.environment["TMPDIR"] = os.environ.get("TMPDIR", "/tmp")
    subprocess.run(
        ["x86_64-w64-mingw32-gcc", "-shared", "-static-libgcc", "-o", folder / "probe.dll", PROBE], check=True
    )
    for name in names:
        with zipfile.ZipFile(folder / name) as linux:
            kept = {entry: linux.read(entry) for entry in linux.namelist() if not entry.startswith("binaries")}
        with zipfile.ZipFile(folder / name, "w") as windows:
            windows.write(folder / "probe.dll", "binaries/win64/probe.dll")
            for entry, content in kept.items():
                windows.writestr(entry, content)
    return chain


def test_a_vehicle_of_linux_and_windows_fmus_gives_the_all_linux_verdict(tmp_path: Path) -> None:
    chain = windows_chain(tmp_path, [])
    linux = json.loads(finish(chain.start("demo", "vehicle", "--json"))[0])
    subprocess.run(["wine", os.environ["ADIOSS_EXE"], "demo", "windows", "--quiet"], cwd=tmp_path, check=True)
    for fmu in ["battery-1.0", "battery-1.1", "motor-1.1", "glider-1.0"]:
        shutil.copy(tmp_path / f"windows/fmus/{fmu}.fmu", tmp_path / "vehicle/fmus")
    mixed = json.loads(finish(chain.start("diagnose", "vehicle/workflow.yaml", "--json"))[0])
    assert (mixed["verdict"], mixed["culprits"]) == (linux["verdict"], linux["culprits"])
    assert mixed["culprits"] == ["battery", "motor"]
    for ours, theirs in zip(mixed["kpis"], linux["kpis"], strict=True):
        assert ours["shares"] == pytest.approx(theirs["shares"], rel=1e-6, abs=1e-9)


def test_wine_can_be_named_as_the_host(tmp_path: Path) -> None:
    chain = windows_chain(tmp_path, ["c.fmu"])
    shutil.copy(os.environ["ADIOSS_EXE"], tmp_path / "adioss.exe")
    with zipfile.ZipFile(tmp_path / "old.fmu", "a") as both:
        both.write(tmp_path / "probe.dll", "binaries/win64/probe.dll")
    give_host(chain, "c", ["wine", "adioss.exe", "host"])
    assert_diagnosed(finish(chain.start("diagnose", "w.yaml", "--json"))[0])


def test_a_crash_under_wine_is_the_modules(tmp_path: Path) -> None:
    chain = windows_chain(tmp_path, ["c.fmu"], fault="crash", fault_time=1)
    report = json.loads(finish(chain.start("diagnose", "w.yaml", "--json"), 3)[0])
    assert report["culprits"] == ["c"] and "crashed (exception 0xC0000005: access violation)" in report["reason"]
