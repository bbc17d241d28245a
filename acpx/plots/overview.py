"""The opening of a report: what the study varied, and what made a difference."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from acpx.analysis.comparison import FIGURES, SIGNIFICANT, briefly, contrasts, holm, in_words, levels_of, table_of
from acpx.analysis.conditions import as_text
from acpx.analysis.summary import CONDITION
from acpx.plots.contrasts import ABOUT_CONTRASTS
from acpx.plots.document import Document, escaped

MOST_CONTRASTS, MOST_VALUES = 12, 10
"""That are listed one by one."""


def add_overview(report: Document, runs: pd.DataFrame, settings: Sequence[str]) -> None:
    """`settings` are what varies besides the controller, the feedback and occlusion."""
    within = runs.groupby("variant")
    varied = [*(key for key in CONDITION if within[key].nunique().max() > 1), *settings]
    if not varied:
        return
    report.add("## What made a difference")
    report.add("This study varies " + "; ".join(f"**{escaped(key)}** ({_values(runs, key)})" for key in varied) + ".")
    if not (tables := [_contrasts(key, found) for key in varied if (found := contrasts(runs, key))]):
        report.add("No two conditions differ in one of these alone.")
        return
    table = pd.concat(tables, ignore_index=True)
    table["p"] = holm(table["p_uncorrected"].to_numpy())
    if table["p"].isna().all():
        report.add("It takes at least two repeats to tell a difference from luck.")
    else:
        report.add(*(_finding(key, own) for key, own in table.groupby("varied", sort=False)))
    if len(table) > MOST_CONTRASTS:
        report.add(f"These are the clearest of {len(table):,} contrasts. `acpx compare DIR --by KEY` lists them all.")
        table = table.sort_values("p_uncorrected", kind="stable")[:MOST_CONTRASTS]
    words = briefly(table.reset_index(drop=True))
    report.table(words.loc[:, (words != "").any()])
    report.add(ABOUT_CONTRASTS)


def _values(runs: pd.DataFrame, key: str) -> str:
    values = [escaped(as_text(value)) for value in levels_of(runs, key)]
    return ", ".join(values if len(values) <= MOST_VALUES else [*values[:3], "...", values[-1]])


def _contrasts(key: str, found: list) -> pd.DataFrame:
    names = [f"{as_text(each.value)} v {as_text(each.baseline)}" for each in found]
    places = pd.DataFrame({"varied": key, "contrast": names, "where": [in_words(each.where) for each in found]})
    return places.join(table_of(found, key)[[*FIGURES, "p_uncorrected"]])


def _finding(key: str, table: pd.DataFrame) -> str:
    clear = table[table["p"] < SIGNIFICANT]
    count = f"{len(clear):,} of {len(table):,} {'contrast' if len(table) == 1 else 'contrasts'}"
    if clear.empty:
        return f"- **{escaped(key)}**: no clear difference ({count} at p < {SIGNIFICANT}). More repeats may show one."
    most = clear.iloc[np.argmax(clear["difference"].abs())]
    largest = f"{most['difference']:+.3g} for {most['contrast']}" + (f", at {most['where']}" if most["where"] else "")
    return f"- **{escaped(key)}** made a difference in {count} at p < {SIGNIFICANT}. The largest is {escaped(largest)}."
