"""report.md for a study of robots."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from acpx.analysis.ceilings import ceilings, command_for, proofs_of_feedback
from acpx.analysis.conditions import Setup, conditions, setups, swept
from acpx.analysis.histories import histories
from acpx.analysis.robot_claims import claims_of
from acpx.plots.document import MOST_SETUPS, Document, escaped
from acpx.plots.success import learning_curves, success_by, success_by_occlusion
from acpx.running.record import Record
from acpx.settings.errors import InputError

CURVE_POINTS = 120
ABOUT_CLAIMS = """\
Each claim of van Dartel et al. that these runs can test has one statistic, fixed in advance, or one for each of its
parts. Differences are in correct trials, pooled over the occlusion times (ot) between none and all. Intervals are 95%,
over repeats; that of 7c allows for its being the largest of many rises.
A claim holds if its whole interval passes the test, and does not hold if none of it does."""
ABOUT_TIMING = """\
Claim 7a is why `task.timing` is `act_first` by default, so it is no independent test. Compare `fall_first`."""


def write_robot_report(folder: Path, records: Mapping[str, Record], summary: pd.DataFrame, status: str) -> None:
    report = Document(folder, "Evolved robots")
    report.add(f"{status}. Success is a champion's mean score over the trials.")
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
    settings = max(own, key=lambda record: record.run.settings["agent.occlusion"]).run.settings
    try:
        limits = ceilings(settings, memoryless=True, quick_at=sorted(set(runs["occlusion"])))
    except InputError:  # Another task, a random one, or a world too large.
        limits = None
    report.add(f"## {escaped(label) or 'Results'}")
    caption = "Success of the champions, as in the paper's Figure 3."
    report.figure("success", label, caption, success_by_occlusion, runs, limits)
    caption = "The best success in each generation, as a mean over repeats."
    report.figure("learning curves", label, caption, learning_curves, histories(own, CURVE_POINTS), runs)
    if len(claims := claims_of(runs, records)):
        report.add("### The paper's claims", ABOUT_CLAIMS)
        report.verdicts(claims)
        report.add(*[ABOUT_TIMING] * ("7a" in set(claims["claim"])))
    if limits is None:
        return
    report.add("### Ceilings")
    if limits.shape[1] > 2:
        report.add("The most correct trials that a robot can reach.")
        report.table(limits)
    if "memoryless" not in limits:
        report.add(
            "For the ceilings that take longer, run this and then `acpx report` again:", f"    {command_for(settings)}"
        )
    elif len(proofs := proofs_of_feedback(runs, limits)):
        report.add("Here feedback is **proved** to help: without it, no `p` or `mlp` can pass the memoryless ceiling.")
        report.table(proofs)
    else:
        report.add("No `p` or `mlp` here passes the memoryless ceiling, which would prove that feedback helps.")
