"""What a task's model may add to replays, tables and reports. Any task has all that is here without adding a thing."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from acpx.analysis.replay import Replay
from acpx.analysis.verdicts import verdict_table
from acpx.settings.registry import PARTS, TASK, imported
from acpx.store.record import Record

if TYPE_CHECKING:
    from acpx.plots.document import Document


class Model:
    """Tables are made without JAX or matplotlib, so a subclass imports those late."""

    def fitness(self, success: float, trials: int) -> float:
        """The summary's column of that name."""
        return success

    def replay(self, task: Any, general: Replay) -> Replay:
        """The replay with the model's own arrays, tables and drawings."""
        return general

    def claims(self, runs: pd.DataFrame, records: Mapping[str, Record]) -> pd.DataFrame:
        """Its paper's claims, with their verdicts on one set of comparable runs."""
        return verdict_table([])

    def add_to_report(self, report: "Document", label: str, runs: pd.DataFrame, records: Mapping[str, Record]) -> bool:
        """Add its own sections on one set of comparable runs. Say whether they include a figure of the success."""
        return False


def model_named(task: str) -> Model:
    return imported(PARTS[TASK][task].model)() if task in PARTS[TASK] else Model()


def model_of(task: Any) -> Model:
    """That of a task object, which may be of a subclass of a built-in one."""
    names = (name for name, entry in PARTS[TASK].items() if isinstance(task, imported(entry.settings)))
    return model_named(next(names, ""))
