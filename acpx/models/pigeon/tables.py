"""Tables of flocks, and which flocks may stand side by side."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from acpx.analysis.conditions import setups, swept
from acpx.models.pigeon.phases import RED, phases_of
from acpx.settings.registry import LEARNER, PARTS
from acpx.store.record import Record

SETTLED = 0.99
"""The P(red) that counts as 1. The policy's entropy is then below 0.1 bits."""


def flock_arrays(record: Record) -> dict[str, np.ndarray]:
    """Of a whole record. If the box changes, `change_steps` says when."""
    changes = [phase.first for phase in phases_of(record.run.settings)[1:]]
    return {**record.arrays, "change_steps": np.array(changes)} if changes else dict(record.arrays)


def unswept(flocks: pd.DataFrame) -> list[str]:
    """Settings that only seem to vary, since a user's learner has one of the same name as another learner's."""
    families = flocks.groupby(flocks["model"].mask(flocks["model"].isin(PARTS[LEARNER]), "built in"))
    return [key for key in swept(flocks) if key.startswith("learner.") and families[key].nunique().max() == 1]


def flock_setups(summary: pd.DataFrame, records: Mapping[str, Record]) -> Iterator[tuple[str, dict[str, Record]]]:
    """Each set of flocks that differ only in their model: its label, and the flocks by model."""
    flocks = summary.drop_duplicates("run")
    for label, runs in setups(flocks, unswept(flocks)):
        yield label, {model: records[name].whole() for name, model in zip(runs["run"], runs["model"], strict=True)}


def flock_table(summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each flock. The means are over the pigeons that did not diverge."""
    alive = ~summary["diverged"]
    settled, steady = (summary["final_red"] > SETTLED).where(alive), (summary["late_lapses"] == 0).where(alive)
    figures = summary.assign(settled=settled.astype(float), steady=steady.astype(float))
    return figures.groupby(_keys(summary), dropna=False, sort=False, as_index=False).agg(
        lived=("pigeon", "size"),
        diverged=("diverged", "sum"),
        final_red=("final_red", "mean"),
        settled=("settled", "mean"),
        final_entropy=("final_entropy", "mean"),
        late_lapses=("late_lapses", "mean"),
        no_lapse=("steady", "mean"),
    )


def phase_table(summary: pd.DataFrame, records: Mapping[str, Record]) -> pd.DataFrame:
    """A row for each phase of each flock's box: a pigeon's mean number of red pecks, and P(red) at its end."""
    rows = []
    for flock in summary.drop_duplicates("run")[_keys(summary)].to_dict("records"):
        record = records[flock["run"]].whole()
        for first, last, *_ in phases_of(record.run.settings):
            pecks = record.arrays["mean_actions"][first - 1 : last, RED].sum()
            final = record.arrays["mean_probabilities"][last - 1, RED]
            rows.append(flock | {"first_step": first, "last_step": last, "red_pecks": pecks, "final_red": final})
    return pd.DataFrame(rows)


def _keys(summary: pd.DataFrame) -> list[str]:
    """The columns that tell flocks apart. Where variants have names, those stand for the box's long tables."""
    flocks = summary.drop_duplicates("run")
    varying = swept(flocks)
    tables = [key for key in varying if key.startswith("box.") and flocks[key].astype(str).str.contains(r"\[").any()]
    named = [key for key in tables if flocks.groupby("variant")[key].nunique().max() == 1]
    return ["run", "model", *(["variant"] if named else []), *(key for key in varying if key not in named)]
