"""The file in which `follow` keeps its place."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from boltons.fileutils import atomic_save

_WRITABLE = "The file must be readable and its folder writable, since each save replaces the file"
_ADVICE = {
    errno.ENOENT: "Create the folder {folder}",
    errno.EBUSY: "A file that is mounted by itself cannot be replaced. Mount its folder instead",
    errno.EACCES: _WRITABLE,
    errno.EPERM: _WRITABLE,
    errno.EROFS: _WRITABLE,
}


class CursorFile:
    """Opening one tries a save, so that a file that cannot be kept is refused before the first event.

    Attributes:
        path: The file as the caller named it.
        cursor: What it holds. Empty if there is no cursor yet.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        # A rename onto a symbolic link would replace the link, and leave its target behind.
        self._target = Path(os.path.realpath(path))
        with self._explained():
            if not os.path.lexists(self._target):
                content = b""
                self._replace(content)
                self._target.unlink()
            elif self._target.is_file():
                content = self._target.read_bytes()
                self._replace(content)
            else:
                raise OSError(errno.EINVAL, "It is not a regular file")
        self.cursor = content.decode("utf-8-sig", errors="replace").strip()

    def save(self, cursor: str) -> None:
        """A crash leaves the old cursor or the new one, and never half of one."""
        if cursor != self.cursor:
            with self._explained():
                self._replace(cursor.encode())
            self.cursor = cursor

    def _replace(self, content: bytes) -> None:
        with atomic_save(str(self._target), part_file=f"{self._target.name}.new", overwrite_part=True) as draft:
            assert draft is not None
            draft.write(content)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = _ADVICE.get(error.errno or 0, "").format(folder=self._target.parent)
            cause = ". ".join(filter(None, [error.strerror, advice]))
            raise OSError(error.errno, f"the cursor file {self.path} cannot be used: {cause}") from error
