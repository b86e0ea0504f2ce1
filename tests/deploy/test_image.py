"""The Dockerfile's build context, put together without a container engine."""

import fnmatch
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from manifests import ROOT


def lines(name):
    text = (ROOT / name).read_text().splitlines()
    return [line for line in text if line and not line.startswith("#")]


def copies():
    """Each source that comes from the context, and where it lands."""
    for line in lines("Dockerfile"):
        if line.startswith("COPY ") and "--from=" not in line:
            *sources, destination = line.split()[1:]
            for source in sources:
                yield source, destination + source if destination.endswith("/") else destination


def is_ignored(path):
    """Docker's rule: the last pattern that matches the path, or a folder above it, decides."""
    ignored = False
    for line in lines(".dockerignore"):
        pattern = line.removeprefix("!").split("/")
        if pattern[0] == "**":
            (name,) = pattern[1:]
            matches = bool(fnmatch.filter(path.parts, name))
        else:
            matches = len(path.parts) >= len(pattern) and all(map(fnmatch.fnmatchcase, path.parts, pattern))
        if matches:
            ignored = not line.startswith("!")
    return ignored


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    """The build stage's working folder. Docker copies a link as a link."""
    stage = tmp_path_factory.mktemp("stage").resolve()
    for source, destination in copies():
        for file in [ROOT / source, *(ROOT / source).rglob("*")]:
            if file.is_file() and not is_ignored(file.relative_to(ROOT)):
                copy = stage / destination / file.relative_to(ROOT / source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy, follow_symlinks=False)
    return stage


def test_every_copy_source_is_in_the_context(stage):
    assert list(copies())
    assert [source for source, landed in copies() if not (stage / landed).exists()] == []


@pytest.mark.parametrize("path", [".git/config", ".env", "target/debug/rimba", "rimba-data/store"])
def test_context_leaves_out_what_is_private_or_large(path):
    assert is_ignored(Path(path))


def test_every_link_leads_to_a_copied_file(stage):
    assert (stage / "crates/runtime/rimba.toml").is_file()
    for link in filter(Path.is_symlink, stage.rglob("*")):
        assert link.exists() and link.resolve().is_relative_to(stage), link


def test_cargo_finds_every_package_and_its_sources(stage):
    cargo = os.environ.get("CARGO", "cargo")
    command = [cargo, "metadata", "--format-version=1", "--no-deps", "--locked", "--offline"]
    packages = json.loads(subprocess.check_output(command, cwd=stage))["packages"]
    assert "rimba" in [package["name"] for package in packages]
    for package in packages:
        for dependency in package["dependencies"]:
            assert "path" not in dependency or Path(dependency["path"]).is_dir()
        for target in package["targets"]:
            if target["kind"] not in (["test"], ["bench"], ["example"]):
                assert Path(target["src_path"]).is_file()
    assert (stage / "build.rs").is_file() and (stage / "Cargo.lock").is_file()


def test_every_file_that_the_build_reads_is_copied(stage):
    read = [stage / file.relative_to(ROOT) for file in (ROOT / "proto").rglob("*.proto")]
    for source in stage.rglob("*.rs"):
        if "tests" not in (*source.relative_to(stage).parts, source.stem):
            named = re.findall(r'include_(?:str|bytes)!\(\s*"([^"]+)"', source.read_text())
            read += [source.parent / name for name in named]
    assert any(file.name == "rimba.toml" for file in read)
    assert [file for file in read if not file.is_file()] == []


def test_builder_has_the_rust_that_the_workspace_asks_for():
    (version,) = re.findall(r'rust-version = "(.+)"', (ROOT / "Cargo.toml").read_text())
    assert lines("Dockerfile")[0].startswith(f"FROM rust:{version}-")
