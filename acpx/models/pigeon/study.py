"""A study of pigeons."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from acpx.analysis.arrays import Arrays
from acpx.analysis.results import Results
from acpx.models.pigeon.box_settings import canonical
from acpx.models.pigeon.settings import in_full
from acpx.settings.errors import InputError
from acpx.settings.parts import short_name
from acpx.settings.registry import LEARNER
from acpx.store.record import Record
from acpx.store.tables import cells

END_FIGURES = ["final_red", "final_entropy", "late_lapses"]


class PigeonStudy(Results):
    """Flocks of pigeons. A filter is a column of `summary`, or its last word, with a value."""

    SORTED_BY = (LEARNER,)
    MEASURE = "final_red"

    @staticmethod
    def _summary_of(records: Sequence[Record]) -> pd.DataFrame:
        """A row for each pigeon."""
        flocks = pd.concat([_pigeon_rows(record) for record in records], ignore_index=True)
        flocks["diverged"] = flocks.pop("diverged")
        return flocks

    @property
    def table(self) -> pd.DataFrame:
        """A row for each flock. The means are over the pigeons that did not diverge."""
        from acpx.models.pigeon.tables import flock_table

        return flock_table(self._summary)

    def phases(self) -> pd.DataFrame:
        """A row for each flock from each change of its box to the next, with its `red_pecks` and `final_red` there."""
        from acpx.models.pigeon.tables import phase_table

        return phase_table(self._summary, self._records)

    def flock(self, model: str | None = None, **filters: Any) -> Arrays:
        """The named arrays of the one flock that matches. A `model` of your own goes by its class's name too.

        They are the flock's mean and sd at each step, each pigeon's end figures, and the first 100 pigeons' whole
        lives and learned weights.
        """
        from acpx.models.pigeon.tables import flock_arrays

        filters = {name: canonical(value) if np.iterable(value) else value for name, value in filters.items()}
        if model:
            names = {record.run.settings[LEARNER] for record in self._records.values()}
            filters["model"] = [model, *(name for name in names if short_name(name) == model)]
        records = self._matching(filters)
        if len(records) != 1:
            found = ", ".join(record.run.name for record in records[:10])
            raise InputError(f"{len(records)} flocks match, and one should: {found or 'see study.table'}")
        return Arrays(flock_arrays(records[0].whole()))

    def claims(self) -> pd.DataFrame:
        """Each of the paper's claims that the study can test, with its verdict, for each set of comparable flocks."""
        from acpx.models.pigeon.claims import fitting_claims
        from acpx.models.pigeon.tables import flock_setups

        tables = [
            fitting_claims(flocks).assign(setup=label) for label, flocks in flock_setups(self._summary, self._records)
        ]
        return pd.concat(tables, ignore_index=True)

    def _write_report(self, folder: Path) -> None:
        from acpx.models.pigeon.report import write_pigeon_report

        write_pigeon_report(folder, self._records, self._summary, self.status)


def _pigeon_rows(record: Record) -> pd.DataFrame:
    run, names = record.run, (*END_FIGURES, "diverged")
    record = record.with_arrays(names)
    figures = {name: record.arrays[name] for name in names}
    first = {"run": run.name, "model": run.settings[LEARNER], "pigeon": np.arange(record.done)}
    return pd.DataFrame(first | figures | cells(in_full(run.settings), LEARNER) | {"variant": run.variant})
