"""Does it simulate? What must be so if feedback stands in for sight, each with a control and a verdict."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from acpx.analysis.comparison import ROBOTS, in_words, welch
from acpx.analysis.conditions import as_text, half_width, ordered
from acpx.analysis.verdicts import Estimate, Test, above, at_least, verdict_table
from acpx.settings.agent import PATH, PREDICTION_WEIGHT, SPREAD, Mechanisms

LIMIT = "search.weight_limit"
CONTROLS = (PATH, PREDICTION_WEIGHT, SPREAD, LIMIT)
Row = tuple[str, str, str, Test, Estimate]


def has_controls(summary: pd.DataFrame) -> bool:
    """Whether the study sets out to ask. A limit on the weights has other uses."""
    return any(key in summary for key in (PATH, PREDICTION_WEIGHT, SPREAD))


def control_verdicts(runs: pd.DataFrame) -> pd.DataFrame:
    """`runs` is a summary with the measures of each champion.

    Those are its `genes`; its success with the `readings`, the `mean` or an `other_trial` for its feedback; its success
    `over_times`; and `predicts`, by how much its correlation with the hidden readings passes 95% of the shuffles.
    """
    runs = runs.assign(**{key: runs[key].fillna("none") if key in runs else "none" for key in CONTROLS})
    blind = runs[(runs["feedback"] != "none") & (runs["occlusion"] > 0)]
    keys = [key for key in ROBOTS.settings(runs) if key not in CONTROLS and runs[key].nunique() > 1]
    named = [key for key in keys if blind[key].nunique() > 1]
    tables = []
    for _, group in blind.groupby(keys, dropna=False, sort=False) if keys else [(None, blind)]:
        if len(group):
            first = group.iloc[0]
            label = in_words({key: first[key] for key in named if pd.notna(first[key])})
            tables.append(verdict_table(_rows(group, _without_feedback(runs, first, keys))).assign(setup=label))
    return pd.concat(tables or [verdict_table([]).assign(setup="")], ignore_index=True)


def _without_feedback(runs: pd.DataFrame, like: pd.Series, keys: list[str]) -> pd.DataFrame:
    """Those that differ in nothing else, but for the controls and the controller's own settings (`resized`)."""
    runs = runs[runs["feedback"] == "none"]
    own = [
        key for key in keys if key.startswith("agent.") and key.removeprefix("agent.") not in Mechanisms.model_fields
    ]
    same = (runs[keys] == like[keys]) | (runs[keys].isna() & like[keys].isna())
    kept = same.drop(columns=["feedback", *own], errors="ignore").all(axis=1)
    size = runs[own].astype(object).apply(lambda row: in_words(row.dropna().to_dict()), axis=1) if own else ""
    return runs.assign(resized=~same[own].all(axis=1), size=size if len(runs) else "")[kept]


def _under(runs: pd.DataFrame, key: str | None = None, value: Any = None) -> pd.DataFrame:
    """Those with no control but this one."""
    return runs[np.all([runs[each] == (value if each == key else "none") for each in CONTROLS], axis=0)]


def _rows(fed: pd.DataFrame, unfed: pd.DataFrame) -> Iterator[Row]:
    usual, alike = _under(fed), unfed[~unfed["resized"]]

    def gap(number: str, says: str, words: str, first: pd.DataFrame, second: pd.DataFrame, of: str = "success") -> Any:
        if len(first) and len(second):
            found = welch(first[of], second[of])
            yield number, says, words, above(0), Estimate(found["difference"], found["low"], found["high"])

    def each(key: str) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
        for value in ordered(fed.loc[fed[key] != "none", key]):
            yield f"{key} = {as_text(value)}", _under(fed, key, value), _under(alike, key, value)

    yield from gap("1", "feedback helps", "with feedback minus without", usual, _under(alike))
    larger = _under(unfed[unfed["resized"] & (unfed["genes"] >= usual["genes"].max())])
    for size, runs in larger.groupby("size", sort=False):
        words = f"with feedback ({usual['genes'].max()} genes) minus without, at {size} ({runs['genes'].max()} genes)"
        yield from gap("2", "that is not just size", words, usual, runs)
    for _, runs, _ in each(PATH):
        yield from gap("3", "sharing the senses' path helps", "shared path minus inputs of its own", usual, runs)
    yield from _lesion_rows(usual, "4a", "4b", "")
    if len(usual):
        for number, says, column in (("5a", "a clock", "mean"), ("5b", "any trial's signal", "other_trial")):
            words = "intact minus with " + ("its mean at that step" if column == "mean" else "another trial's")
            yield number, f"feedback is more than {says}", words, above(0), _mean(usual["success"] - usual[column])
    for under, runs, _ in each(PREDICTION_WEIGHT):
        words = f"{under} minus no reward"
        yield from gap("6a", "a reward makes it predict", f"correlation: {words}", runs, usual, "correlation")
        yield from gap("6b", "and that helps", words, runs, usual)
    for under, runs, others in each(SPREAD):
        words = f"{under}: with feedback minus without, over those times"
        yield from gap("7", "feedback helps when it cannot count steps", words, runs, others, "over_times")
    for under, runs, others in each(LIMIT):
        yield from gap("8a", "feedback helps with bounded weights", f"{under}: with it minus without", runs, others)
        yield from _lesion_rows(runs, "8b", "8c", f"{under}: ")


def _lesion_rows(runs: pd.DataFrame, first: str, second: str, under: str) -> Iterator[Row]:
    if len(runs):
        gain, words = _mean(runs["readings"] - runs["success"]), f"{under}with the true readings minus intact"
        yield first, "it treats feedback as sight", words, at_least(0), gain
        words = f"{under}correlation minus what 95% of shuffles stay below"
        yield second, "feedback resembles the hidden readings", words, above(0), _mean(runs["predicts"])


def _mean(values: pd.Series) -> Estimate:
    values = values.dropna()
    margin = half_width(values.sem(), len(values) - 1)
    return Estimate(values.mean(), values.mean() - margin, values.mean() + margin)
