"""How runs and their settings stand in a table, and in CSV."""

import hashlib
from collections.abc import Sequence
from typing import Any

import pandas as pd

from acpx.settings.registry import USUAL_ORDER
from acpx.settings.section import Settings, show
from acpx.store.record import Record

LONGEST_TABLE = 256
"""Characters. A table of numbers may be in a million rows, so a larger one is named by its size and a hash."""
_USUAL_ORDER = {name: place for place, name in enumerate(USUAL_ORDER)}


def cell(value: Any) -> Any:
    """A setting as a table holds it. A list is JSON, and None is "none": an empty cell means "does not apply"."""
    is_table = isinstance(value, tuple) and value and isinstance(value[0], tuple | dict)
    if is_table and len(text := show(value)) > LONGEST_TABLE:
        size = f"{len(value)} x {len(value[0])} table" if isinstance(value[0], tuple) else f"list of {len(value)}"
        return f"{size} {hashlib.sha256(text.encode()).hexdigest()[:12]}"
    return show(value) if value is None or isinstance(value, tuple) else value


def usual_order(value: Any) -> tuple:
    """A key that sorts the built-in names as the papers do, numbers by size, and the rest as text."""
    return (0, value, "") if isinstance(value, int | float) else (1, _USUAL_ORDER.get(value, 99), show(value))


def in_order(records: Sequence[Record], first: Sequence[str]) -> list[Record]:
    """The same order, however the runs were made. The `first` settings count most."""

    def key(record: Record) -> tuple:
        settings = record.run.settings
        leading = [usual_order(settings.get(name)) for name in first]
        rest = [(name, usual_order(value)) for name, value in sorted(settings.items())]
        return leading, rest, record.run.repeat

    return sorted(records, key=key)


def cells(settings: Settings, *but: str) -> dict[str, Any]:
    return {key: cell(value) for key, value in sorted(settings.items()) if key not in but}


def to_csv(table: pd.DataFrame) -> str:
    """CSV in which text stays text: a spreadsheet would run a cell that starts like a formula, so it gets a quote."""
    escaped = {
        name: column.replace({text: f"'{text}" for text in formulas})
        for name, column in table.select_dtypes(exclude=["number", "bool"]).items()
        if (formulas := [text for text in column.unique() if isinstance(text, str) and text.startswith(_FORMULA)])
    }
    return table.assign(**escaped).to_csv(index=False, lineterminator="\n")


_FORMULA = ("=", "+", "-", "@", "\t", "\r")
