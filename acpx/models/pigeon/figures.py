"""The figures of Chen et al., for one pigeon as in the paper and for a whole flock.

`flocks` gives each flock's arrays by name, as `{"cpacm": study.flock("cpacm")}`. Each flock has a panel.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from acpx.analysis.conditions import ordered, setups
from acpx.models.pigeon.looks import button_look, button_names, state_names
from acpx.models.pigeon.phases import RED
from acpx.models.pigeon.settings import short_name
from acpx.models.pigeon.tables import unswept
from acpx.models.pigeon.timeline import Timeline
from acpx.plots import style
from acpx.plots.style import GREY, LINES, Canvas, drawn_on, label_edges, legend, literal, panels, ramp, series
from acpx.plots.success import mark_values, places_of
from acpx.settings.errors import InputError, suggest

Flock = Mapping[str, np.ndarray]
Flocks = Mapping[str, Flock]
MODEL_COLOURS = {"cpacm": style.RED, "ocrm": style.BLUE, "constant": style.GREEN}
OTHER_COLOURS = ("black", style.ORANGE, style.PINK, style.SKY, GREY, style.YELLOW)
MOST_NAMES, MOST_LINES = 8, 24
"""Of states or buttons, in a legend or on an axis; and of curves in a panel."""
BINS = 20


def button_probabilities(flocks: Flocks, pigeon: int | None = None, ax: Canvas = None) -> Any:
    """Figure IV a-b: each button's probability, for one `pigeon` or as the flock's mean.

    A flock often splits, and no pigeon is then near the mean. So behind the means is P(red) for each pigeon whose life
    is kept, and beside them is how many of the whole flock end with each P(red).
    """
    axes = panels(ax, len(flocks), size=(3.6, 2.7), sharey=True)
    for panel, (name, flock) in zip(axes.flat, flocks.items(), strict=True):
        timeline, probabilities = Timeline.of(flock), _series(flock, "probabilities", pigeon)
        actions = probabilities.shape[1]
        for action, label in enumerate(button_names(actions)):
            look = button_look(action, actions) | {"label": label if action < MOST_NAMES else None}
            _curve(panel, timeline, probabilities[:, action], **look)
        if pigeon is None:
            _each_pigeon(panel, timeline, flock)
            _final_histogram(panel, flock)
        timeline.mark(panel)
        panel.set(title=_title(name, flock, pigeon), xlabel=timeline.label, ylim=(-0.03, 1.03))
    axes[0, 0].set_ylabel("probability")
    legend(axes, "button" if pigeon is not None else "mean for button")
    if pigeon is None:
        axes[0, -1].get_legend().set_bbox_to_anchor((1.26, 1))  # Past the histogram.
    return drawn_on(axes)


def states_and_actions(flocks: Flocks, pigeon: int | None = None, ax: Canvas = None) -> Any:
    """Figure IV c-d: a mark for one `pigeon`'s state and action at each step, or the share of the flock with each."""
    axes = panels(ax, len(flocks), 2, size=(3.4, 1.8), sharex="col", sharey=pigeon is None)
    for (above, below), (name, flock) in zip(axes.T, flocks.items(), strict=True):
        timeline, states, actions = Timeline.of(flock), flock["mean_states"].shape[1], flock["mean_actions"].shape[1]
        state_looks = [{"color": colour, "linestyle": LINES[n % len(LINES)]} for n, colour in enumerate(ramp(states))]
        rows = [
            (above, "states", state_names(states), state_looks),
            (below, "actions", button_names(actions), [button_look(action, actions) for action in range(actions)]),
        ]
        for panel, what, names, looks in rows:
            (_shares if pigeon is None else _raster)(panel, timeline, _series(flock, what, pigeon), names, looks)
            timeline.mark(panel)
        above.set_title(_title(name, flock, pigeon))
        below.set_xlabel(timeline.label)
    for row, what in zip(axes, ("state", "button"), strict=True):
        row[0].set_ylabel(what if pigeon is not None else "share of the flock")
        legend(row[None], what)
    return drawn_on(axes)


def entropy(flocks: Flocks, pigeon: int | None = None, ax: Canvas = None) -> Any:
    """Figure V: the policy's entropy, for one `pigeon`, or as the flock's mean.

    The band has the middle 80% of the pigeons whose lives are kept.
    """
    axes, timeline = panels(ax, size=(5.0, 2.9)), Timeline.of(*flocks.values())
    for index, (name, flock) in enumerate(flocks.items()):
        look = _model_look(name, index)
        _curve(axes.item(), timeline, _series(flock, "entropy", pigeon), label=_title(name, flock, pigeon), **look)
        if pigeon is None and len(kept := _kept(flock, "entropy")):
            steps = timeline.thinned(np.arange(kept.shape[1]) + 1)
            low, high = np.quantile(kept[:, steps - 1], [0.1, 0.9], axis=0)
            axes.item().fill_between(steps, low, high, color=look["color"], alpha=0.15, linewidth=0)
    timeline.mark(axes.item())
    label_edges(axes, timeline.label, "entropy (bits)")
    legend(axes, "mean, and middle 80%" if pigeon is None else None)
    return axes.item()


def final_red_by(summary: pd.DataFrame, setting: str, ax: Canvas = None) -> Any:
    """The flocks' mean final P(red) against a setting that was swept, with bars of one standard error."""
    if setting not in summary:
        raise InputError(f"the summary has no column {setting}. {suggest(setting, summary.columns)}")
    axes, pigeons = panels(ax, size=(4.6, 2.9)), summary[summary[setting].notna()]
    values = ordered(pigeons[setting].unique())
    places, logarithmic = places_of(values)
    means = pigeons.groupby("run")["final_red"].agg(["mean", "sem"])
    flocks = pigeons.drop_duplicates("run").join(means, on="run")
    flocks["place"] = flocks[setting].map(dict(zip(values, places, strict=True))).astype(float)
    lines = [
        (f"{short_name(model)} {label}".strip(), own.sort_values("place"))
        for label, part in setups(flocks, [setting, *unswept(flocks)])
        for model, own in part.groupby("model", sort=False)
    ][:MOST_LINES]
    for (label, own), look in zip(lines, series(len(lines)), strict=True):
        look |= {"color": MODEL_COLOURS[label]} if {name for name, _ in lines} <= MODEL_COLOURS.keys() else {}
        axes.item().errorbar(own["place"], own["mean"], own["sem"], label=literal(label[:40]), markersize=4, **look)
    mark_values(axes.item(), values, places, logarithmic)
    label_edges(axes, setting, "final P(red) (mean ± s.e.)")
    legend(axes)
    return axes.item()


def _series(flock: Flock, name: str, pigeon: int | None) -> np.ndarray:
    """The flock's mean, or one pigeon's values."""
    if pigeon is None:
        return flock[f"mean_{name}"]
    if not 0 <= pigeon < len(flock[name]):
        raise InputError(f"pigeon {pigeon}: the lives that are kept are those of pigeons 0 to {len(flock[name]) - 1}")
    return flock[name][pigeon]


def _kept(flock: Flock, name: str) -> np.ndarray:
    """The whole lives that are kept, of the pigeons that did not diverge."""
    return flock[name][~flock["diverged"][: len(flock[name])]]


def _curve(ax: Axes, timeline: Timeline, values: np.ndarray, **look: Any) -> None:
    steps = timeline.thinned(np.arange(len(values)) + 1)
    ax.plot(steps, values[steps - 1], linewidth=1.4, **look)


def _each_pigeon(ax: Axes, timeline: Timeline, flock: Flock) -> None:
    steps = timeline.thinned(np.arange(timeline.steps) + 1)
    lines = [np.c_[steps, red[steps - 1]] for red in _kept(flock, "probabilities")[:, :, RED]]
    faint: dict[str, Any] = {"color": "0.3", "linewidth": 0.4}
    alpha = min(0.07 * (100 / max(len(lines), 1)) ** 0.5, 1)
    ax.add_collection(LineCollection(lines, alpha=alpha, zorder=0, rasterized=True, **faint), autolim=False)
    ax.plot([], [], label="P(red) of\nsingle pigeons", alpha=0.6, **faint)


def _final_histogram(ax: Axes, flock: Flock) -> None:
    """The two end bars have their counts, since a few pigeons in a thousand would not show."""
    counts, edges = np.histogram(flock["final_red"][~flock["diverged"]].clip(0, 1), BINS, (0, 1))
    side = ax.inset_axes((1.02, 0, 0.2, 1), sharey=ax)
    side.stairs(counts, edges, orientation="horizontal", fill=True, color=style.RED, alpha=0.6)
    for count, height, beside in ((counts[0], edges[1], "bottom"), (counts[-1], edges[-2], "top")):
        side.text(0.08, height, f"{count:,}", transform=side.get_yaxis_transform(), va=beside, fontsize=7)
    side.set(xlim=(0, max(counts.sum(), 1)), xticks=[])
    side.set_xlabel("pigeons by\nfinal P(red)", fontsize=7)
    side.tick_params(left=False, labelleft=False)
    side.spines[["top", "right"]].set_visible(False)


def _shares(ax: Axes, timeline: Timeline, shares: np.ndarray, names: list[str], looks: list[dict]) -> None:
    named = np.linspace(0, len(names) - 1, MOST_NAMES).round()
    for index, (name, look) in enumerate(zip(names, looks, strict=True)):
        _curve(ax, timeline, shares[:, index], label=name if index in named else None, **look)
    ax.set_ylim(-0.03, 1.03)


def _raster(ax: Axes, timeline: Timeline, numbers: np.ndarray, names: list[str], looks: list[dict]) -> None:
    for number, look in enumerate(looks, 1):
        steps = timeline.thinned(np.flatnonzero(numbers == number) + 1)
        ax.vlines(steps, number - 0.3, number + 0.3, color=look["color"], linewidth=0.6)
    ax.set_ylim(0.5, len(names) + 0.5)
    if len(names) <= MOST_NAMES:
        ax.set_yticks(range(1, len(names) + 1), names)
    else:
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _model_look(name: str, index: int) -> dict[str, Any]:
    colour = MODEL_COLOURS.get(name, OTHER_COLOURS[index % len(OTHER_COLOURS)])
    return {"color": colour, "linestyle": LINES[index % len(LINES)]}


def _title(name: str, flock: Flock, pigeon: int | None) -> str:
    title = {"cpacm": "CPACM", "ocrm": "OCRM"}.get(name, literal(short_name(name) if ":" in name else name))
    diverged = flock["diverged"]
    if pigeon is not None:
        return f"{title}, pigeon {pigeon} (diverged)" if diverged[pigeon] else f"{title}, pigeon {pigeon}"
    title = f"{title}, {(~diverged).sum():,} pigeons"
    return f"{title} ({diverged.sum():,} diverged)" if diverged.any() else title
