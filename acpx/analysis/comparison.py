"""Is A better than B? Contrasts between runs that are alike in all but one thing.

Runs that differ in a setting share no random numbers, so each contrast is of two independent samples (Welch's test).
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from acpx.analysis.conditions import as_text, half_width, ordered, setting_columns, setups
from acpx.analysis.summary import CONDITION
from acpx.settings.errors import InputError, suggest
from acpx.settings.runs import DEFAULT_VARIANT
from acpx.settings.spec import FROM

GROUPINGS = ("variant", "folder")
"""Each of their values stands for any number of settings."""
SIGNIFICANT = 0.05
FIGURES = ["runs", "baseline_runs", "mean", "baseline_mean", "difference", "low", "high", "effect_size", "p"]


class Design(NamedTuple):
    """How to read a kind of study's summary."""

    measure: str = "success"
    conditions: Sequence[str] = tuple(CONDITION)  # Columns that are settings under a short name.

    def settings(self, summary: pd.DataFrame) -> list[str]:
        return [*self.conditions, *setting_columns(summary)]


ROBOTS = Design()


class Contrast(NamedTuple):
    where: dict[str, Any]  # What the two sides share, and other contrasts do not.
    value: Any
    baseline: Any
    runs: pd.DataFrame
    baseline_runs: pd.DataFrame


def column_of(summary: pd.DataFrame, name: str, design: Design = ROBOTS) -> str:
    """The column that a setting's whole name, or its last word, stands for."""
    known = [*design.settings(summary), *(grouping for grouping in GROUPINGS if grouping in summary)]
    short = name.rpartition(".")[2]
    found = [name] if name in known else [key for key in known if key.endswith(f".{name}")]
    found = found or [key for key in design.conditions if key == short]
    if len(found) != 1:
        raise InputError(f"these runs have no one setting {name} to compare by. {suggest(name, found or known)}")
    return found[0]


def levels_of(summary: pd.DataFrame, by: str, baseline: Any = None) -> list[Any]:
    """The values, with the baseline first. By default that is the first folder, or what is off, usual or least."""
    values = summary[by].unique().tolist() if by == "folder" else ordered(summary[by])
    if baseline is None:
        return sorted(values, key=lambda value: by == "folder" or value not in ("none", DEFAULT_VARIANT))
    names = {as_text(value): value for value in values}
    found = [value for value in values if value == baseline] or [names.get(as_text(_as_typed(baseline)))]
    if found[0] is None:
        raise InputError(f"no run has {by} = {baseline}, for the baseline. {suggest(str(baseline), names)}")
    return sorted(values, key=lambda value: value != found[0])


def _as_typed(value: Any) -> Any:
    """The command line gives text, in which 2.0 and 2 are one number."""
    try:
        return float(value) if isinstance(value, str) else str(list(value)) if np.ndim(value) else value
    except ValueError:
        return value.replace(", ", ",").replace(",", ", ")


def contrasts(summary: pd.DataFrame, by: str, baseline: Any = None, design: Design = ROBOTS) -> list[Contrast]:
    """Each value against the baseline, wherever both have runs that are otherwise alike. Nothing is pooled."""
    first, *others = levels_of(summary, by, baseline) or [None]
    return [found for value in others for found in _of_a_pair(summary, by, value, first, design)]


def _of_a_pair(summary: pd.DataFrame, by: str, value: Any, baseline: Any, design: Design) -> Iterator[Contrast]:
    pair = summary[summary[by].isin([value, baseline])]
    varying = [key for key in design.settings(pair) if key != by and _varies(pair, key)]
    matched = varying
    if by in GROUPINGS:  # What is fixed within each side is what the sides stand for.
        matched = [key for key in varying if any(_varies(side, key) for _, side in pair.groupby(by))]
    conditions = [key for key in design.conditions if key in matched]
    named = [key for key in design.settings(summary) if key != by and _varies(summary, key)]
    for _, runs in setups(pair, [by, *set(varying) - set(matched)]):
        for _, alike in runs.groupby(conditions, sort=False) if conditions else [(None, runs)]:
            ours = (alike[by] == value).to_numpy()
            if ours.any() and not ours.all():
                shown = matched if by in GROUPINGS else named
                where = {key: found.iloc[0] for key in shown if len(found := alike[key].dropna())}
                yield Contrast(where, value, baseline, alike[ours], alike[~ours])


def _varies(runs: pd.DataFrame, key: str) -> bool:
    return runs[key].nunique(dropna=key != FROM) > 1


def compare(summary: pd.DataFrame, by: str, baseline: Any = None, design: Design = ROBOTS) -> pd.DataFrame:
    """A row for each contrast, or a refusal that says why there is none."""
    by = column_of(summary, by, design)
    if not (found := contrasts(summary, by, baseline, design)):
        if summary[by].nunique() < 2:
            raise InputError(f"there is nothing to compare: these runs do not differ in {by}")
        others = [key for key in design.settings(summary) if key != by and _varies(summary, key)]
        raise InputError(
            f"no runs differ from the baseline in {by} alone: they also differ in {', '.join(others)}. "
            "To compare such runs as they are, do it by variant or by folder."
        )
    return table_of(found, by, design)


def table_of(found: Sequence[Contrast], by: str, design: Design = ROBOTS) -> pd.DataFrame:
    """`p` is corrected for the number of rows, by Holm's method. `low` to `high` is each row's own 95% interval."""
    places = pd.DataFrame([each.where for each in found], index=range(len(found)))
    places = places.assign(**{by: [each.value for each in found]}, baseline=[each.baseline for each in found])
    if by in GROUPINGS:
        places["differs_in"] = [", ".join(_differences(each, design)) for each in found]
    table = pd.DataFrame([welch(each.runs[design.measure], each.baseline_runs[design.measure]) for each in found])
    return pd.concat([places, table.assign(p=holm(table["p"].to_numpy()), p_uncorrected=table["p"])], axis=1)


def _differences(contrast: Contrast, design: Design) -> list[str]:
    both = pd.concat([contrast.runs[:1], contrast.baseline_runs[:1]])
    return [key for key in design.settings(both) if _varies(both, key)]


def welch(values: Any, baseline: Any) -> dict[str, float]:
    """The `FIGURES` of one contrast, with `p` uncorrected. The effect size is Hedges' g. NaNs are left out."""
    sides = [side[np.isfinite(side)] for side in (np.asarray(values, float), np.asarray(baseline, float))]
    sizes = np.array([len(side) for side in sides])
    means = [side.mean() if len(side) else np.nan for side in sides]
    difference, margin, effect, p = means[0] - means[1], np.nan, np.nan, np.nan
    if sizes.min() > 1 and any(map(np.ptp, sides)):
        variances = np.array([side.var(ddof=1) for side in sides])
        shares, freedom = variances / sizes, sizes - 1
        error, degrees = np.sqrt(shares.sum()), shares.sum() ** 2 / (shares**2 / freedom).sum()
        margin, p = half_width(error, degrees), 2 * stdtr(degrees, -abs(difference) / error)
        effect = difference / np.sqrt(variances @ freedom / freedom.sum()) * (1 - 3 / (4 * freedom.sum() - 1))
    elif sizes.min() > 1:  # Without any spread there is no t. This is the exact permutation test.
        difference = sides[0][0] - sides[1][0]
        p = (1 + int(sizes[0] == sizes[1])) / math.comb(sizes.sum(), sizes[0]) if difference else 1.0
    figures = (*sizes, *means, difference, difference - margin, difference + margin, effect, p)
    return dict(zip(FIGURES, figures, strict=True))


def holm(p: np.ndarray) -> np.ndarray:
    """Rejecting those below a level errs anywhere with at most that probability, however the tests are related."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return corrected


def in_words(where: dict[str, Any]) -> str:
    """Settings that are off go without saying."""
    return ", ".join(f"{key} = {as_text(value)}" for key, value in where.items() if "." not in key or value != "none")


def briefly(table: pd.DataFrame) -> pd.DataFrame:
    """A table of contrasts as text, as a paper would print it."""
    places = table.iloc[:, : table.columns.get_loc(FIGURES[0])].astype(object).map(as_text)

    def numbers(name: str, form: str = "{:.4g}") -> pd.Series:
        return table[name].round(12).map(lambda number: "" if np.isnan(number) else form.format(number))

    return places.assign(
        runs=table["runs"].astype(str) + " v " + table["baseline_runs"].astype(str),
        means=numbers("mean") + " v " + numbers("baseline_mean"),
        difference=numbers("difference", "{:+.3g}"),
        interval=(numbers("low", "{:.3g}") + " to " + numbers("high", "{:.3g}")).replace(" to ", "none"),
        effect_size=numbers("effect_size", "{:.2f}"),
        p=table["p"].map(lambda p: "" if np.isnan(p) else "< 0.0001" if p < 1e-4 else f"{p:.2g}"),
    )
