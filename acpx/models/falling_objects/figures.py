"""Figures of the falling-object world: the paper's Figure 3, and the transitions between readings."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from acpx.analysis.conditions import only_setup, ordered
from acpx.plots.diagrams import arc_diagram
from acpx.plots.style import (
    BLUE,
    FEEDBACK_STYLES,
    GREY,
    ORANGE,
    Canvas,
    drawn_on,
    label_edges,
    legend,
    literal,
    panels,
)
from acpx.plots.success import curve, dots, feedback_label

CEILINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "any_robot": ("ceiling: any robot", {"color": "0.75", "linewidth": 3}),
    "normalised": ("ceiling: normalised input", {"color": GREY, "linewidth": 0.8}),
    "memoryless": ("ceiling: no memory", {"color": "#009E73", "linewidth": 1.2, "linestyle": "-."}),
}


def success_by_occlusion(summary: pd.DataFrame, ceilings: pd.DataFrame | None = None, ax: Canvas = None) -> Any:
    """The paper's Figure 3: a panel for each controller, a line for each kind of feedback, and bars of one sd.

    With a single occlusion time, the kinds of feedback stand side by side, with a dot for each run.
    """
    runs = only_setup(summary)
    controllers, times = ordered(runs["controller"]), ordered(runs["occlusion"])
    axes = panels(ax, len(controllers), sharey=True)
    for panel, controller in zip(axes.flat, controllers, strict=True):
        own = runs[runs["controller"] == controller]
        if len(times) == 1:
            _side_by_side(panel, own)
        else:
            for place, (feedback, style) in enumerate(FEEDBACK_STYLES.items()):
                nudge = (place - 1) * 0.006 * (times[-1] - times[0])
                these = own[own["feedback"] == feedback]
                dots(panel, these["occlusion"] + nudge, these, style["color"])
                curve(panel, these, "occlusion", nudge, label=feedback_label(feedback), **style)
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        if ceilings is not None:
            _ceilings(panel, ceilings, times, without_memory=controller in ("p", "mlp"))
        panel.set_title(literal(controller) + (f", occlusion time {times[0]}" if len(times) == 1 and times[0] else ""))
    label_edges(axes, "feedback" if len(times) == 1 else "occlusion time (steps)", "success (mean ± sd)")
    legend(axes)
    return drawn_on(axes)


def _side_by_side(ax: Axes, runs: pd.DataFrame) -> None:
    kinds = ordered(runs["feedback"])
    for place, feedback in enumerate(kinds):
        success, style = runs.loc[runs["feedback"] == feedback, "success"], FEEDBACK_STYLES[feedback]
        ax.errorbar(place - 0.12, success.mean(), np.nan_to_num(success.std()), **style)
        places = place + np.linspace(0.04, 0.28, len(success))
        ax.plot(places, success, ".", color=GREY, markersize=4, label="one run", gid="runs")
    ax.set_xticks(range(len(kinds)), [kind.replace("_", "\n") for kind in kinds])
    ax.set_xlim(-0.6, len(kinds) - 0.4)


def _ceilings(ax: Axes, table: pd.DataFrame, times: list[int], without_memory: bool) -> None:
    table = table[table["occlusion"].between(times[0], times[-1])]
    for column, (label, style) in CEILINGS.items():
        if column in table and len(table) and (without_memory or column != "memoryless"):
            share = (table[column] / table["trials"]).to_numpy()
            line = (ax.get_xlim(), share.repeat(2)) if len(times) == 1 else (table["occlusion"], share)
            ax.plot(*line, label=label, zorder=1, **style)


def transitions(table: pd.DataFrame, ax: Canvas = None) -> Any:
    """The sensory state-transition diagram of `replay.transitions()`. An arrow's number is how often it is taken."""
    readings = sorted({*table["reading"], *table["next_reading"]}, key=_left_to_right)
    count = np.clip(len(readings), 5, 16)
    axes = panels(ax, 2, size=(0.62 * count - 0.6, 0.5 * count))
    for panel, kind, colour in zip(axes.flat, ("catch", "avoid"), (BLUE, ORANGE), strict=True):
        own = table[table["object"] == kind]
        arrows = [
            (start, end, str(count), {"color": colour, "linewidth": 0.6 + 2.6 * np.sqrt(count / table["count"].max())})
            for start, end, count in zip(own["reading"], own["next_reading"], own["count"], strict=True)
        ]
        arc_diagram(panel, [name for name in readings if name in {*own["reading"], *own["next_reading"]}], arrows)
        panel.set_title(f"objects to {kind}" + ("" if len(table) else ": no two sighted steps"))
    return drawn_on(axes)


def _left_to_right(reading: str) -> float:
    """The order in which an object that passes by shows them."""
    lit = [place for place, bit in enumerate(reading) if bit == "1"]
    return float(np.mean(lit)) + len(lit) / 1000 if lit else -1
