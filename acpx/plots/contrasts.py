"""A comparison: every run, beside each contrast and its interval."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from acpx.analysis.comparison import (
    ROBOTS,
    SIGNIFICANT,
    Design,
    briefly,
    column_of,
    contrasts,
    in_words,
    levels_of,
    table_of,
)
from acpx.analysis.conditions import as_text
from acpx.plots.style import BLUE, GREY, SHADE, Canvas, drawn_on, literal, panels

ABOUT_CONTRASTS = """\
A difference is of means, against the baseline, among runs that are otherwise alike. Its 95% interval and p are Welch's,
and p is corrected for the number of contrasts by Holm's method. The effect size is Hedges' g."""
ROW, TALLEST = 0.24, 60
"""Inches."""


class Row(NamedTuple):
    label: str
    runs: pd.DataFrame | None = None  # None for a heading.
    contrast: int | None = None


def comparison(
    summary: pd.DataFrame, by: str, ax: Canvas = None, *, baseline: Any = None, design: Design = ROBOTS
) -> Any:
    """What `study.compare(by, baseline)` finds. On the left is every run; on the right, each difference."""
    by = column_of(summary := summary.reset_index(drop=True), by, design)
    found = contrasts(summary, by, baseline, design)
    rows, table = _rows(summary, by, found, design), table_of(found, by, design) if found else None
    height = min(ROW * len(rows) + 0.5, TALLEST)
    axes = panels(ax, 2 if found else 1, size=(3.3, max(height, 1.3)), sharey=True)
    left, font = axes[0, 0], min(9, 50 * height / len(rows))
    for place, row in enumerate(rows):
        if row.runs is None:
            for panel in axes.flat:
                panel.axhspan(place - 0.45, place + 0.45, color="0.94", linewidth=0, zorder=0)
            words = {"transform": left.get_yaxis_transform(), "va": "center", "size": font - 1, "zorder": 9}
            left.text(0.01, place, literal(row.label), **words).set_in_layout(False)
            continue
        values = row.runs[design.measure].to_numpy(float)
        spread = np.linspace(-0.22, 0.22, len(values)) if len(values) > 1 else np.zeros(1)
        look = {"color": GREY if row.contrast is None else BLUE, "alpha": 0.7, "markeredgewidth": 0}
        left.plot(values, place + spread, "o", markersize=4 if len(values) < 50 else 1.5, gid="runs", **look)
        left.plot(row.runs[design.measure].mean(), place, "|", color="black", markersize=12, markeredgewidth=1.6)
    named = [(place, literal(row.label[-40:])) for place, row in enumerate(rows) if row.runs is not None]
    left.set_yticks(*zip(*named, strict=True), size=font)
    left.set(ylim=(len(rows) - 0.4, -0.6), ylabel=literal(by), xlabel=f"{design.measure}: each one, and the mean")
    left.set_zorder(1)  # A long heading runs on over the other panel.
    if table is not None:
        _differences(axes[0, 1], rows, table, font)
    return drawn_on(axes)


def _rows(summary: pd.DataFrame, by: str, found: list, design: Design) -> list[Row]:
    """The contrasts that share a baseline stand under it. Runs that are in none come last."""
    groups: dict[tuple, list[int]] = {}
    for number, contrast in enumerate(found):
        groups.setdefault(tuple(contrast.baseline_runs.index), []).append(number)
    rows = []
    for numbers in (groups[key] for key in sorted(groups)):
        first = found[numbers[0]]
        shared = {k: v for k, v in first.where.items() if all(found[n].where.get(k, v) == v for n in numbers)}
        rows += [Row(in_words(shared))] if shared else []
        rows.append(Row(f"{as_text(first.baseline)} (baseline)", first.baseline_runs))
        for number in numbers:
            own = {key: value for key, value in found[number].where.items() if key not in shared}
            label = ", ".join(filter(None, [as_text(found[number].value), in_words(own)]))
            rows.append(Row(label, found[number].runs, number))
    rest = summary.drop(index=[index for row in rows if row.runs is not None for index in row.runs.index])
    keys = [key for key in design.settings(summary) if key != by and summary[key].nunique() > 1]
    order = {as_text(value): place for place, value in enumerate(levels_of(summary, by))}
    for _, alike in rest.groupby(keys, dropna=False, sort=False) if keys else [(None, rest)] if len(rest) else []:
        rows.append(Row(", ".join(filter(None, ["no contrast", in_words(alike[keys].iloc[0].dropna().to_dict())]))))
        sides = alike.groupby(alike[by].astype(object).map(as_text), sort=False)
        rows += [Row(name or "does not apply", runs) for name, runs in sorted(sides, key=lambda s: order.get(s[0], -1))]
    return rows


def _differences(ax: Any, rows: list[Row], table: pd.DataFrame, font: float) -> None:
    ax.axvline(0, color=SHADE, linewidth=1.5, zorder=1)
    words = briefly(table)["p"]
    for place, row in enumerate(rows):
        if row.contrast is not None:
            found, p = table.iloc[row.contrast], words[row.contrast]
            ax.plot([found["low"], found["high"]], [place, place], color=BLUE)
            ax.plot(found["difference"], place, "o", color=BLUE, mfc=BLUE if found["p"] < SIGNIFICANT else "white")
            text = f"p {p}" if p.startswith("<") else f"p = {p}" if p else ""
            ax.text(1.02, place, text, transform=ax.get_yaxis_transform(), va="center", size=font - 1)
    ax.tick_params(left=False)
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(f"difference from the baseline, 95% interval\n(filled: corrected p < {SIGNIFICANT})")
