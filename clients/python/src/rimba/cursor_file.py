"""The file in which `follow` keeps its place."""

import os
from pathlib import Path


def read(path: Path) -> str:
    """The saved cursor, or an empty string if there is none yet."""
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except FileNotFoundError:
        return ""


def write(path: Path, cursor: str) -> None:
    """Replaces the file by a rename, so that a crash leaves the old cursor or the new one, and never half of one."""
    draft = path.with_name(f"{path.name}.new")
    with draft.open("w", encoding="utf-8") as file:
        file.write(cursor)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
