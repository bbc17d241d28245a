"""A study of pigeons."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from acpx.analysis.arrays import Arrays
from acpx.analysis.results import Results
from acpx.models.pigeon.settings import MODEL
from acpx.settings.errors import InputError
from acpx.store.record import Record
from acpx.store.tables import cells

END_FIGURES = ["final_red", "final_entropy", "late_lapses"]


class PigeonStudy(Results):
    """Flocks of pigeons. A filter is a column of `summary`, or its last word, with a value."""

    SORTED_BY = (MODEL,)
    MEASURE = "final_red"

    @staticmethod
    def _summary_of(records: Sequence[Record]) -> pd.DataFrame:
        """A row for each pigeon."""
        flocks = pd.concat([_pigeon_rows(record.whole()) for record in records], ignore_index=True)
        flocks["diverged"] = flocks.pop("diverged")
        return flocks

    @property
    def table(self) -> pd.DataFrame:
        """A row for each flock. The means are over the pigeons that did not diverge."""
        from acpx.models.pigeon.claims import flock_table

        return flock_table(self._summary)

    def flock(self, model: str | None = None, **filters: Any) -> Arrays:
        """The named arrays of the one flock that matches.

        They are the flock's mean and sd at each step, each pigeon's end figures, and the first 100 pigeons' whole
        lives and learned weights.
        """
        records = self._matching(filters | ({"model": model} if model else {}))
        if len(records) != 1:
            names = ", ".join(record.run.name for record in records[:10])
            raise InputError(f"{len(records)} flocks match, and one should: {names or 'see study.table'}")
        return Arrays(records[0].whole().arrays)

    def claims(self) -> pd.DataFrame:
        """Each of the paper's claims that the study can test, with its verdict, for each set of comparable flocks."""
        from acpx.models.pigeon.claims import flock_setups, pigeon_claims

        tables = [
            pigeon_claims(flocks).assign(setup=label) for label, flocks in flock_setups(self._summary, self._records)
        ]
        return pd.concat(tables, ignore_index=True)

    def _write_report(self, folder: Path) -> None:
        from acpx.models.pigeon.report import write_pigeon_report

        write_pigeon_report(folder, self._records, self._summary, self.status)


def _pigeon_rows(record: Record) -> pd.DataFrame:
    run = record.run
    figures = {name: record.arrays[name] for name in (*END_FIGURES, "diverged")}
    first = {"run": run.name, "model": run.settings[MODEL], "pigeon": np.arange(record.done)}
    return pd.DataFrame(first | figures | cells(run.settings, MODEL) | {"variant": run.variant})
