"""Where runs are kept: a results folder, or memory."""

import errno
import itertools
import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from acpx.settings.config import Config
from acpx.settings.errors import InputError
from acpx.settings.runs import Run, named_apart
from acpx.store.files import OwnFiles
from acpx.store.first_release import files_of_first_release
from acpx.store.record import DamagedFile, ForeignFile, Record, read_record, write_record
from acpx.store.start import Start

log = logging.getLogger("acpx")
SECONDS_BETWEEN_SAVES = 20.0
REPORTED = ("report.md", "summary.csv")
"""The files that every study ends by writing."""


class Memory:
    """Keeps runs for as long as the process lives."""

    def __init__(self) -> None:
        self._records: dict[str, Record] = {}

    @contextmanager
    def claim(self, run: Run) -> Iterator[bool]:
        yield True

    def read(self, run: Run) -> Record | None:
        return self._records.get(run.name)

    def write(self, record: Record) -> None:
        self._records[record.run.name] = record

    def records(self, warn: bool = True) -> list[Record]:
        return list(self._records.values())


class Folder:
    """A set of runs on disk. Any number of commands may work in it at once.

    A run's file says itself that it is one. Every other file is written through `own`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.own = OwnFiles(self.path)

    def file_of(self, run: Run) -> Path:
        return self.path / "runs" / f"{run.name}.npz"

    def lock(self, name: str = "folder") -> FileLock:
        """A lock that dies with its process. The default one guards the files that all runs share."""
        return FileLock(self.path / ".locks" / name, fallback_to_soft=False)  # A marker file would outlive it.

    @contextmanager
    def claim(self, run: Run) -> Iterator[bool]:
        """Hold a run's lock, and say True; or say False, if another command has it."""
        lock = self.lock(run.name)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    def read(self, run: Run) -> Record | None:
        """The whole record of a claimed run, if it has one. A damaged file is set aside."""
        path = self.file_of(run)
        try:
            record = read_record(path)
        except FileNotFoundError:
            return None
        except ForeignFile as error:
            raise InputError(f"{error}: move it away") from None
        except DamagedFile as damage:
            log.warning("%s. It is set aside as %s, and the run starts again.", damage, _set_aside(path).name)
            return None
        if record.run.fingerprint != run.fingerprint:
            raise InputError(f"{path} holds another run than its name says: move it away")
        return record

    def write(self, record: Record) -> None:
        """Store a claimed run."""
        try:
            write_record(self.file_of(record.run), record)
        except PermissionError as error:  # On Windows, a notebook that has the file open.
            if record.finished:
                raise
            log.warning("%s could not be saved this time: %s", record.run.name, error)

    def records(self, warn: bool = True) -> list[Record]:
        """Every sound run in the folder, without its arrays, and with the length that was last asked of it."""
        asked = self.asked()
        return [
            replace(record, run=replace(record.run, length=asked[record.run.name]))
            if record.run.name in asked and not record.reached
            else record
            for record in self._stored(warn, verify=True)
        ]

    def _stored(self, warn: bool = False, verify: bool = False) -> list[Record]:
        found = {}
        for path in sorted((self.path / "runs").glob("[!.]*.npz")):
            try:
                record = read_record(path, only=(), verify=verify)
            except DamagedFile as damage:
                log.log(logging.WARNING if warn else logging.DEBUG, "%s. It is left out.", damage)
                continue
            if path.stem == record.run.name or record.run.name not in found:  # A copy is not another repeat.
                found[record.run.name] = record
        return list(found.values())

    def named_here(self, runs: Sequence[Run]) -> list[Run]:
        """The runs, under the names that they have in this folder."""
        return named_apart(runs, (record.run for record in self._stored()))

    def asked(self) -> dict[str, int]:
        """The runs that the latest command asked for, and their lengths. It tells which have not started."""
        with suppress(OSError, ValueError):  # The runs' own files are the truth.
            asked = json.loads((self.path / "asked.json").read_bytes())
            if isinstance(asked, dict) and all(
                re.search("-[0-9a-f]{8,}$", name) and isinstance(length, int) for name, length in asked.items()
            ):
                return asked
        return {}

    def check_writable(self, *names: str) -> None:
        """Make the folder if need be. Refuse it if a file of the user's has one of these names."""
        paths = [self.path / name for name in names]
        try:
            if not (self.path / "runs").is_dir():
                self.own.require_free(*paths)  # Before anything is left among the user's files.
            for name in ("runs", ".locks"):
                (self.path / name).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path / "runs").close()
            with self.lock():
                if not self.own.receipts.exists():
                    self._begin_receipts()
                if (asked := self.path / "asked.json") in paths and self.own.once_wrote(asked):
                    self._clear(asked)
                self.own.require_free(*paths)
        except OSError as error:
            why = "its file system has no flock" if error.errno == errno.ENOSYS else error.strerror
            raise InputError(f"cannot write to the results folder {self.path} (--out): {why}") from None

    def _begin_receipts(self) -> None:
        """A folder that has runs and no receipts is the first release's. Edits to its report cannot be told."""
        for path in list(files_of_first_release(self.path)) if self.asked() or self._stored() else ():
            if path.name in REPORTED:
                log.info("The earlier %s is kept as %s.", path.name, shutil.copy2(path, _unused(path)))
            self.own.adopt(path)
        self.own.receipts.mkdir(exist_ok=True)

    def _clear(self, path: Path) -> None:
        if not self.own.is_free(path):
            log.warning("%s is damaged. It is set aside as %s.", path, _set_aside(path).name)

    def create(self, kind: str) -> list[Record]:
        """Make the folder ready for runs of this kind, and give those that it has."""
        self.check_writable(*REPORTED, "asked.json")
        records = self._stored()
        if others := {record.kind for record in records} - {kind}:
            raise InputError(f"{self.path} holds {others.pop()}: give the {kind} a folder of their own with --out")
        return records

    def announce(self, config: Config, runs: Sequence[Run], start: Start | None) -> None:
        """Record what is now asked of the folder."""
        with self.lock():
            if start:
                self._keep_start(start)
            self._keep_config(config.to_toml().encode())
            self.own.write_text(self.path / "asked.json", json.dumps({run.name: run.length for run in runs}, indent=0))
        self._relabel(runs)

    def _keep_start(self, start: Start) -> None:
        path = self.path / start.file_name
        with suppress(FileNotFoundError, DamagedFile):
            if Start(read_record(path)).digest == start.digest:
                return
        write_record(path, start.record, self.own.write)

    def _keep_config(self, text: bytes) -> None:
        """As config.toml, once the earlier one has a number. If that file is the user's, this one gets the number."""
        current = self.path / "config.toml"
        if current.is_file() and current.read_bytes() == text:
            return
        if not self.own.is_free(current):
            log.info("%s is left as it is. This command's settings are in %s.", current, self._numbered(text))
            return
        if current.exists():
            self._numbered(current.read_bytes())
        self.own.write(current, lambda file: file.write(text))

    def _numbered(self, text: bytes) -> Path:
        """The config-N.toml that holds this text. It is written if there is none."""
        for path in self.path.glob("config-*.toml"):
            if path.is_file() and path.read_bytes() == text:
                return path
        self.own.write(path := _unused(self.path / "config.toml"), lambda file: file.write(text))
        return path

    def _relabel(self, runs: Sequence[Run]) -> None:
        """Give stored runs the variant that their settings now have, in every repeat."""
        variants = {frozenset(run.settings.items()): run.variant for run in runs}
        by_name = {run.name: run.variant for run in runs}
        for run in (record.run for record in self._stored()):
            variant = by_name.get(run.name, variants.get(frozenset(run.settings.items()), run.variant))
            if variant != run.variant:
                with self.claim(run) as ours:
                    if ours and (record := self.read(run)):
                        self.write(replace(record, run=replace(record.run, variant=variant)))


def edited(record: Record, keys: Sequence[str]) -> InputError:
    """The refusal to go on from a stored run, whose parts at these settings now act otherwise."""
    parts = " or ".join(f"{key} = {record.run.settings[key]}" for key in keys)
    return InputError(
        f"{parts} has been edited since it made {record.path or record.run.name}, and now acts otherwise. "
        "Restore the code, or give another folder with --out."
    )


def _set_aside(path: Path) -> Path:
    return path.replace(_unused(path.with_suffix(".damaged")))


def _unused(path: Path) -> Path:
    """The first of name-1, name-2 and so on that does not exist."""
    return next(free for n in itertools.count(1) if not os.path.lexists(free := path.with_stem(f"{path.stem}-{n}")))


Store = Folder | Memory
