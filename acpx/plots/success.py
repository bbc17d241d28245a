"""Success against what was swept, and against the generations."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from acpx.analysis.conditions import as_text, only_setup, ordered, setups
from acpx.plots.style import FEEDBACK_STYLES, SHADE, Canvas, drawn_on, label_edges, legend, literal, panels, ramp
from acpx.settings.errors import InputError, suggest

MOST_COLOURS = 12


def feedback_label(feedback: str) -> str:
    return "no feedback" if feedback == "none" else f"feedback {feedback.replace('_', ' ')}"


def curve(ax: Axes, runs: pd.DataFrame, x: str, nudge: float, label: str, **style: Any) -> None:
    if len(runs):
        points = runs.groupby(x)["success"].agg(["mean", "std"])
        places = points.index.to_numpy(float) + nudge
        ax.vlines(places, points["mean"] - points["std"], points["mean"] + points["std"], color=style["color"], lw=0.8)
        ax.plot(places, points["mean"], markersize=3.5, label=label, **style)


def success_by(summary: pd.DataFrame, setting: str, ax: Canvas = None) -> Any:
    """Success against any column of the summary, with a panel for each controller and bars of one sd.

    If anything else differs, its first twelve combinations each have a colour, and each kind of feedback has a row.
    """
    if setting not in summary:
        raise InputError(f"the summary has no column {setting}. {suggest(setting, summary.columns)}")
    runs = summary[summary[setting].notna()]
    values = ordered(runs[setting])
    numeric = all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
    runs = runs.assign(place=runs[setting].map({v: v if numeric else i for i, v in enumerate(values)}).astype(float))
    others, several_times = _others(runs, setting), runs["occlusion"].nunique() > 1 and setting != "occlusion"
    groups = [
        (", ".join(filter(None, [label, f"ot = {time}" * several_times])), group)
        for label, part in others
        for time, group in (part.groupby("occlusion") if several_times else [(None, part)])
        if group["place"].nunique() > 1 or len(values) == 1
    ]
    controllers, kinds, shown = ordered(runs["controller"]), ordered(runs["feedback"]), groups[:MOST_COLOURS]
    several = len(shown) > 1
    axes = _grid(ax, len(controllers), len(kinds) if several else 1)
    for (column, controller), (row, feedback) in product(enumerate(controllers), enumerate(kinds)):
        panel = axes[row * several, column]
        for (label, group), colour in zip(shown, ramp(len(shown)), strict=True):
            own = group[(group["controller"] == controller) & (group["feedback"] == feedback)]
            if several:
                curve(panel, own, "place", 0, literal(label), color=colour, marker="o", linewidth=1.1)
            else:
                curve(panel, own, "place", 0, feedback_label(feedback), **FEEDBACK_STYLES[feedback])
        _mark_values(panel, values, numeric)
        panel.set_title(literal(controller + f", {feedback_label(feedback)}" * several), size=10)
    label_edges(axes, literal(setting), "success (mean ± sd)")
    legend(axes, f"{len(shown)} of {len(groups)} combinations" if len(groups) > len(shown) else None)
    return drawn_on(axes)


def _grid(ax: Canvas, columns: int, rows: int) -> np.ndarray:
    return panels(ax, columns, rows, (3.4, 2.2 if rows > 1 else 2.9), sharex=True, sharey=True)


def _others(runs: pd.DataFrame, setting: str) -> list:
    """The runs by their other settings. Variants are different settings, so they take the place of those."""
    if setting != "variant":
        return setups(runs, free=[setting])
    for _, variant in runs.groupby("variant"):
        only_setup(variant)
    return [("", runs)]


def _mark_values(ax: Axes, values: list, numeric: bool) -> None:
    if numeric and values[0] > 0 and values[-1] / values[0] >= 16:
        ax.set_xscale("log")
    labels = [literal(as_text(value)[:30]) for value in values]
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 28 else {}
    if not numeric or len(values) <= MOST_COLOURS:
        ax.set_xticks(values if numeric else range(len(values)), labels, **slanted)
        ax.minorticks_off()


def learning_curves(histories: pd.DataFrame, summary: pd.DataFrame, ax: Canvas = None) -> Any:
    """The best success in each generation, as a mean over repeats.

    With one occlusion time, a band runs from the worst repeat to the best. With several, each has a colour, and each
    kind of feedback a row of panels.
    """
    runs = only_setup(summary)
    curves = histories.merge(runs[["run", "controller", "feedback", "occlusion"]], on="run")
    controllers, kinds, times = (ordered(runs[name]) for name in ("controller", "feedback", "occlusion"))
    several = len(times) > 1
    axes = _grid(ax, len(controllers), len(kinds) if several else 1)
    colours = dict(zip(times, ramp(len(times)), strict=True))
    for (controller, feedback, time), group in curves.groupby(["controller", "feedback", "occlusion"], sort=False):
        panel = axes[kinds.index(feedback) * several, controllers.index(controller)]
        best, style = group.groupby("generation")["best"], FEEDBACK_STYLES[feedback]
        mean = best.mean()
        dot = {"marker": "o" if len(mean) == 1 else ""}
        if several:
            named = times.index(time) % -(-len(times) // MOST_COLOURS) == 0
            panel.plot(mean, color=colours[time], linewidth=1.1, label=f"ot = {time}" * named, **dot)
        else:
            panel.fill_between(mean.index, best.min(), best.max(), color=style["color"], alpha=0.13, linewidth=0)
            panel.plot(mean, label=feedback_label(feedback), **style | dot)
        detail = feedback_label(feedback) if several else f"occlusion time {time}" if time else ""
        panel.set_title(literal(", ".join(filter(None, [controller, detail]))), size=10)
    for panel in axes.flat:
        panel.set_xscale("log")
        panel.minorticks_off()
        panel.xaxis.set_major_formatter("{x:,g}")
    if not several and runs["repeat"].nunique() > 1:
        axes[0, -1].fill_between([], [], color=SHADE, label="worst to best repeat")
    label_edges(axes, "generation", "best success")
    legend(axes)
    return drawn_on(axes)
