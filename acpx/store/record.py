"""A run's file, which is both its result and its checkpoint. No JAX is needed to read one."""

import json
import platform
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

import acpx
from acpx.settings.errors import InputError
from acpx.settings.runs import Run
from acpx.settings.section import plain
from acpx.store.files import Writer, write_atomically

FORMAT = 2


class DamagedFile(InputError):
    """A file that should hold a run and cannot be read as one."""


class ForeignFile(DamagedFile):
    """A sound archive that holds something other than a run."""


@dataclass(frozen=True)
class Record:
    """How far a run has come, and what it found."""

    kind: str
    run: Run
    done: int  # In the units of the run's length.
    facts: Mapping[str, Any]  # Success, the versions that made it, and the like.
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    path: Path | None = None  # Where the arrays are, if they have not all been read.
    format: int = FORMAT  # A run that is only copied or relabelled keeps its own.

    @property
    def finished(self) -> bool:
        return (self.reached or self.done >= self.run.length) and self.facts.get("confirmed", True)

    @property
    def reached(self) -> bool:
        """Whether it ended at its target."""
        return self.facts.get("reached") is not None

    @property
    def allowed(self) -> int:
        """The length that its result stands for. A run that ended at its target is a result for all it was allowed."""
        return max(self.done, self.run.length) if self.reached else self.done

    def whole(self) -> "Record":
        """With its arrays. It is all read afresh, so the facts match the arrays even if the run has moved on."""
        return self if self.path is None else read_record(self.path)

    def with_arrays(self, names: Collection[str]) -> "Record":
        """Like `whole`, but quicker: the other arrays may be left unread."""
        return self if self.path is None else read_record(self.path, only=names, verify=False)

    @property
    def success(self) -> float:
        """The champion's. NaN if it has none."""
        return np.nan if self.facts["success"] is None else self.facts["success"]

    @property
    def search_success(self) -> float:
        """The search's own figure for the champion, which format 1 did not keep."""
        found = self.facts.get("search_success", self.success)
        return np.nan if found is None else found

    @property
    def genome(self) -> np.ndarray:
        """The champion's, from a whole record. In format 1 a genome is always the weights, end to end."""
        if "search.champion" in self.arrays:
            return self.arrays["search.champion"]
        return np.concatenate([weights.ravel() for weights in self.weights.values()])

    @property
    def weights(self) -> dict[str, np.ndarray]:
        """The champion's, from a whole record."""
        return {name: self.arrays[name] for name in self.facts["weights"]}


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("jax", "jaxlib", "numpy", "optax")}
    return {"acpx": acpx.__version__, "python": platform.python_version(), **libraries}


def write_record(path: Path, record: Record, write: Writer = write_atomically) -> None:
    run = record.run
    meta = {
        "format": record.format,
        "kind": record.kind,
        "run": run.name,
        "identity": run.identity,
        "repeat": run.repeat,
        "variant": run.variant,
        "done": record.done,
        "asked": run.length,
        "settings": run.settings,
        **record.facts,
    }
    arrays: dict[str, Any] = {"meta": np.array(json.dumps(meta)), **record.arrays}
    write(path, lambda file: np.savez(file, **arrays))


def read_record(path: Path, only: Collection[str] | None = None, verify: bool = True) -> Record:
    """Read a run's file, with all its arrays or `only` these. To `verify` is to test every array's checksum."""
    with path.open("rb") as stream:  # A file that cannot be opened is not damaged, and must not be set aside.
        try:
            file = np.load(stream, allow_pickle=False)
            if verify and not _is_sound(file.zip):
                raise BadZipFile
            if "meta" not in file:
                raise ForeignFile(f"{path} is not a run's file")
            meta = json.loads(file["meta"].item())
            if (found := meta.pop("format")) <= FORMAT:
                settings = {key: plain(value) for key, value in meta.pop("settings").items()}
                name, identity, length, repeat, variant, kind, done = map(
                    meta.pop, ("run", "identity", "asked", "repeat", "variant", "kind", "done")
                )
                run = Run(name, identity, settings, length, repeat, variant)
                arrays = {name: file[name] for name in (file.files if only is None else only) if name != "meta"}
                return Record(kind, run, done, meta, arrays, None if only is None else path, found)
        except (MemoryError, ForeignFile):
            raise
        except Exception as error:  # Damage surfaces as any of a dozen errors from zipfile, NumPy and json.
            raise DamagedFile(f"{path} is damaged, or is not a run's file ({type(error).__name__})") from error
    raise InputError(f"{path} is in format {found}, and this acpx reads up to format {FORMAT}: upgrade acpx")


def _is_sound(archive: ZipFile) -> bool:
    """The index has no checksum. Damage to it can give two arrays one name, or turn the later ones into a comment."""
    listed = {entry.filename for entry in archive.infolist() if not entry.comment}
    return len(listed) == len(archive.infolist()) and archive.testzip() is None
