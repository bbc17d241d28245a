"""The summary of a study of robots: a row for each run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from acpx.analysis.model import model_named
from acpx.settings.agent import OF_FEEDBACK
from acpx.settings.registry import CONTROLLER, TASK
from acpx.settings.robots import later_settings
from acpx.settings.spec import FEEDBACK, OCCLUSION, TARGET
from acpx.store.evidence import differ_materially
from acpx.store.record import Record
from acpx.store.tables import cells

CONDITION = {"controller": CONTROLLER, "feedback": FEEDBACK, "occlusion": OCCLUSION}
COLUMNS = ["run", *CONDITION, "repeat", "variant", "generations", "success", "fitness"]
NOTES = ["reached_in", "evaluations", "restarts", "breakdowns", "warning"]
"""Columns that are there only if some run has something to put in them."""


def robot_summary(records: Sequence[Record]) -> pd.DataFrame:
    absent = later_settings()
    table = pd.DataFrame([_row(record, absent) for record in records], columns=None if records else COLUMNS)
    notes = [name for name in NOTES if name in table and table[name].astype(bool).any()]
    unused = [key for key in absent if key in table and (table[key].dropna() == "none").all()]
    table = table.astype(dict.fromkeys({"reached_in", "evaluations"} & {*notes}, "Int64"))
    return table[[*COLUMNS, *sorted(table.columns.difference([*COLUMNS, *NOTES, *unused])), *notes]]


def _row(record: Record, absent: dict[str, None]) -> dict[str, Any]:
    run, facts = record.run, record.facts
    fitness = model_named(run.settings[TASK]).fitness(record.success, facts["trials"])
    condition = [run.settings[key] for key in CONDITION.values()]
    values = [run.name, *condition, run.repeat, run.variant, record.allowed, record.success, fitness]
    notes = {"restarts": facts.get("restarts", 0), "breakdowns": facts.get("breakdowns", 0), "warning": warning(record)}
    if run.settings.get(TARGET) is not None:
        taken = record.done if record.reached else np.nan
        notes |= {"reached_in": taken, "evaluations": taken * run.settings["search.population"]}
    left_out = [*CONDITION.values(), *(OF_FEEDBACK if run.settings[FEEDBACK] == "none" else ())]
    return dict(zip(COLUMNS, values, strict=True)) | cells({**absent, **run.settings}, *left_out) | notes


def warning(record: Record) -> str:
    """Why its success should not be taken as it stands, if it should not."""
    searched, again = (record.facts.get(name, np.nan) for name in ("search_success", "search_success_again"))
    if searched is None:
        return "no genome ever got a finite score"
    if again is None or np.isnan(record.success):
        return "the champion has no finite score in float64"
    if not np.isnan(again) and differ_materially(searched, again):
        return f"the search gave the champion {searched:.4g}, and float64 gives it {again:.4g}"
    return ""
