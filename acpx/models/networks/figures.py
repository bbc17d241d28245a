"""The diagram of a perceptron, an MLP or an Elman network."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import FancyArrowPatch

from acpx.analysis.replay import Replay
from acpx.plots.insides import MOST_NAMED, MOST_WRITTEN, Weights, motor_count, scaled, unit_names
from acpx.plots.style import BLUE, RED, Canvas, legend, literal, panels
from acpx.settings.errors import InputError

LAYERS = ("hidden_weights", "output_weights")
KNOWN = {*LAYERS, "recurrent_weights", "hidden_bias", "output_bias"}


def network(arrays: Weights, ax: Canvas = None, *, replay: Replay | None = None) -> Any:
    """From the inputs on the left to the outputs on the right. A `replay` gives the units their names.

    A line's width is its weight's size, as a share of the largest in its layer. The motors count as a layer of their
    own, since their weights are often far smaller than those that are fed back.
    """
    if np.ndim(arrays.get("output_weights", 0)) != 2 or not arrays.keys() <= KNOWN:
        raise InputError("the network diagram is for p, mlp and rnn; plots.weights draws any controller")
    names = unit_names(arrays, replay)
    layers, motors = [units for units in names.values() if units], motor_count(names["outputs"])
    axes = panels(ax, size=(6.2, 0.42 * np.clip(max(map(len, layers)), 7, 16)))
    panel, columns, widest = axes.item(), [(np.arange(len(units)) + 0.5) / len(units) for units in layers], []
    for level, name in enumerate(name for name in LAYERS if name in arrays):
        shares, largest = scaled(arrays[name], motors if name == "output_weights" else 0)
        targets = ["hidden"] if name == "hidden_weights" else ["motors", "fed back"]
        widest += [f"to {target}: {most:.3g}" for target, most in zip(targets, largest, strict=False)]
        lines: list = [
            ((level, columns[level][i]), (level + 1, columns[level + 1][o])) for o, i in np.ndindex(shares.shape)
        ]
        panel.add_collection(LineCollection(lines, **pd.DataFrame(map(_look, shares.flat)).to_dict("list")))
    if "recurrent_weights" in arrays and len(layers[1]) <= MOST_WRITTEN:
        shares, largest = scaled(arrays["recurrent_weights"])
        widest.append(f"recurrent: {largest[0]:.3g}")
        _recurrence(panel, shares, columns[1])
    for level, (places, units) in enumerate(zip(columns, layers, strict=True)):
        _units(panel, level, places, units, side=-1 if level == 0 else int(level == len(layers) - 1))
    for sign, label in ((1, "positive"), (-1, "negative")):
        panel.plot([], [], label=label, **_look(sign * 0.5))
    panel.set_xticks(range(len(layers)), [layer for layer, units in names.items() if units])
    span = len(layers) - 1
    panel.set(yticks=[], xlim=(-0.4 * span, 1.6 * span), ylim=(1.02, -0.02), frame_on=False)
    panel.tick_params(length=0)
    legend(axes, "\n".join(["widest line", *widest]))
    return panel


def _units(ax: Axes, level: int, places: np.ndarray, names: list[str], side: int) -> None:
    """Names go on that `side`; on neither, the units get their numbers."""
    look: dict[str, Any] = {"markeredgecolor": "black", "markersize": min(20, 220 / len(places)), "zorder": 4}
    ax.plot([level] * len(places), places, "o", color="white", **look)
    for number, (place, name) in enumerate(zip(places, names, strict=True)) if len(places) <= MOST_NAMED else ():
        words: dict[str, Any] = {"ha": ("center", "left", "right")[side], "va": "center", "size": 8, "zorder": 5}
        text = literal(name[:28]) if side else str(number)
        ax.annotate(text, (level, place), (14 * side, 0), textcoords="offset points", **words)


def _look(share: float) -> dict[str, Any]:
    return {
        "color": RED if share >= 0 else BLUE,
        "linestyle": "solid" if share >= 0 else "dashed",
        "linewidth": max(3 * np.nan_to_num(abs(share), posinf=1), 0.2),
    }


def _recurrence(ax: Axes, shares: np.ndarray, places: np.ndarray) -> None:
    for (to, source), share in np.ndenumerate(shares):
        if to == source:
            ends, bend, gap = ((0.93, places[to] - 0.035), (1.07, places[to] - 0.035)), -1.7, 0
        else:
            ends, bend, gap = ((1, places[source]), (1, places[to])), 0.34, 11
        style = {"connectionstyle": f"arc3,rad={bend}", "shrinkA": gap, "shrinkB": gap, **_look(share)}
        ax.add_patch(FancyArrowPatch(*ends, arrowstyle="-|>", mutation_scale=9, zorder=3, **style))
