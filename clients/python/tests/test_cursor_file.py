"""Cursor files as operators lay them out."""

import asyncio
import codecs
import os
import subprocess
import sys
from itertools import islice

import pytest

import rimba


@pytest.fixture
def ledger(client):
    return [event.cursor for event in islice(client.follow(after_cursor="0"), 3)]


@pytest.fixture(params=["blocking", "asyncio"])
def follow(request, client, demo, key):
    """Gives the cursors of the first `count` events, of which all but the last are finished."""

    def blocking(file, count):
        return [event.cursor for event in islice(client.follow(file, after_cursor="0"), count)]

    async def awaited(file, count):
        events = rimba.AsyncClient(demo.url, api_key=key).follow(file, after_cursor="0")
        return [(await anext(events)).cursor for _ in range(count)]

    return blocking if request.param == "blocking" else lambda *arguments: asyncio.run(awaited(*arguments))


@pytest.mark.parametrize("target_exists", [True, False])
def test_symbolic_link_stays_and_its_target_is_written(follow, ledger, tmp_path, target_exists):
    link, target = tmp_path / "bot.cursor", tmp_path / "volume/kept"
    target.parent.mkdir()
    link.symlink_to("volume/kept")
    if target_exists:
        target.write_text("0")
    follow(link, 3)
    assert link.is_symlink()
    assert target.read_text() == ledger[1]


def test_missing_folder_is_refused_before_the_first_event(follow, tmp_path):
    with pytest.raises(FileNotFoundError, match=f"bot.cursor cannot be used.* Create the folder {tmp_path}/state$"):
        follow(tmp_path / "state/bot.cursor", 1)


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.symlink_to(path)], ids=["dir", "fifo", "loop"])
def test_what_is_not_a_file_is_refused(follow, tmp_path, make):
    make(tmp_path / "bot.cursor")
    with pytest.raises(OSError, match="bot.cursor cannot be used: It is not a regular file"):
        follow(tmp_path / "bot.cursor", 1)


def test_one_file_bind_mount_is_refused_before_the_first_event(demo, key, tmp_path):
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if sys.platform != "linux" or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this needs a mount namespace")
    (tmp_path / "kept").write_text("0")
    (tmp_path / "bot.cursor").touch()
    bot = f"import rimba; print(next(rimba.Client({demo.url!r}, api_key={key!r}).follow('bot.cursor')))"
    command = [*unshare, 'mount --bind kept bot.cursor && exec "$0" -c "$1"', sys.executable, bot]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "Mount its folder instead" in ran.stderr
    assert not ran.stdout
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"kept": "0", "bot.cursor": ""}


@pytest.mark.parametrize(("before", "after"), [(b"", b""), (b"", b"\n"), (codecs.BOM_UTF8, b"\r\n")])
def test_saved_cursor_is_read_with_or_without_a_byte_order_mark(follow, ledger, tmp_path, before, after):
    file = tmp_path / "bot.cursor"
    file.write_bytes(before + ledger[0].encode() + after)
    assert follow(file, 2) == ledger[1:]


def test_file_that_holds_no_cursor_is_named_and_left_as_it_was(follow, tmp_path):
    file = tmp_path / "bot.cursor"
    file.write_text("0\n", encoding="utf-16")
    with pytest.raises(rimba.RimbaError, match=f"INVALID_ARGUMENT.* delete {file} "):
        follow(file, 1)
    assert file.read_text(encoding="utf-16") == "0\n"


def test_save_keeps_the_mode_and_clears_a_crashs_draft(follow, ledger, tmp_path):
    file = tmp_path / "bot.cursor"
    file.touch(0o600)
    (tmp_path / "bot.cursor.new").write_text("12")
    follow(file, 2)
    assert (file.read_text(), file.stat().st_mode & 0o777) == (ledger[0], 0o600)
    assert list(tmp_path.iterdir()) == [file]
