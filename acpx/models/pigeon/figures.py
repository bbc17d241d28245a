"""The figures of Chen et al., for one pigeon as in the paper and for a whole flock.

`flocks` gives each flock's arrays by name, as `{"cpacm": study.flock("cpacm")}`. Each flock has a panel.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from acpx.analysis.conditions import as_text, ordered, setups
from acpx.plots.diagrams import ring_diagram
from acpx.plots.style import BLUE, GREEN, PINK, RED, SKY, YELLOW, Canvas, drawn_on, label_edges, legend, literal, panels
from acpx.settings.errors import InputError

Flocks = Mapping[str, Mapping[str, np.ndarray]]
BUTTONS, STATES = ("red", "yellow", "blue"), ("pain", "desire", "satisfied")
COLOURS, LINES = (RED, YELLOW, BLUE, GREEN, PINK, SKY), ("-", "--", ":", "-.")
MODEL_COLOURS = {"cpacm": RED, "ocrm": BLUE, "constant": GREEN}
MOST_POINTS = 2000


def button_probabilities(flocks: Flocks, pigeon: int | None = None, ax: Canvas = None) -> Any:
    """Figure IV a-b: each button's probability, for one `pigeon`, or as the flock's mean with a band of one sd."""
    axes = panels(ax, len(flocks), sharey=True)
    for panel, (name, flock) in zip(axes.flat, flocks.items(), strict=True):
        mean, sd = _series(flock, "probabilities", pigeon)
        for action, label in enumerate(_names(BUTTONS, mean.shape[1], "action")):
            _band(panel, mean[:, action], sd[:, action], 1, label=label, **_button(action))
        panel.set(title=_title(name, flock, pigeon), ylim=(-0.03, 1.03))
    label_edges(axes, "step", "probability" + " (mean ± sd)" * (pigeon is None))
    legend(axes, "button")
    return drawn_on(axes)


def states_and_actions(flocks: Flocks, pigeon: int | None = None, ax: Canvas = None) -> Any:
    """Figure IV c-d: one `pigeon`'s state and action at each step, or the share of the flock with each."""
    axes = panels(ax, len(flocks), 2, size=(3.4, 1.8), sharex=True, sharey="row")
    for column, (name, flock) in zip(axes.T, flocks.items(), strict=True):
        for panel, what, names in zip(column, ("state", "action"), (STATES, BUTTONS), strict=True):
            values, _ = _series(flock, f"{what}s", pigeon)
            labels = _names(names, flock[f"mean_{what}s"].shape[1], what)
            if pigeon is None:
                for index, label in enumerate(labels):
                    look = _button(index) | (
                        {"color": f"{0.7 - 0.7 * (index + 1) / len(labels):.2f}"} if what == "state" else {}
                    )
                    _band(panel, values[:, index], 0 * values[:, index], 1, label=label, **look)
            else:
                panel.step(np.arange(1, len(values) + 1), values, where="mid", color="black", linewidth=0.7)
                panel.set_yticks(range(1, len(labels) + 1), labels)
            if panel in axes[:, 0]:
                panel.set_ylabel(what if pigeon is not None else f"share in each {what}")
        column[0].set_title(_title(name, flock, pigeon))
        column[1].set_xlabel("step")
    for row in axes:
        legend(row[None])
    return drawn_on(axes)


def entropy(flocks: Flocks, pigeon: int | None = None, ax: Canvas = None) -> Any:
    """Figure V: the policy's entropy, for one `pigeon`, or as the flock's mean with a band of one sd."""
    axes = panels(ax, size=(4.6, 2.9))
    for index, (name, flock) in enumerate(flocks.items()):
        look: dict[str, Any] = {"color": MODEL_COLOURS.get(name, COLOURS[index % 6]), "linestyle": LINES[index % 4]}
        most = np.log2(flock["mean_actions"].shape[1])
        _band(axes.item(), *_series(flock, "entropy", pigeon), most, label=_title(name, flock, pigeon), **look)
    label_edges(axes, "step", "entropy (bits" + ", mean ± sd" * (pigeon is None) + ")")
    legend(axes)
    return axes.item()


def skinner_box(transitions: Sequence[Sequence[int]], ax: Canvas = None) -> Any:
    """Figure II: where each button leads from each state."""
    axes = panels(ax, size=(2.6, 3.4))
    states = [name.replace(" ", "\n") for name in _names(STATES, len(transitions), "state")]
    arrows = [
        (states[state], states[end - 1], str(action + 1), _button(action) | {"linewidth": 1.6})
        for state, row in enumerate(transitions)
        for action, end in enumerate(row)
    ]
    ring_diagram(axes.item(), states, arrows)
    for action, label in enumerate(_names(BUTTONS, len(transitions[0]), "action")):
        axes.item().plot([], [], label=label, **_button(action))
    axes.item().legend(loc="upper right", title="button", frameon=False, fontsize=8, title_fontsize=8)
    return axes.item()


def final_red_by(summary: pd.DataFrame, setting: str, ax: Canvas = None) -> Any:
    """The flocks' mean final P(red) against a setting that was swept, with bars of one standard error."""
    axes, pigeons = panels(ax, size=(4.0, 2.9)), summary[summary[setting].notna()]
    values = ordered(pigeons[setting].unique())
    means = pigeons.groupby("run")["final_red"].agg(["mean", "sem"])
    flocks = pigeons.drop_duplicates("run").join(means, on="run")
    lines = [
        (f"{model} {label}", own)
        for label, part in setups(flocks, [setting])
        for model, own in part.groupby("model", sort=False)
    ]
    for index, (label, own) in enumerate(lines[:24]):
        own = own.assign(place=own[setting].map(values.index)).sort_values("place")
        look = {"color": COLOURS[index % 6], "linestyle": LINES[index % 4], "marker": "o", "markersize": 4}
        axes.item().errorbar(own["place"], own["mean"], own["sem"], label=literal(label), **look)
    every = -(-len(values) // 10)
    axes.item().set_xticks(range(0, len(values), every), [as_text(value)[:24] for value in values[::every]])
    label_edges(axes, setting, "final P(red) (mean ± s.e.)")
    legend(axes)
    return axes.item()


def _series(flock: Mapping[str, np.ndarray], name: str, pigeon: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The flock's mean and sd; or one pigeon's values, and zeros."""
    if pigeon is None:
        return flock[f"mean_{name}"], flock[f"sd_{name}"]
    if not 0 <= pigeon < len(flock[name]):
        raise InputError(f"pigeon {pigeon}: the lives that are kept are those of pigeons 0 to {len(flock[name]) - 1}")
    return flock[name][pigeon], np.zeros_like(flock[name][pigeon])


def _band(ax: Axes, mean: np.ndarray, sd: np.ndarray, most: float, **look: Any) -> None:
    taken = np.unique(
        np.r_[np.geomspace(1, len(mean), MOST_POINTS), np.linspace(1, len(mean), MOST_POINTS)].round().astype(int)
    )
    mean, sd = mean[taken - 1], sd[taken - 1]
    if sd.any():
        ax.fill_between(taken, *np.clip([mean - sd, mean + sd], 0, most), color=look["color"], alpha=0.17, linewidth=0)
    ax.plot(taken, mean, linewidth=1.2, **look)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def _button(action: int) -> dict[str, Any]:
    return {"color": COLOURS[action % len(COLOURS)], "linestyle": LINES[action % len(LINES)]}


def _names(usual: Sequence[str], count: int, what: str) -> list[str]:
    """The paper's, if the box has as many as the paper's."""
    return [f"{n + 1} {usual[n]}" if count == len(usual) else f"{what} {n + 1}" for n in range(count)]


def _title(name: str, flock: Mapping[str, np.ndarray], pigeon: int | None) -> str:
    title, diverged = {"cpacm": "CPACM", "ocrm": "OCRM"}.get(name, literal(name)), flock["diverged"]
    if pigeon is not None:
        return f"{title}, pigeon {pigeon}" + " (diverged)" * int(diverged[pigeon])
    return f"{title}, {(~diverged).sum():,} pigeons" + f" ({diverged.sum():,} diverged)" * int(diverged.any())
