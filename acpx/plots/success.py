"""Success against what was swept."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from acpx.analysis.conditions import as_text, ordered, setups, swept
from acpx.plots.style import FEEDBACK_STYLES, GREY, Canvas, drawn_on, label_edges, legend, literal, panels, series
from acpx.settings.errors import InputError, suggest

MOST_COLOURS = 12


def feedback_label(feedback: str) -> str:
    return "no feedback" if feedback == "none" else f"feedback {feedback.replace('_', ' ')}"


def curve(ax: Axes, runs: pd.DataFrame, x: str, nudge: float, label: str, **style: Any) -> None:
    """The mean, with a bar of one sd."""
    if len(runs):
        points = runs.groupby(x)["success"].agg(["mean", "std"])
        places = points.index.to_numpy(float) + nudge
        ax.vlines(places, points["mean"] - points["std"], points["mean"] + points["std"], color=style["color"], lw=0.8)
        ax.plot(places, points["mean"], markersize=4, label=label, **style)


def dots(ax: Axes, places: Any, runs: pd.DataFrame, colour: Any) -> None:
    """One for each run."""
    ax.scatter(places, runs["success"], 11, color=colour, alpha=0.4, linewidths=0, gid="runs", zorder=1.5)


def success_by(summary: pd.DataFrame, setting: str, ax: Canvas = None) -> Any:
    """Success against any column of the summary, with a panel for each controller, a dot for each run, and the mean.

    If anything else differs, its first twelve combinations each have a colour, and each kind of feedback has a row.
    """
    if setting not in summary:
        raise InputError(f"the summary has no column {setting}. {suggest(setting, summary.columns)}")
    runs = summary[summary[setting].notna()]
    if runs.empty:
        raise InputError(f"{setting} applies to none of these runs")
    values = ordered(runs[setting])
    places, logarithmic = places_of(values)
    runs = runs.assign(place=runs[setting].map(dict(zip(values, places, strict=True))).astype(float))
    groups = alike(runs, setting)
    controllers, kinds = ([""] if key == setting else ordered(runs[key]) for key in ("controller", "feedback"))
    several, looks = len(groups) > 1, series(min(len(groups), MOST_COLOURS))
    axes = grid(ax, len(controllers), len(kinds) if several else 1)
    for (column, controller), (row, feedback) in product(enumerate(controllers), enumerate(kinds)):
        panel = axes[row * several, column]
        for number, (label, group) in enumerate(groups):
            own = group[group["controller"] == controller] if controller else group
            own = own[own["feedback"] == feedback] if feedback else own
            if number >= MOST_COLOURS:
                dots(panel, own["place"], own, GREY)
            elif len(own):
                look = looks[number] if several else FEEDBACK_STYLES[feedback or "none"]
                name = literal(label) if several else feedback_label(feedback) if len(kinds) > 1 else ""
                beside = 0 if _is_number(values[0]) else 0.08 + 0.2 * own["repeat"] / (runs["repeat"].max() + 1)
                dots(panel, own["place"] + beside, own, look["color"])
                curve(panel, own, "place", 0, name, **look | ({} if _is_number(values[0]) else {"linestyle": ""}))
        mark_values(panel, values, places, logarithmic)
        detail = feedback_label(feedback) if several and len(kinds) > 1 else ""
        panel.set_title(literal(", ".join(filter(None, [controller, detail]))), size=10)
    label_edges(axes, literal(setting), "success (runs, mean ± sd)")
    legend(axes, f"{MOST_COLOURS} of {len(groups)} combinations" if len(groups) > MOST_COLOURS else None)
    mark_empty(axes)
    return drawn_on(axes)


def grid(ax: Canvas, columns: int, rows: int) -> np.ndarray:
    return panels(ax, columns, rows, (3.4, 2.2 if rows > 1 else 2.9), sharex=True, sharey=True)


def mark_empty(axes: np.ndarray) -> None:
    """Not every controller need have run with every kind of feedback."""
    for panel in axes.flat:
        if not (panel.lines or any(np.size(each.get_offsets()) for each in panel.collections)):
            panel.text(0.5, 0.5, "not run", transform=panel.transAxes, ha="center", color=GREY)


def alike(runs: pd.DataFrame, setting: str = "") -> list[tuple[str, pd.DataFrame]]:
    """The runs, split by occlusion and all else but the controller, the feedback and the `setting`."""
    free, by_time = [setting], runs["occlusion"].nunique() > 1 and setting != "occlusion"
    if setting == "variant":  # What is fixed within each is what they stand for.
        variants = runs.groupby("variant")
        free = [key for key in swept(runs) if variants[key].nunique().max() <= 1]
        by_time = variants["occlusion"].nunique().max() > 1
    return [
        (", ".join(filter(None, [label, f"occlusion {time}" if by_time else ""])), group)
        for label, part in setups(runs, free)
        for time, group in (part.groupby("occlusion") if by_time else [(None, part)])
    ]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def places_of(values: Sequence[Any]) -> tuple[list[float], bool]:
    """Where ordered values lie on an axis, and whether it is logarithmic. Words, such as none, follow the numbers."""
    numbers = [value for value in values if _is_number(value)]
    if len(numbers) < min(len(values), 2):
        return list(range(len(values))), False
    first, last, words = numbers[0], numbers[-1], range(1, len(values) - len(numbers) + 1)
    if first > 0 and last / first >= 16:
        return [*numbers, *(last * (last / first) ** (word / 3) for word in words)], True
    return [*numbers, *(last + (last - first) * word / 3 for word in words)], False


def mark_values(ax: Axes, values: list, places: list[float], logarithmic: bool) -> None:
    if logarithmic:
        ax.set_xscale("log")
    labels = [literal(as_text(value)[:30]) for value in values]
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 28 else {}
    if len(values) <= MOST_COLOURS or not all(map(_is_number, values)):
        ax.set_xticks(places, labels, **slanted)
        ax.minorticks_off()
    if not _is_number(values[0]):
        ax.set_xlim(-0.5, len(values) - 0.5)
