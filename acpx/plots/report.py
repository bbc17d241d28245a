"""report.md for a study of robots."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from acpx.analysis.conditions import Setup, conditions, setups, swept
from acpx.analysis.histories import histories
from acpx.analysis.model import model_named
from acpx.plots.document import MOST_SETUPS, Document, escaped
from acpx.plots.success import learning_curves, success_by
from acpx.store.record import Record

CURVE_POINTS = 120
ABOUT_WARNINGS = """\
The search runs in float32, and the success is from float64. Where they differ, a champion owes its score to rounding or
to chaos. A run with no finite score is left out of every mean."""


def write_robot_report(folder: Path, records: Mapping[str, Record], summary: pd.DataFrame, status: str) -> None:
    report = Document(folder, "Evolved robots")
    report.add(f"{status}. Success is a champion's fitness: by default, its mean score over the trials.")
    if "warning" in summary:
        report.add("## Warnings", ABOUT_WARNINGS)
        report.table(summary.loc[summary["warning"] != "", ["run", "success", "warning"]])
    if "breakdowns" in summary:
        count = (summary["breakdowns"] > 0).sum()
        report.add(f"In {count:,} of the runs, the optimiser's genomes stopped being finite, and it began afresh.")
    finished = summary[[records[name].finished for name in summary["run"]]] if records else summary
    if 0 < len(finished) < len(summary):
        report.add("The figures and verdicts are of the finished runs. The last table has them all.")
    runs = finished if len(finished) else summary
    parts = setups(runs)
    if len(parts) > 1:
        report.add("## What was swept")
        for setting in what_varies(runs, parts):
            report.figure(
                f"success by {setting}", "", f"Success against {escaped(setting)}.", success_by, runs, setting
            )
    if len(parts) > MOST_SETUPS:
        report.add(f"The runs form {len(parts):,} comparable sets. The first {MOST_SETUPS} follow.")
    for setup in parts[:MOST_SETUPS]:
        _add_setup(report, setup, records)
    if records:
        report.add("## Every condition", "`low` to `high` is the 95% interval of the mean over repeats.")
        report.table(conditions(summary))
    report.write()


def what_varies(runs: pd.DataFrame, parts: list[Setup]) -> list[str]:
    """The variants, if they are all that differs; else each setting that does."""
    return ["variant"] if {setup.label for setup in parts} == set(runs["variant"]) else swept(runs)


def _add_setup(report: Document, setup: Setup, records: Mapping[str, Record]) -> None:
    label, runs = setup
    own = [records[name] for name in runs["run"]]
    report.add(f"## {escaped(label) or 'Results'}")
    if not model_named(own[0].run.spec.task.name).add_to_report(report, label, runs, records):
        setting = "occlusion" if runs["occlusion"].nunique() > 1 else "feedback"
        report.figure("success", label, "Success of the champions.", success_by, runs, setting)
    caption = "The best success in each generation, as a mean over repeats."
    report.figure("learning curves", label, caption, learning_curves, histories(own, CURVE_POINTS), runs)
