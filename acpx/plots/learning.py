"""Learning curves, against the genomes that have been evaluated: so searches of any population can share axes."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from acpx.analysis.conditions import ordered
from acpx.plots.style import FEEDBACK_STYLES, SHADE, Canvas, drawn_on, label_edges, legend, literal, panels, series
from acpx.plots.success import MOST_COLOURS, alike, feedback_label, grid, mark_empty

MOST_IN_ONE_PANEL, MOST_BANDS = 9, 4


def learning_curves(histories: pd.DataFrame, summary: pd.DataFrame, ax: Canvas = None) -> Any:
    """The best fitness in each generation, as a mean over repeats. With few curves, a band spans the repeats.

    Up to nine conditions share one panel. More get a panel for each controller, and a row for each kind of feedback.
    """
    runs = summary[summary["run"].isin(histories["run"])]
    curves = histories.merge(runs[["run", "search.population"]], on="run")
    curves = curves.assign(evaluations=curves["generation"] * curves["search.population"])
    groups, controllers, kinds = alike(runs), ordered(runs["controller"]), ordered(runs["feedback"])
    distinct: dict[frozenset, tuple] = {}  # A condition that stands in several sets of runs is drawn once.
    for number, (_, group) in enumerate(groups):
        for (controller, feedback), own in group.groupby(["controller", "feedback"], sort=False):
            line = number, controller, feedback, curves[curves["run"].isin(own["run"])]
            distinct.setdefault(frozenset(own["run"]), line)
    if len(lines := list(distinct.values())) <= MOST_IN_ONE_PANEL:
        axes = panels(ax, size=(4.6 if len(groups) + len(controllers) == 2 else 5.6, 3.1))
        banded = _in_one_panel(axes.item(), lines, [label for label, _ in groups], controllers, kinds)
    else:
        several, looks = len(groups) > 1, series(len(groups))
        axes, banded = grid(ax, len(controllers), len(kinds) if several else 1), not several
        for number, controller, feedback, own in lines:
            panel = axes[kinds.index(feedback) * several, controllers.index(controller)]
            named = literal(groups[number][0]) if number % -(-len(groups) // MOST_COLOURS) == 0 else ""
            look = looks[number] if several else FEEDBACK_STYLES[feedback]
            _draw(panel, own, named if several else feedback_label(feedback), look, banded)
            detail = f", {feedback_label(feedback)}" if several and len(kinds) > 1 else ""
            panel.set_title(literal(controller + detail), size=10)
    for panel in axes.flat:
        panel.set_xscale("log")
        panel.minorticks_off()
    mark_empty(axes)
    if banded and runs["repeat"].nunique() > 1:
        axes[0, -1].fill_between([], [], color=SHADE, label="worst to best repeat")
    label_edges(axes, "genomes evaluated", "best fitness")
    legend(axes)
    return drawn_on(axes)


def _in_one_panel(ax: Axes, lines: list, labels: list[str], controllers: list[str], kinds: list[str]) -> bool:
    """Say whether it has bands."""
    by_feedback, banded = len(labels) == len(controllers) == 1, len(lines) <= MOST_BANDS
    for (number, controller, feedback, own), look in zip(lines, series(len(lines)), strict=True):
        words = [controller if len(controllers) > 1 else "", labels[number]]
        words.append(feedback_label(feedback) if len(kinds) > 1 else "")
        look = FEEDBACK_STYLES[feedback] if by_feedback else look
        _draw(ax, own, literal(", ".join(filter(None, words))), look, banded)
    ax.set_title(literal(controllers[0]) if len(controllers) == 1 else "", size=10)
    return banded


def _draw(ax: Axes, curves: pd.DataFrame, label: str, look: dict[str, Any], banded: bool) -> None:
    """A run that ended at its target stays at its last value."""
    best = curves.pivot(index="evaluations", columns="run", values="best").ffill()
    mean = best.mean(axis=1)
    if banded:
        ax.fill_between(mean.index, best.min(axis=1), best.max(axis=1), color=look["color"], alpha=0.13, linewidth=0)
    marker = "o" if len(mean) == 1 else ""
    ax.plot(mean, label=label, linewidth=1.3, color=look["color"], linestyle=look["linestyle"], marker=marker)
