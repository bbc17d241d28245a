"""What is inside a robot: its weights, what it knows, and what it needs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from acpx.plots.behaviour import shade_occlusion
from acpx.plots.style import BLUE, GREEN, GREY, ORANGE, Canvas, drawn_on, legend, literal, panels

Weights = Mapping[str, np.ndarray]
MOST_WRITTEN = 8
"""Units in a layer that are still named one by one, and whose weights are written out."""


def weights(arrays: Weights, ax: Canvas = None) -> Any:
    """A heat map of each array, on one colour scale. Rows are the units that the weights lead to."""
    matrices = {name: np.reshape(array, (len(np.atleast_1d(array)), -1)) for name, array in arrays.items()}
    widths = [min(matrix.shape[1], MOST_WRITTEN) + 0.4 for matrix in matrices.values()]
    axes = panels(ax, len(matrices), size=((0.42 * sum(widths)) / len(widths) + 0.55, 2.3), width_ratios=widths)
    largest = largest_weight(arrays)
    for panel, (name, matrix) in zip(axes.flat, matrices.items(), strict=True):
        image = panel.imshow(matrix, cmap="RdBu_r", vmin=-largest, vmax=largest, aspect="auto")
        for (row, column), weight in np.ndenumerate(matrix) if max(matrix.shape) <= MOST_WRITTEN else ():
            ink = "white" if abs(weight) > 0.6 * largest else "black"
            panel.text(column, row, f"{weight:.{int(abs(weight) < 100)}f}", ha="center", va="center", size=7, color=ink)
        panel.set_title(literal(name).replace("_", "\n"), size=10)
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(MaxNLocator(MOST_WRITTEN, integer=True, min_n_ticks=1))
        if np.ndim(arrays[name]) > 1:
            panel.set_xlabel("from")
        else:
            panel.set_xticks([])
    axes[0, 0].set_ylabel("to")
    axes[0, 0].figure.colorbar(
        image, label="weight", cax=axes[0, -1].inset_axes((1 + 0.4 / widths[-1], 0, 0.35 / widths[-1], 1))
    )
    return drawn_on(axes)


def largest_weight(arrays: Weights) -> float:
    return max(float(np.abs(array).max(where=np.isfinite(array), initial=0)) for array in arrays.values()) or 1


def representation(table: pd.DataFrame, ax: Canvas = None) -> Any:
    """What `robot.representation()` finds at each step. A filled marker is above chance, at p < 0.05."""
    axes = panels(ax, size=(4.2, 2.9))
    panel, styles = axes.item(), [(BLUE, "-", "o"), (ORANGE, "--", "s"), (GREEN, ":", "^")]
    shade_occlusion(panel, table.drop_duplicates("step")["occluded"].to_numpy())
    for (concept, own), (colour, line, marker) in zip(table.groupby("concept", sort=False), styles, strict=False):
        panel.plot(own["step"], own["bits"], color=colour, linestyle=line, marker=marker, mfc="white", label=concept)
        sure = own[own["p_value"] < 0.05]
        panel.plot(sure["step"], sure["bits"], marker, color=colour)
    panel.plot([], [], "o", color=GREY, label="filled: p < 0.05")
    panel.axhline(0, color=GREY, linewidth=0.6, zorder=1)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set(xlabel="step", ylabel="representation (bits)", ylim=(min(table["bits"].min(), 0) - 0.05, 1.05))
    legend(axes)
    return panel


def lesions(table: pd.DataFrame, ax: Canvas = None) -> Any:
    """Success after each lesion of `robot.lesions()`, as a line from the intact robot's."""
    panel = panels(ax, size=(3.6, 0.5 + 0.22 * min(len(table), 80))).item()
    rows, intact = np.arange(len(table)), table["success"].iloc[0]
    panel.axvline(intact, color=GREY, linewidth=0.8)
    panel.hlines(rows, table["success"], intact, color=BLUE)
    panel.plot(table["success"], rows, "o", color=BLUE)
    panel.set_yticks(rows, table["lesion"])
    panel.set(xlabel="success", ylabel="lesion", ylim=(len(table) - 0.5, -0.5))
    return panel
