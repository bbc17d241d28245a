"""report.md for a study of pigeons."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import pandas as pd

from acpx.analysis.conditions import swept
from acpx.models.pigeon.claims import flock_setups, flock_table, pigeon_claims
from acpx.models.pigeon.figures import button_probabilities, entropy, final_red_by, skinner_box, states_and_actions
from acpx.plots.document import MOST_SETUPS, Document, escaped
from acpx.store.record import Record

ABOUT_TABLE = """\
`settled` is the share of pigeons that end with P(red) above 0.99. A late lapse is a peck other than red in the last
quarter of the steps, and `no_lapse` the share with none. A pigeon has diverged if a weight of its critic was ever not
finite or above 100 in size; it is counted here, and left out of every mean, figure and test."""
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
    report.table(flock_table(summary))
    for setting in (varying := swept(summary.drop_duplicates("run"))):
        report.figure(f"final red by {setting}", "", f"Final P(red) against {setting}.", final_red_by, summary, setting)
    if varying:
        report.add(f"Up to {MOST_SETUPS} sets of comparable flocks follow.")
    drawn: set = set()
    for label, flocks in islice(flock_setups(summary, records), MOST_SETUPS):
        report.add(f"## {escaped(label) or 'Results'}", ABOUT_CLAIMS)
        report.verdicts(pigeon_claims(flocks))
        settings = next(iter(flocks.values())).run.settings
        boxes = [("box", "The box.", settings["box.transitions"])]
        boxes += [("box after", f"The box from step {settings['box.change_at']}.", settings["box.transitions_after"])]
        for name, caption, table in boxes:
            if table and table not in drawn:
                report.figure(name, label * bool(drawn), caption, skinner_box, table)
                drawn.add(table)
        arrays = {model: record.arrays for model, record in flocks.items()}
        for name, caption, plot in PLOTS:
            report.figure(f"{name} pigeon", label, f"{caption}, for the first pigeon.", plot, arrays, 0)
            report.figure(f"{name} flock", label, f"{caption}, for the flock.", plot, arrays)
    report.write()
