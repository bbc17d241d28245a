"""What studies of every kind have in common."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from acpx.settings.config import Config
from acpx.settings.errors import InputError, suggest
from acpx.settings.parts import Parts
from acpx.settings.section import plain
from acpx.store.evidence import differing_parts
from acpx.store.folder import REPORTED, Folder, edited
from acpx.store.record import Record, write_record
from acpx.store.start import Start
from acpx.store.tables import cell, in_order, to_csv

if TYPE_CHECKING:
    from acpx.analysis.comparison import Design

log = logging.getLogger("acpx")


class Results(ABC):
    """A set of runs. `folder` is where they are kept, if anywhere."""

    SORTED_BY: ClassVar[tuple[str, ...]]  # The settings that order its runs.
    MEASURE: ClassVar[str] = "success"  # The column of the summary that comparisons are of.

    def __init__(
        self,
        records: Sequence[Record],
        folder: Path | None = None,
        not_started: int = 0,
        parts: Parts | None = None,
        config: Config | None = None,
        start: Start | None = None,
    ) -> None:
        self.folder = folder
        self._records = {record.run.name: record for record in in_order(records, self.SORTED_BY)}
        self._not_started, self._parts, self._config, self._start = not_started, parts or Parts(), config, start

    @classmethod
    def of_folder(cls, folder: Folder, records: Sequence[Record], parts: Parts | None = None) -> Self:
        return cls(records, folder.path, len(folder.asked().keys() - {record.run.name for record in records}), parts)

    @classmethod
    def rebuild(cls, folder: Folder, must_report: bool = False, only_if_finished: bool = False) -> None:
        """Write the files that are made from the runs. Unless it `must`, a report that fails is only a warning."""
        folder.check_writable(*REPORTED)
        with folder.lock():
            study = cls.of_folder(folder, folder.records(warn=not must_report))
            try:
                folder.own.write_text(folder.path / "summary.csv", to_csv(study._summary))
            except PermissionError as error:  # On Windows, a spreadsheet that has it open.
                if must_report:
                    raise
                log.warning("The runs are saved, but summary.csv is not: %s. To try again: acpx report DIR", error)
            try:
                if study.finished or not only_if_finished:
                    study._write_report(folder.path)
            except Exception as error:
                if must_report:
                    raise
                log.warning("The runs are saved, but the report failed: %r. To try again: acpx report DIR", error)

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return self._summary_of(list(self._records.values()))

    @staticmethod
    @abstractmethod
    def _summary_of(records: Sequence[Record]) -> pd.DataFrame: ...

    @property
    def summary(self) -> pd.DataFrame:
        """The table of summary.csv."""
        return self._summary.copy()

    @property
    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The results in brief."""

    def compare(self, by: str, baseline: Any = None) -> pd.DataFrame:
        """Each value of a setting, or each "variant", against the `baseline`, wherever all else is alike.

        A row has the `difference` of the means, its 95% interval from `low` to `high`, Hedges' g as `effect_size`, and
        Welch's `p`, corrected for the number of rows.
        """
        from acpx.analysis.comparison import compare

        return compare(self._summary, by, baseline, self.design())

    @classmethod
    def design(cls) -> "Design":
        from acpx.analysis.comparison import Design

        return Design(cls.MEASURE, [key.rpartition(".")[2] for key in cls.SORTED_BY])

    @abstractmethod
    def _write_report(self, folder: Path) -> None: ...

    @property
    def finished(self) -> bool:
        return not self._not_started and all(record.finished for record in self._records.values())

    @property
    def status(self) -> str:
        done, count = sum(record.finished for record in self._records.values()), len(self) + self._not_started
        if self.finished:
            return f"{count:,} {'run' if count == 1 else 'runs'}"
        return f"Unfinished: {done:,} of {count:,} runs are done, and {self._not_started:,} have not started"

    def warn_if_unfinished(self) -> None:
        if not self.finished:
            log.warning("%s. The command that began them goes on from there.", self.status)

    def __len__(self) -> int:
        return len(self._records)

    def __repr__(self) -> str:
        return f"{type(self).__name__}: {self.status}\n{self.table.to_string(index=False, max_rows=30)}"

    def _repr_html_(self) -> str:
        table = self.table.to_html(index=False, max_rows=30, float_format="{:.4f}".format, na_rep="")
        return f"<p><b>{type(self).__name__}</b>: {self.status}</p>{table}"

    def save(self, folder: str | Path) -> Path:
        """Add the runs to a results folder, and bring its summary and report up to date."""
        target, records = Folder(folder), list(self._records.values())
        if not records:
            raise InputError("there is no run to save")
        runs = target.named_here([record.run for record in records])
        stored = {record.run.name: record for record in target.create(records[0].kind)}
        for run, record in zip(runs, records, strict=True):
            if run.name in stored and (changed := differing_parts(stored[run.name].facts, record.facts)):
                raise edited(stored[run.name], changed)
        for run, record in zip(runs, records, strict=True):
            with target.lock(run.name):
                if (there := target.read(run)) is None or (there.done, there.allowed) < (record.done, record.allowed):
                    write_record(target.file_of(run), replace(record.whole(), run=run))
        if self._config:
            target.announce(self._config, runs, self._start)
        self.rebuild(target)
        return target.path

    def report(self) -> Path:
        """Make the folder's summary.csv, figures and report.md again, from all of its runs."""
        if self.folder is None:
            raise InputError("these runs are in no folder: call save(DIR), which also writes the report")
        self.rebuild(Folder(self.folder), must_report=True)
        return self.folder / "report.md"

    def _matching(self, filters: dict[str, Any]) -> list[Record]:
        """Each filter is a column of the summary, or its last word, with a value or a list of them."""
        runs = self._summary.drop_duplicates("run")
        for name, wanted in filters.items():
            columns = [name] if name in runs else [column for column in runs.columns if column.endswith(f".{name}")]
            if len(columns) != 1:
                raise InputError(f"the summary has no column {name}. {suggest(name, runs.columns)}")
            wanted = plain(wanted)
            choices = [cell(wanted), *map(cell, wanted)] if isinstance(wanted, tuple) else [cell(wanted)]
            choices += [choice.lower() for choice in choices if isinstance(choice, str) and name != "variant"]
            runs = runs[runs[columns[0]].isin(choices)]
        return [self._records[name] for name in runs["run"]]
