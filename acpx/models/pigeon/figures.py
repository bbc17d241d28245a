"""The figures of Chen et al., for one pigeon as in the paper and for a whole flock.

`flocks` gives each flock's arrays by name, as `{"cpacm": study.flock("cpacm")}`. Each flock has a panel.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation, Transform, blended_transform_factory

from acpx.analysis.conditions import ordered, setups
from acpx.models.pigeon.looks import button_looks, button_names, state_looks, state_names
from acpx.models.pigeon.phases import RED
from acpx.models.pigeon.tables import unswept
from acpx.models.pigeon.timeline import Timeline
from acpx.plots import style
from acpx.plots.style import GREY, LINES, Canvas, drawn_on, label_edges, legend, literal, panels, series
from acpx.plots.success import mark_values, places_of
from acpx.settings.errors import InputError, suggest
from acpx.settings.parts import short_name

Flock = Mapping[str, np.ndarray]
Flocks = Mapping[str, Flock]
MODEL_COLOURS = {"cpacm": style.RED, "ocrm": style.BLUE, "constant": style.GREEN}
OTHER_COLOURS = ("black", style.ORANGE, style.PINK, style.SKY, GREY, style.YELLOW)
MOST_NAMES, MOST_LINES = 8, 24
"""Of states or buttons, in a legend or on an axis; and of curves in a panel."""
HISTOGRAM_INCHES = 0.55
MOST_SWINGS = 40
"""How often a line may cross its whole range and still be read."""
BINS, SHADES = 20, 50
"""Into which P(red) is cut: at the end of life, and at each step."""


def button_probabilities(flocks: Flocks, pigeon: int | None = None, ax: Canvas = None) -> Any:
    """Figure IV a-b: each button's probability, for one `pigeon` or as the flock's mean.

    A flock often splits, and no pigeon is then near the mean. So the shading shows P(red) among the pigeons whose
    lives are kept, and a histogram at the side shows where the whole flock ends.
    """
    axes = panels(ax, len(flocks), size=(3.6, 2.7), sharey=True)
    for panel, (name, flock) in zip(axes.flat, flocks.items(), strict=True):
        timeline, probabilities = Timeline.of(flock), _series(flock, "probabilities", pigeon)
        actions, curve = probabilities.shape[1], _mean_curve if pigeon is None else _pigeon_curve
        _curves(panel, timeline, probabilities, button_names(actions), button_looks(actions), curve)
        if pigeon is None:
            _shade_pigeons(panel, timeline, flock)
            _final_histogram(panel, flock)
        timeline.mark(panel)
        panel.set(title=_title(name, flock, pigeon), xlabel=timeline.label)
    axes[0, 0].set_ylabel("probability")
    legend(axes, "button" if pigeon is not None else "mean for button")
    if pigeon is None:
        axes[0, -1].get_legend().set_bbox_to_anchor((HISTOGRAM_INCHES + 0.15, 1), _beside(axes[0, -1]))
    return drawn_on(axes)


def states_and_actions(flocks: Flocks, pigeon: int | None = None, ax: Canvas = None) -> Any:
    """Figure IV c-d: a mark for one `pigeon`'s state and action at each step, or the share of the flock with each."""
    axes = panels(ax, len(flocks), 2, size=(3.4, 1.8), sharex="col", sharey=pigeon is None)
    for (above, below), (name, flock) in zip(axes.T, flocks.items(), strict=True):
        timeline, states, actions = Timeline.of(flock), flock["mean_states"].shape[1], flock["mean_actions"].shape[1]
        rows = [
            (above, "states", state_names(states), state_looks(states)),
            (below, "actions", button_names(actions), button_looks(actions)),
        ]
        for panel, what, names, looks in rows:
            (_curves if pigeon is None else _raster)(panel, timeline, _series(flock, what, pigeon), names, looks)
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
        look, curve = _model_look(name, index), _mean_curve if pigeon is None else _pigeon_curve
        curve(axes.item(), timeline, _series(flock, "entropy", pigeon), label=_title(name, flock, pigeon), **look)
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


def _mean_curve(ax: Axes, timeline: Timeline, values: np.ndarray, **look: Any) -> None:
    """Steps that cannot be told apart are averaged."""
    steps = timeline.thinned(np.arange(len(values)) + 1)
    ax.plot(steps, np.add.reduceat(values, steps - 1) / np.diff(steps, append=len(values) + 1), linewidth=1.4, **look)


def _pigeon_curve(ax: Axes, timeline: Timeline, values: np.ndarray, **look: Any) -> None:
    """Of steps that cannot be told apart, it has the least and the greatest value, so that no lapse is lost.

    A pigeon that hops between states hops between policies. It gets dots, since a line would fill the panel.
    """
    steps = timeline.thinned(np.arange(len(values)) + 1)
    extremes = np.c_[np.minimum.reduceat(values, steps - 1), np.maximum.reduceat(values, steps - 1)].ravel()
    if np.abs(np.diff(extremes)).sum() > MOST_SWINGS * np.ptp(extremes):
        look |= {"linestyle": "none", "marker": ".", "markersize": 2.5}
    ax.plot(steps.repeat(2), extremes, linewidth=1.2, **look)


def _curves(
    ax: Axes, timeline: Timeline, shares: np.ndarray, names: list[str], looks: list[dict], curve: Any = _mean_curve
) -> None:
    """One for each state or button, with the first on top. Of many, only some are in the legend."""
    named = np.linspace(0, len(names) - 1, MOST_NAMES).round()
    for index, (name, look) in enumerate(zip(names, looks, strict=True)):
        label = name if index in named else None
        curve(ax, timeline, shares[:, index], label=label, zorder=3 if index == 0 else 2, **look)
    ax.set_ylim(-0.03, 1.03)


def _shade_pigeons(ax: Axes, timeline: Timeline, flock: Flock) -> None:
    """At each step, the darker, the more pigeons have that P(red). Lines between steps would fill the gaps with ink."""
    steps = timeline.thinned(np.arange(timeline.steps) + 1)
    red, edges = _kept(flock, "probabilities")[:, steps - 1, RED].clip(0, 1), np.r_[steps, timeline.steps + 1] - 0.5
    counts, _, levels = np.histogram2d(np.resize(steps, red.size), red.ravel(), (edges, np.linspace(0, 1, SHADES + 1)))
    shares = counts.T / max(len(red), 1)
    ax.pcolormesh(edges, levels, shares, cmap="Greys", norm=PowerNorm(0.4, 0, 1.5), zorder=0, rasterized=True)
    ax.fill([], [], color="0.7", linewidth=0, label=f"P(red) of the\nfirst {len(flock['probabilities'])} pigeons")


def _final_histogram(ax: Axes, flock: Flock) -> None:
    """The two end bars have their counts, since a few pigeons in a thousand would not show."""
    counts, edges = np.histogram(flock["final_red"][~flock["diverged"]].clip(0, 1), BINS, (0, 1))
    side = ax.inset_axes((0.12, 0, HISTOGRAM_INCHES, 1), transform=_beside(ax), sharey=ax)
    side.stairs(counts, edges, orientation="horizontal", fill=True, color=style.RED, alpha=0.6)
    side.set(xlim=(0, max(counts.sum(), 1)), xticks=[])
    side.set_title(f"{counts[-1]:,}\nover {edges[-2]:g}", fontsize=7, pad=0)
    side.set_xlabel(f"{counts[0]:,}\nunder {edges[1]:g}", fontsize=7)
    side.text(0.3, 0.5, "pigeons by final P(red)", transform=side.transAxes, rotation=90, va="center", fontsize=7)
    side.tick_params(left=False, labelleft=False)
    side.spines[["top", "right"]].set_visible(False)


def _beside(ax: Axes) -> Transform:
    """Across, inches from the panel's right edge; upwards, a share of its height."""
    inches = ax.figure.dpi_scale_trans + ScaledTranslation(1, 0, ax.transAxes)  # type: ignore[arg-type]
    return blended_transform_factory(inches, ax.transAxes)


def _raster(ax: Axes, timeline: Timeline, numbers: np.ndarray, names: list[str], looks: list[dict]) -> None:
    for number, look in enumerate(looks, 1):
        steps = timeline.thinned(np.flatnonzero(numbers == number) + 1)
        marks = np.tile([number - 0.3, number + 0.3, np.nan], len(steps))  # One broken line draws faster than many.
        ax.plot(steps.repeat(3), marks, color=look["color"], linewidth=0.6)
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
