"""The diagram of a perceptron, an MLP or an Elman network."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import FancyArrowPatch

from acpx.plots.insides import MOST_WRITTEN, Weights, largest_weight
from acpx.plots.style import BLUE, GREY, RED, Canvas, legend, panels
from acpx.settings.errors import InputError


def network(arrays: Weights, ax: Canvas = None, *, motors: int | None = None) -> Any:
    """As Figure 2 of van Dartel et al. draws it. A line's width is its weight's size.

    Without the number of `motors`, outputs that outnumber the inputs are taken to be fed back.
    """
    if "output_weights" not in arrays or not arrays.keys() <= {
        *_LAYERS,
        "recurrent_weights",
        "hidden_bias",
        "output_bias",
    }:
        raise InputError("the network diagram is for p, mlp and rnn; plots.weights draws any controller")
    axes, largest = panels(ax, size=(5.2, 3.6)), largest_weight(arrays)
    panel, matrices = axes.item(), [arrays[name] for name in _LAYERS if name in arrays]
    counts = [matrices[0].shape[1], *(len(matrix) for matrix in matrices)]
    columns = [(np.arange(count) + 0.5) / count for count in counts]
    for level, matrix in enumerate(matrices):
        lines: list = [
            ((columns[level][i], level), (columns[level + 1][o], level + 1)) for o, i in np.ndindex(matrix.shape)
        ]
        looks = pd.DataFrame([_look(weight, largest) for weight in matrix.flat]).to_dict("list")
        panel.add_collection(LineCollection(lines, **looks))
    if "recurrent_weights" in arrays and counts[1] <= MOST_WRITTEN:
        _recurrence(panel, arrays["recurrent_weights"], columns[1], largest)
    fed_back = counts[0] if counts[-1] > counts[0] else 0
    fed_back = fed_back if motors is None else counts[-1] - motors
    names = [
        [f"s{unit}" for unit in range(counts[0])],
        *([f"h{unit}" for unit in range(count)] for count in counts[1:-1]),
        [
            *(["move"] if counts[-1] - fed_back == 1 else (f"m{unit}" for unit in range(counts[-1] - fed_back))),
            *(f"q{unit}" for unit in range(fed_back)),
        ],
    ]
    for level, (places, labels) in enumerate(zip(columns, names, strict=True)):
        size = min(27, 270 / len(places))
        panel.plot(
            places, [level] * len(places), "o", color="white", markeredgecolor="black", markersize=size, zorder=4
        )
        for place, label in zip(places, labels, strict=True) if len(places) <= MOST_WRITTEN else ():
            panel.text(place, level, label, ha="center", va="center", size=8, zorder=5)
    for sign, label in ((1, "positive"), (-1, "negative")):
        panel.plot([], [], label=label, **_look(sign * 0.5, 1))
    if fed_back:
        route = [(1, len(matrices)), (1.05, len(matrices)), (1.05, 0), (1, 0)]
        panel.plot(*zip(*route, strict=True), color=GREY, marker="<", markevery=[3], label="feedback:\neach q to its s")
    panel.set_yticks(range(len(counts)), ["inputs", *["hidden"] * (len(counts) - 2), "outputs"])
    panel.set(xticks=[], xlim=(0, 1.08), ylim=(-0.18, len(matrices) + 0.18), frame_on=False)
    panel.tick_params(length=0)
    legend(axes, f"widest: {largest:.3g}")
    return panel


_LAYERS = ("hidden_weights", "output_weights")


def _look(weight: float, largest: float) -> dict[str, Any]:
    positive, width = weight >= 0, 3.5 * np.nan_to_num(abs(weight) / largest, posinf=1)
    return {
        "color": RED if positive else BLUE,
        "linestyle": "solid" if positive else "dashed",
        "linewidth": max(width, 0.05),
    }


def _recurrence(ax: Axes, matrix: np.ndarray, places: np.ndarray, largest: float) -> None:
    for (to, source), weight in np.ndenumerate(matrix):
        if to == source:
            ends, bend, gap = ((places[to] - 0.03, 1.07), (places[to] - 0.03, 0.93)), 1.9, 0
        else:
            ends, bend, gap = ((places[source], 1), (places[to], 1)), 0.34, 14
        style = {"connectionstyle": f"arc3,rad={bend}", "shrinkA": gap, "shrinkB": gap, **_look(weight, largest)}
        ax.add_patch(FancyArrowPatch(*ends, arrowstyle="-|>", mutation_scale=9, zorder=3, **style))
