"""report.md for a study of robots."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from acpx.analysis.conditions import Setup, conditions, setups, swept
from acpx.analysis.controls import has_controls
from acpx.analysis.histories import histories
from acpx.analysis.model import model_named
from acpx.plots.contrasts import comparison
from acpx.plots.document import MOST_SETUPS, Document, escaped
from acpx.plots.learning import learning_curves
from acpx.plots.overview import add_overview
from acpx.plots.success import MOST_COLOURS, alike, success_by
from acpx.settings.errors import InputError
from acpx.store.record import Record

CURVE_POINTS = 120
MOST_ROWS = 30
"""Conditions that a figure still gives a row each."""
ABOUT_WARNINGS = """\
The search runs in float32, and the success is from float64. Where they differ, a champion owes its score to rounding or
to chaos. A run with no finite score is left out of every mean."""
ABOUT_CONTROLS = """\
Each row says what should be so if feedback simulates the hidden senses, and puts it to a control. Differences are in
success, with 95% intervals over repeats. A row holds if its whole interval passes the test, and does not hold if none
of it does. Only 4a, 4b, 8b and 8c tell a simulation from any other memory."""
ABOUT_TARGET = "`reached` counts the repeats that got to the target, and half had got there by so many `evaluations`."
ABOUT_FIGURES_P = " Here p is corrected for the contrasts of this figure alone."
ABOUT_CURVES = "The best fitness in each generation, as a mean over repeats."

Controls = Callable[[list[str]], pd.DataFrame]
"""From the names of runs to the verdicts on their controls."""


def write_robot_report(
    folder: Path, records: Mapping[str, Record], summary: pd.DataFrame, status: str, controls: Controls
) -> None:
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
    if len(runs := runs[runs["success"].notna()]):
        parts = setups(runs)
        add_overview(report, runs, what_varies(runs))
        if has_controls(runs):
            _add_controls(report, runs, controls)
        _add_figures(report, runs, parts, records)
    if records:
        report.add("## Every condition", "`low` to `high` is the 95% interval of the mean over repeats.")
        report.add(*([ABOUT_TARGET] if "evaluations" in summary else []))
        report.table(conditions(summary))
    report.write()


def what_varies(runs: pd.DataFrame) -> list[str]:
    """The variants, if there are several; and each setting that differs within a variant."""
    within = runs.groupby("variant")
    if within.ngroups == 1:
        return swept(runs)
    return ["variant", *(key for key in swept(runs) if within[key].nunique().max() > 1)]


def _add_controls(report: Document, runs: pd.DataFrame, controls: Controls) -> None:
    report.add("## Does it simulate?")
    try:
        verdicts = controls(list(runs["run"]))
    except InputError:  # A report imports no code of the user's.
        report.add("These robots use parts of your own. For the verdicts: `acpx.load(DIR, parts=[...]).controls()`.")
        return
    report.add(ABOUT_CONTROLS if len(verdicts) else "The controls need robots with both feedback and occlusion.")
    for label, rows in verdicts.groupby("setup", sort=False):
        report.add(*([f"### {escaped(label)}"] if label else []))
        report.verdicts(rows)


def _add_figures(report: Document, runs: pd.DataFrame, parts: list[Setup], records: Mapping[str, Record]) -> None:
    together = len(parts) > 1 and len(alike(runs)) <= MOST_COLOURS
    if len(parts) > 1:
        report.add("## What was swept")
        for setting in what_varies(runs):
            plot = comparison if setting == "variant" and len(conditions(runs)) <= MOST_ROWS else success_by
            caption = f"Success against {escaped(setting)}." + (ABOUT_FIGURES_P if plot is comparison else "")
            report.figure(f"success by {setting}", "", caption, plot, runs, setting)
    if together:
        _add_curves(report, Setup("", runs), records)
    shown = parts[: 1 if together and has_controls(runs) else MOST_SETUPS]  # A control has had its say above.
    if len(shown) < len(parts):
        first = f"The first {len(shown)} follow" if len(shown) > 1 else "The first follows"
        report.add(f"The runs form {len(parts):,} comparable sets. {first}.")
    for label, own in shown:
        with report.section(f"## {escaped(label) or 'Results'}"):
            task = records[own["run"].iloc[0]].run.spec.task.name
            if not model_named(task).add_to_report(report, label, own, records):
                varying = [key for key in ("occlusion", "feedback", "controller") if own[key].nunique() > 1]
                if varying or len(parts) == 1:
                    setting = varying[0] if varying else "controller"
                    report.figure("success", label, "Success of the champions.", success_by, own, setting)
            if not together:
                _add_curves(report, Setup(label, own), records)


def _add_curves(report: Document, setup: Setup, records: Mapping[str, Record]) -> None:
    curves = histories([records[name] for name in setup.runs["run"]], CURVE_POINTS)
    report.figure("learning curves", setup.label, ABOUT_CURVES, learning_curves, curves, setup.runs)
