"""Writing files: whole or not at all, and in a results folder never over what acpx did not write."""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from acpx.settings.errors import InputError

Fill = Callable[[IO[bytes]], object]
"""Writes a file's contents."""
Writer = Callable[[Path, Fill], None]
SECONDS_FOR_READERS = 5.0


def write_atomically(path: Path, fill: Fill) -> None:
    """After a crash or a full disk, `path` is the old file or the new. The caller holds a lock on it."""
    draft = path.with_name(f".{path.name}.acpx-draft")
    try:
        with draft.open("w+b") as file:
            fill(file)
            file.flush()
            os.fsync(file.fileno())
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses to replace a file while another process has it open."""
    deadline = time.monotonic() + SECONDS_FOR_READERS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return os.replace(draft, path)
        time.sleep(0.05)
    os.replace(draft, path)


def write_text(path: Path, text: str) -> None:
    write_atomically(path, lambda file: file.write(text.encode()))


class OwnFiles:
    """The files under `root` that are as acpx wrote them. It replaces and removes no others.

    Each has a receipt, which holds the hash of its contents. A file that was edited since is the user's.
    """

    def __init__(self, root: Path) -> None:
        self.root, self.receipts = root, root / ".written"

    def owns(self, path: Path) -> bool:
        return self.once_wrote(path) and path.is_file() and _hash_of(path) in self._receipt(path).read_text().split()

    def once_wrote(self, path: Path) -> bool:
        return self._receipt(path).exists()

    def is_free(self, path: Path) -> bool:
        """Whether writing it would destroy nothing of the user's."""
        return not os.path.lexists(path) or self.owns(path)

    def require_free(self, *paths: Path) -> None:
        for path in paths:
            if not self.is_free(path):
                why = "has been changed since acpx wrote it" if self.once_wrote(path) else "was not written by acpx"
                raise InputError(f"{path} {why}, and would be replaced: rename or move it, or use another folder")

    def write(self, path: Path, fill: Fill) -> None:
        """Write a file of the folder, or refuse. The caller holds a lock on it."""
        self.require_free(path)
        path.parent.mkdir(parents=True, exist_ok=True)

        def fill_and_sign(file: IO[bytes]) -> None:
            fill(file)
            file.seek(0)
            self._sign(path, _hash(file))

        write_atomically(path, fill_and_sign)

    def write_text(self, path: Path, text: str) -> None:
        self.write(path, lambda file: file.write(text.encode()))

    def remove(self, path: Path) -> None:
        """Remove the file, unless it is the user's."""
        if self.owns(path):
            path.unlink()
            self._receipt(path).unlink()

    def adopt(self, path: Path) -> None:
        """Take a file as acpx's own."""
        self._sign(path)

    def _sign(self, path: Path, *coming: str) -> None:
        """The present contents stay on the receipt, so that a crash before they are replaced disowns nothing."""
        present = [_hash_of(path)] if path.exists() else []
        self._receipt(path).parent.mkdir(parents=True, exist_ok=True)
        write_text(self._receipt(path), "\n".join([*present, *coming]))

    def _receipt(self, path: Path) -> Path:
        return self.receipts / f"{path.relative_to(self.root)}.sha256"


def _hash(file: IO[bytes]) -> str:
    return hashlib.file_digest(cast(Any, file), "sha256").hexdigest()


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return _hash(file)
