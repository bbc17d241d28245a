"""What falling objects add to replays, tables and reports."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from acpx.analysis.model import Model
from acpx.analysis.replay import Replay
from acpx.store.record import Record

if TYPE_CHECKING:
    from acpx.plots.document import Document


class FallingModel(Model):
    def fitness(self, success: float, trials: int) -> float:
        """The paper's: correct trials minus wrong ones."""
        return round((2 * success - 1) * trials, 6)

    def replay(self, task: Any, general: Replay) -> Replay:
        from acpx.models.falling_objects.replay import on_the_ring

        return on_the_ring(task, general)

    def claims(self, runs: pd.DataFrame, records: Mapping[str, Record]) -> pd.DataFrame:
        from acpx.models.falling_objects.claims import claims_of

        return claims_of(runs, records)

    def add_to_report(self, report: "Document", label: str, runs: pd.DataFrame, records: Mapping[str, Record]) -> bool:
        from acpx.models.falling_objects.report import add_results

        add_results(report, label, runs, records)
        return True
