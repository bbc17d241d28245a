"""Which runs may be pooled or compared, and their means. All of it works on a study's summary, or on part of one."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from acpx.analysis.summary import CONDITION
from acpx.settings.errors import InputError
from acpx.settings.registry import KINDS
from acpx.settings.runs import DEFAULT_VARIANT
from acpx.settings.section import plain, show
from acpx.settings.spec import FROM
from acpx.store.tables import usual_order

CONFIDENCE = 0.95


def setting_columns(summary: pd.DataFrame) -> list[str]:
    """The columns that tell conditions apart, besides controller, feedback and occlusion."""
    at_the_top = {"seed"}.union(*(kind.sizes for kind in KINDS.values()))
    return [name for name in summary.columns if "." in name or name in at_the_top]


def swept(summary: pd.DataFrame) -> list[str]:
    """Those of them that take several values among the runs that they apply to."""
    return [name for name in setting_columns(summary) if summary[name].nunique(dropna=name != FROM) > 1]


def ordered(values: Iterable[Any]) -> list[Any]:
    """The distinct values, in the papers' order."""
    return sorted(pd.Series(list(values)).dropna().unique().tolist(), key=usual_order)


def half_width(standard_error: Any, degrees_of_freedom: Any, among: int = 1) -> Any:
    """Of Student's interval, as one `among` several that must all hold. NaN without a degree of freedom."""
    return standard_error * stdtrit(degrees_of_freedom, 1 - (1 - CONFIDENCE) / 2 / among)


def conditions(summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each condition: its repeats' mean success, sd, 95% interval of the mean, worst and best.

    With a target, also how many `reached` it, and the median of the `evaluations` that it took.
    """
    optional = {
        "reached": ("evaluations", "count"),
        "evaluations": ("evaluations", _median_to_reach),
        "warnings": ("warning", lambda notes: notes.astype(bool).sum()),
    }
    keys = [*CONDITION, *swept(summary)]
    table = summary.groupby(keys, dropna=False, sort=False, as_index=False).agg(
        variant=("variant", "first"),
        repeats=("success", "size"),
        mean=("success", "mean"),
        sd=("success", "std"),
        worst=("success", "min"),
        best=("success", "max"),
        **{name: how for name, how in optional.items() if how[0] in summary},
    )
    margin = half_width(table["sd"] / np.sqrt(table["repeats"]), table["repeats"] - 1)
    table = table.assign(low=table["mean"] - margin, high=table["mean"] + margin)
    return table if table["variant"].nunique() > 1 else table.drop(columns="variant")


def _median_to_reach(evaluations: pd.Series) -> Any:
    """The fewest by which half of the runs had got there. Leaving out those that never did would flatter a search."""
    return evaluations.sort_values().iloc[(len(evaluations) - 1) // 2]


class Setup(NamedTuple):
    """Runs that can stand side by side: they are alike in every setting that they share, and in length."""

    label: str  # Empty if it is the only one.
    runs: pd.DataFrame


def setups(summary: pd.DataFrame, free: Collection[str] = ()) -> list[Setup]:
    """Split the runs so that only the controller, the feedback, occlusion and the `free` settings vary in a part.

    A setting that does not apply to a run does not split it off, so `p` stands beside `mlp` of every size.
    """
    keys = [name for name in swept(summary) if name not in free]
    if not keys:
        return [Setup("", summary)] if len(summary) else []
    cells = summary[keys].assign(**{FROM: summary[FROM].fillna("none")} if FROM in keys else {})
    groups = cells.groupby(keys, dropna=False, sort=False).ngroup().to_numpy()
    firsts = np.unique(groups, return_index=True)[1]
    codes = np.stack([pd.factorize(cells[key])[0] for key in keys], axis=1)[firsts]  # -1: it does not apply.

    def fit(many: np.ndarray, one: np.ndarray) -> np.ndarray:
        return ((many == one) | (many < 0) | (one < 0)).all(axis=1)

    found = np.empty((0, len(keys)), int)
    for code in codes[np.argsort((codes < 0).sum(axis=1), kind="stable")]:
        fits = fit(found, code)
        found[fits] = np.maximum(found[fits], code)
        found = found if fits.any() else np.vstack([found, code])
    parts = [summary[fit(codes, code)[groups]] for code in found]
    names = [_variant_of(part, keys) for part in parts]
    if len(set(names)) == len(parts):
        return sorted(map(Setup, names, parts), key=lambda setup: (setup.label != DEFAULT_VARIANT, setup.label))
    values = [{key: ordered(cells[key].loc[part.index]) for key in keys} for part in parts]
    order = sorted(range(len(parts)), key=lambda i: [list(map(usual_order, v)) for v in values[i].values()])
    return [Setup(_label(names[i], values[i]), parts[i]) for i in order]


def _variant_of(runs: pd.DataFrame, keys: list[str]) -> str:
    """That of the run to which most applies: one that a variant does not change keeps the name that came first."""
    return str(runs["variant"].iloc[int(np.argmax(runs[keys].notna().sum(axis=1)))])


def _label(variant: str, values: dict[str, list]) -> str:
    named = [f"{key} = {as_text(found[0])}" for key, found in values.items() if found]
    return ", ".join(named if variant == DEFAULT_VARIANT else [variant, *named])


def as_text(value: Any) -> str:
    """A cell as it was typed. A column of whole numbers turns to floats when one cell is empty."""
    return "" if pd.isna(value) else f"{value:.10g}" if isinstance(value, float) else show(plain(value))


def as_words(table: pd.DataFrame) -> pd.DataFrame:
    """The table as text, for people: settings as they were typed, and measured numbers to four places."""
    exact = {*setting_columns(table), *table.select_dtypes(exclude="floating").columns}

    def rounded(number: float) -> str:
        return "" if np.isnan(number) else f"{number:.4f}"

    return table.apply(lambda column: column.astype(object).map(as_text if column.name in exact else rounded))


def only_setup(summary: pd.DataFrame) -> pd.DataFrame:
    """The runs, if they can stand side by side."""
    if len(setups(summary)) != 1:
        why = f"differ in {', '.join(swept(summary))}: choose among them first" if len(summary) else "are none"
        raise InputError(f"these runs {why}")
    return summary
