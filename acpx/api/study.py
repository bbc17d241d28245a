"""A study of robots."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from acpx.analysis.histories import histories
from acpx.analysis.model import model_named
from acpx.analysis.results import Results
from acpx.analysis.summary import CONDITION, NOTES, robot_summary
from acpx.api.populations import Populations
from acpx.settings.config import Config
from acpx.settings.errors import InputError, suggest
from acpx.settings.registry import TASK
from acpx.settings.runs import points
from acpx.settings.section import Settings, show
from acpx.store.tables import cell

if TYPE_CHECKING:
    from acpx.api.robot import Robot
    from acpx.plots.explorer import Explorer


class Study(Results, Populations):
    """Evolved robots. A filter is a column of `summary`, or its last word, with a value or a list of values."""

    SORTED_BY = tuple(CONDITION.values())
    _summary_of = staticmethod(robot_summary)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each condition: mean success over the repeats, its sd and 95% interval, the worst and the best."""
        from acpx.analysis.conditions import conditions

        return conditions(self._summary)

    def robots(self, **filters: Any) -> list["Robot"]:
        """Every champion that matches."""
        from acpx.api.robot import Robot
        from acpx.running.assembly import Assembler

        assembler = Assembler(self._parts.classes)
        return [Robot.of_record(record.whole(), assembler) for record in self._matching(filters)]

    def best(self, **filters: Any) -> "Robot":
        """The most successful champion that matches."""
        if not (records := self._matching(filters)):
            wanted = ", ".join(f"{name} = {show(value)}" for name, value in filters.items())
            raise InputError(f"no run has {wanted}" if wanted else "no run has been saved yet")
        return self.robots(run=max(records, key=lambda record: np.nan_to_num(record.success, nan=-np.inf)).run.name)[0]

    def named(self, run: str | None) -> "Robot":
        """The champion of the run with this name or file; or the best of those whose names start so."""
        start = (run or "").replace("\\", "/").rpartition("/")[2].removesuffix(".npz").lower()
        if not (names := [name for name in self._records if name.startswith(start)]):
            raise InputError(f"there is no run {start or 'yet'}. {suggest(start, self._records)}")
        return self.best(run=start if start in names else names)

    def histories(self, points: int | None = None, **filters: Any) -> pd.DataFrame:
        """Each run's best and mean success in every generation, or in about `points` of them."""
        return histories(self._matching(filters), points)

    def claims(self) -> pd.DataFrame:
        """Each claim of the task's paper that the study can test, with its verdict, for each set of comparable runs."""
        from acpx.analysis.conditions import setups

        tables = [
            model_named(runs[TASK].iloc[0]).claims(runs, self._records).assign(setup=label)
            for label, runs in setups(self._summary)
        ]
        return pd.concat(tables, ignore_index=True)

    def controls(self, **filters: Any) -> pd.DataFrame:
        """Does it simulate? A verdict on each control that the study has, and on the lesions of its champions."""
        from acpx.api.controls import controls_of

        return controls_of(self._summary, self.robots(**filters))

    def explore(self, **filters: Any) -> "Explorer":
        """A page on which to play the champions' trials. A notebook shows it, and its `save` writes one HTML file."""
        from acpx.api.exploring import explorer_of_study

        return explorer_of_study(self, filters)

    def evaluate(self, set: Settings | None = None, sweep: Settings | None = None) -> pd.DataFrame:
        """Every champion's `success` with these settings changed, beside its `evolved_success`.

        The changes are in columns such as `test.task.speed`; the other columns say how each robot evolved.
        """
        worlds = list(points(Config().changed(set, sweep)))
        rows = [
            {"run": robot.name, **{f"test.{key}": cell(value) for key, value in world.items()}}
            | {"success": robot.evaluate(world)}
            for robot in self.robots()
            for world in worlds
        ]
        if not rows:
            raise InputError("no run has been saved yet")
        evolved = self._summary.drop(columns=["fitness", *NOTES], errors="ignore").rename(
            columns={"success": "evolved_success"}
        )
        table = pd.DataFrame(rows).merge(evolved, on="run")
        first = ["run", *CONDITION, "repeat", "variant", *list(rows[0])[1:], "evolved_success"]
        return table[[*first, *table.columns.difference(first, sort=False)]]

    def _write_report(self, folder: Path) -> None:
        from acpx.plots.report import write_robot_report

        write_robot_report(folder, self._records, self._summary, self.status, lambda names: self.controls(run=names))
