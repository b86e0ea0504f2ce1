"""The package as a user installs it: into a new venv, which has no protoc."""

import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
BOT = """
import importlib.resources, importlib.util, sys, rimba
assert rimba.__file__.startswith(sys.prefix)
assert not importlib.util.find_spec("grpc_tools")
assert all(importlib.resources.files(rimba).joinpath(file).is_file() for file in ["py.typed", "v1/round_pb2.pyi"])
print(rimba.Client().predict("0xa11ce", "SUI", 500).call.transfer.amount_raw)
"""


def wheel(folder):
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, PACKAGE], check=True)
    (built,) = folder.glob("rimba-*-py3-none-any.whl")
    return built


def git_url(folder):
    """A repository with the package as it is now, committed or not."""
    shutil.copytree(PACKAGE, folder / "clients/python")
    shutil.copy(PACKAGE / "../../.gitignore", folder)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for arguments in ["init", "add .", "commit --message=package"]:
        subprocess.run([*git, *arguments.split()], cwd=folder, check=True, capture_output=True)
    return f"git+{folder.as_uri()}#subdirectory=clients/python"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Both sources go into one venv, since fetching grpcio is most of an install's time."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    return folder / "bin/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_installed_package_is_typed_and_makes_a_call(source, python, demo, key, tmp_path):
    for package in python.parents[1].glob("lib/*/site-packages/rimba*"):
        shutil.rmtree(package)
    subprocess.run([*PIP, "--python", python, "install", "--no-compile", source(tmp_path / "source")], check=True)
    variables = {"RIMBA_SERVER": demo.url, "RIMBA_API_KEY": key}
    assert subprocess.check_output([python, "-c", BOT], env=variables, cwd=tmp_path, text=True) == "500000000000\n"


def test_oldest_versions_that_are_tested_are_the_oldest_allowed():
    allowed = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]["dependencies"]
    tested = (PACKAGE / "requirements-oldest.txt").read_text().splitlines()
    assert {bound.replace(">=", "==") for bound in allowed} <= set(tested)
