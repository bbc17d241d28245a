"""summary.csv: the runs of a folder as one table."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from acpx.running.record import PIGEONS, Record
from acpx.settings.agent import CONTROLLERS, FEEDBACKS
from acpx.settings.pigeons import MODEL, MODELS
from acpx.settings.robots import CONTROLLER, FEEDBACK, OCCLUSION
from acpx.settings.section import Settings, show

CONDITION = {"controller": CONTROLLER, "feedback": FEEDBACK, "occlusion": OCCLUSION}
ROBOT_COLUMNS = ["run", *CONDITION, "repeat", "variant", "generations", "success", "fitness"]
END_FIGURES = ["final_red", "final_entropy", "late_lapses"]
LONGEST_TABLE = 256
"""Characters. A box is in every pigeon's row, so a larger one is named by its size and a hash."""
_USUAL_ORDER = {name: place for place, name in enumerate([*CONTROLLERS, *FEEDBACKS, *MODELS])}


def cell(value: Any) -> Any:
    """A setting as a table holds it. A list is JSON, and None is "none": an empty cell means "does not apply"."""
    is_table = isinstance(value, tuple) and value and isinstance(value[0], tuple)
    if is_table and len(text := show(value)) > LONGEST_TABLE:
        return f"{len(value)} x {len(value[0])} table {hashlib.sha256(text.encode()).hexdigest()[:12]}"
    return show(value) if value is None or isinstance(value, tuple) else value


def usual_order(value: Any) -> tuple:
    """A key that sorts the built-in names as the papers do, numbers by size, and the rest as text."""
    return (0, value, "") if isinstance(value, int | float) else (1, _USUAL_ORDER.get(value, 99), show(value))


def in_order(records: Sequence[Record]) -> list[Record]:
    """The same order, however the runs were made."""

    def key(record: Record) -> tuple:
        settings = record.run.settings
        leading = [usual_order(settings.get(name)) for name in (MODEL, *CONDITION.values())]
        rest = [(name, usual_order(value)) for name, value in sorted(settings.items())]
        return leading, rest, record.run.repeat

    return sorted(records, key=key)


def summary_of(records: Sequence[Record]) -> pd.DataFrame:
    """A row for each robot, or for each pigeon."""
    if records and records[0].kind == PIGEONS:
        flocks = pd.concat([_pigeon_rows(record.whole()) for record in records], ignore_index=True)
        flocks["diverged"] = flocks.pop("diverged")
        return flocks
    robots = pd.DataFrame([robot_row(record) for record in records], columns=None if records else ROBOT_COLUMNS)
    return robots[[*ROBOT_COLUMNS, *sorted(robots.columns.difference(ROBOT_COLUMNS))]]


def robot_row(record: Record) -> dict[str, Any]:
    run, success = record.run, record.facts["success"]
    fitness = round((2 * success - 1) * record.facts["trials"], 6)  # Correct minus wrong.
    condition = [run.settings[key] for key in CONDITION.values()]
    values = [run.name, *condition, run.repeat, run.variant, record.done, success, fitness]
    return dict(zip(ROBOT_COLUMNS, values, strict=True)) | _cells(run.settings, *CONDITION.values())


def _pigeon_rows(record: Record) -> pd.DataFrame:
    run = record.run
    figures = {name: record.arrays[name] for name in (*END_FIGURES, "diverged")}
    first = {"run": run.name, "model": run.settings[MODEL], "pigeon": np.arange(record.done)}
    return pd.DataFrame(first | figures | _cells(run.settings, MODEL) | {"variant": run.variant})


def _cells(settings: Settings, *but: str) -> dict[str, Any]:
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
