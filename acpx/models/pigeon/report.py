"""report.md for a study of pigeons."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import pandas as pd

from acpx.analysis.conditions import swept
from acpx.models.pigeon.claims import fitting_claims, red_is_best
from acpx.models.pigeon.diagram import skinner_box
from acpx.models.pigeon.figures import button_probabilities, entropy, final_red_by, states_and_actions
from acpx.models.pigeon.phases import Phase, phases_of
from acpx.models.pigeon.tables import flock_arrays, flock_setups, flock_table, phase_table, unswept
from acpx.plots.document import MOST_SETUPS, Document, escaped
from acpx.store.record import Record
from acpx.store.tables import cell

MOST_PHASES, MOST_PHASE_ROWS = 4, 200
ABOUT_TABLE = """\
`settled` is the share of pigeons that end with P(red) above 0.99. A late lapse is a peck other than red in the last
quarter of the steps, and `no_lapse` the share with none. A pigeon has diverged if a weight of its critic was ever not
finite or above 100 in size, or if its policy was ever not probabilities; it is counted here, and left out of every
mean, figure and test."""
ABOUT_PHASES = """\
A phase lasts from one change of the box to the next. `red_pecks` is a pigeon's mean number of them in the phase, and
`final_red` the mean P(red) on its last step."""
NOT_RED = """\
Red is not the best button throughout this box. So a lapse need be no mistake, and the claims that pigeons settle on red
are left out."""
ABOUT_CLAIMS = """\
Each claim of Chen et al. has one statistic, fixed in advance, or one for each of its parts. Intervals are 95%, over
pigeons. A claim holds if its whole interval passes the test, and does not hold if none of it does. The paper gives no
rule for OCRM: this one is a reconstruction."""
PLOTS = [
    ("probabilities", "Each button's probability (Figure IV a-b)", button_probabilities),
    ("states and actions", "State and action (Figure IV c-d)", states_and_actions),
    ("entropy", "The policy's entropy (Figure V)", entropy),
]


def write_pigeon_report(folder: Path, records: Mapping[str, Record], summary: pd.DataFrame, status: str) -> None:
    report = Document(folder, "Pigeons in the Skinner box")
    report.add(f"{status}.", ABOUT_TABLE)
    report.table(table := flock_table(summary))
    if len(phases := phase_table(summary, records)) > len(table):
        report.add(ABOUT_PHASES)
        report.table(phases.drop(columns="run")[:MOST_PHASE_ROWS])
        if len(phases) > MOST_PHASE_ROWS:
            report.add(f"`study.phases()` has all {len(phases):,} rows.")
    firsts = summary.drop_duplicates("run")
    varying = [key for key in swept(firsts) if key not in unswept(firsts)]
    for setting in (key for key in varying if key in table):
        report.figure(f"final red by {setting}", "", f"Final P(red) against {setting}.", final_red_by, summary, setting)
    if varying:
        report.add(f"Up to {MOST_SETUPS} sets of comparable flocks follow.")
    drawn: set = set()
    for label, flocks in islice(flock_setups(summary, records), MOST_SETUPS):
        report.add(f"## {escaped(label) or 'Results'}")
        _add_claims(report, flocks)
        _add_box(report, label, phases_of(next(iter(flocks.values())).run.settings), drawn)
        arrays = {model: flock_arrays(record) for model, record in flocks.items()}
        for name, caption, plot in PLOTS:
            report.figure(f"{name} pigeon", label, f"{caption}, for the first pigeon.", plot, arrays, 0)
            report.figure(f"{name} flock", label, f"{caption}, for the flock.", plot, arrays)
    report.write()


def _add_claims(report: Document, flocks: Mapping[str, Record]) -> None:
    if not red_is_best(flocks):
        report.add(NOT_RED)
    if len(claims := fitting_claims(flocks)):
        report.add(ABOUT_CLAIMS)
        report.verdicts(claims)


def _add_box(report: Document, label: str, phases: tuple[Phase, ...], drawn: set) -> None:
    """`drawn` has the transitions that the report already shows."""
    for phase in phases[:MOST_PHASES]:
        rewards = "the paper's reward" if phase.rewards is None else f"the rewards {escaped(cell(phase.rewards))}"
        words = f"The box for steps {phase.first:,} to {phase.last:,}, with {rewards}."
        if phase.transitions in drawn:
            report.add(f"{words} Its transitions, {escaped(cell(phase.transitions))}, are drawn above.")
        else:
            name = "box" if phase.first == 1 else "box after"
            report.figure(name, label if drawn else "", words, skinner_box, phase.transitions)
            drawn.add(phase.transitions)
    if len(phases) > MOST_PHASES:
        report.add(f"It has {len(phases):,} phases in all.")
