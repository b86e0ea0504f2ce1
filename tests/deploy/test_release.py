"""scripts/release, the workflows that call it, and the systemd unit that it packs."""

import configparser
import hashlib
import re
import shlex
import subprocess
import tarfile
import tomllib
import zipfile

import pytest
from demo import binary
from manifests import ROOT
from processes import Processes, free_port, get_json

WORKFLOWS = sorted((ROOT / ".github/workflows").iterdir())


def release(out, *options):
    command = [ROOT / "scripts/release", "--out", out, *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def program_that_only_says(version, folder):
    program = folder / "program"
    program.write_text(f"#!/bin/sh\necho '{version}'\n")
    program.chmod(0o755)
    return program


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    made = release(out, "--binary", binary())
    assert made.returncode == 0, made.stderr
    return out


@pytest.fixture(scope="module")
def unpacked(files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    (archive,) = files.glob("*.tar.gz")
    subprocess.run(["tar", "-xzf", archive, "-C", folder], check=True)
    return folder / archive.name.removesuffix(".tar.gz")


def test_each_file_has_its_checksum_beside_it(files):
    released = [file for file in files.iterdir() if file.suffix != ".sha256"]
    assert sorted(file.suffix for file in released) == [".gz", ".whl"]
    for file in released:
        expected = f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n"
        assert (files / f"{file.name}.sha256").read_text() == expected


def test_archive_is_named_for_its_binarys_version_and_belongs_to_root(files, unpacked):
    version = subprocess.check_output([unpacked / "rimba", "--version"], text=True).split()[1]
    assert unpacked.name.startswith(f"rimba-{version}-")
    assert {"LICENSE", "README.md", "rimba.toml"} < {file.name for file in unpacked.iterdir()}
    with tarfile.open(files / f"{unpacked.name}.tar.gz") as archive:
        assert {member.uid for member in archive} == {0}


def test_wheel_holds_the_client_and_its_messages(files):
    (wheel,) = files.glob("*.whl")
    with zipfile.ZipFile(wheel) as contents:
        assert {"rimba/client.py", "rimba/v1/round_pb2.py"} < set(contents.namelist())


@pytest.mark.parametrize(
    ("version", "options", "error"),
    [
        ("other 9.9.9", [], "is not rimba"),
        ("rimba 9.9.9", ["--tag", "v9.9.8"], "the binary is 9.9.9"),
        ("rimba 9.9.9", ["--tag", "v9.9.9"], "the Python package has another version"),
        ("rimba 9.9.9", [], "graded no round"),
        ("rimba 9.9.9", ["--publish"], "is not an option"),
    ],
)
def test_wrong_binary_or_tag_releases_nothing(version, options, error, tmp_path):
    refused = release(tmp_path / "out", "--binary", program_that_only_says(version, tmp_path), *options)
    assert refused.returncode == 1
    assert error in refused.stderr
    assert not (tmp_path / "out").exists()


def test_units_command_keeps_its_ledger_across_a_clean_stop(unpacked, tmp_path):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(ROOT / "systemd/rimba.service")
    service, port = unit["Service"], free_port()
    state = f"/var/lib/{service['StateDirectory']}"
    places = {"/usr/local/bin/rimba": unpacked / "rimba", state: tmp_path / "state"}
    command = [places.get(word, word) for word in shlex.split(service["ExecStart"])]
    assert set(places.values()) < set(command)
    command += ["--demo", "--speed", "300", "--listen", "127.0.0.1:0", "--http-listen", f"127.0.0.1:{port}"]
    with Processes(tmp_path) as processes:
        processes.start("first", command, {})
        url = f"http://127.0.0.1:{port}/v1"
        graded = processes.until("a graded round", lambda: get_json(f"{url}/rounds?state=ROUND_STATE_NO").get("rounds"))
        assert processes.stop("first", int(service["TimeoutStopSec"])) == 0
        processes.start("second", command, {})
        call = graded[0]["call"]
        kept = processes.until("the round", lambda: get_json(f"{url}/resolve?round_id={call['roundId']}").get("round"))
        assert kept["call"]["createdAt"] == call["createdAt"]


def test_workflows_pass_actionlint():
    linted = subprocess.run(["actionlint", *WORKFLOWS], cwd=ROOT, capture_output=True, text=True, check=False)
    assert linted.returncode == 0, linted.stdout + linted.stderr


@pytest.mark.parametrize("workflow", WORKFLOWS, ids=lambda workflow: workflow.name)
def test_workflow_has_the_rust_that_the_workspace_asks_for(workflow):
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["rust-version"]
    assert re.findall(r'(?:rust:|RUSTUP_TOOLCHAIN: ")([\d.]+)', workflow.read_text()) == [version]
