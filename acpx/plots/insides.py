"""What is inside a robot: its weights, what it knows, and what it needs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from acpx.analysis.replay import Replay
from acpx.plots.behaviour import shade_occlusion
from acpx.plots.style import BLUE, GREY, RED, Canvas, drawn_on, legend, literal, panels, series

Weights = Mapping[str, np.ndarray]
MOST_WRITTEN, MOST_NAMED = 10, 20
"""Units in a layer whose weights are written out, and that are still named one by one."""


def unit_names(arrays: Weights, replay: Replay | None = None) -> dict[str, list[str]]:
    """Of the `inputs`, the `hidden` units and the `outputs` of layers that have the usual names.

    Without a replay, outputs that outnumber the inputs are taken to be fed back.
    """
    layers = [arrays[name] for name in ("hidden_weights", "output_weights") if np.ndim(arrays.get(name, 0)) == 2]
    if replay is None and not layers:
        return {}
    if replay is None:
        sensors, outputs = [f"sensor {n}" for n in range(layers[0].shape[1])], len(layers[-1])
        motors = outputs - len(sensors) if outputs > len(sensors) else outputs
        acting, inputs = ["move"] if motors == 1 else [f"motor {n}" for n in range(motors)], len(sensors)
    else:
        sensors, acting = replay.sensor_names, replay.motor_names
        inputs, outputs = replay.inputs.shape[2], replay.outputs.shape[2]
    fed_back = [f"fed back to {name}" for name in sensors]
    hidden = [f"unit {n}" for n in range(len(layers[0]) if len(layers) > 1 else 0)]
    return {"inputs": [*sensors, *fed_back][:inputs], "hidden": hidden, "outputs": [*acting, *fed_back][:outputs]}


def _ends(name: str, names: Mapping[str, list[str]]) -> tuple[Sequence[str], Sequence[str]]:
    """The units that an array leads to and from, as far as its name tells."""
    inputs, hidden, outputs = (names.get(layer, []) for layer in ("inputs", "hidden", "outputs"))
    ends = {"hidden": (hidden, inputs), "recurrent": (hidden, hidden), "output": (outputs, hidden or inputs)}
    return ends.get(name.rpartition("_")[0], ((), ()))


def weights(arrays: Weights, ax: Canvas = None, *, replay: Replay | None = None) -> Any:
    """A heat map of each array. Rows are the units that the weights lead to, and a `replay` gives their names.

    Each array has a colour scale of its own, and so have the motors, whose weights are often far smaller than the rest.
    """
    matrices = {name: np.reshape(array, (len(np.atleast_1d(array)), -1)) for name, array in arrays.items()}
    widths = [min(matrix.shape[1], MOST_WRITTEN) + 0.6 for matrix in matrices.values()]
    tallest = min(max(map(len, matrices.values())), MOST_NAMED)
    size = ((0.42 * sum(widths)) / len(widths) + 0.75, max(2.5, 1 + 0.24 * tallest))
    axes, names, before = panels(ax, len(matrices), size=size, width_ratios=widths), unit_names(arrays, replay), None
    for panel, (name, matrix) in zip(axes.flat, matrices.items(), strict=True):
        targets, sources = _ends(name, names)
        shares, largest = scaled(matrix, motor_count(targets) if name.startswith("output") else 0)
        image = panel.imshow(shares, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
        for (row, column), weight in np.ndenumerate(matrix) if max(matrix.shape) <= MOST_WRITTEN else ():
            ink, text = "white" if abs(shares[row, column]) > 0.6 else "black", f"{weight:.{int(abs(weight) < 100)}f}"
            panel.text(column, row, text, ha="center", va="center", size=7, color=ink)
        if len(largest) > 1:
            panel.axhline(motor_count(targets) - 0.5, color="black", linewidth=1.5)
        panel.set_title(literal(name).replace("_", "\n") + f"\n±{', ±'.join(f'{n:.3g}' for n in largest)}", size=9)
        _name_units(panel.yaxis, targets, len(matrix))
        panel.tick_params(labelleft=not targets or targets != before)
        before = targets
        if np.ndim(arrays[name]) > 1:
            _name_units(panel.xaxis, sources, matrix.shape[1], rotation=40, ha="right", rotation_mode="anchor")
            panel.set_xlabel("from")
        else:
            panel.set_xticks([])
    axes[0, 0].set_ylabel("to")
    axes[0, 0].figure.colorbar(image, ax=axes[0, -1], label="share of the ± above", fraction=0.3 / widths[-1], pad=0.1)
    return drawn_on(axes)


def motor_count(outputs: Sequence[str]) -> int:
    return sum(not name.startswith("fed back to ") for name in outputs)


def scaled(matrix: np.ndarray, motors: int = 0) -> tuple[np.ndarray, list[float]]:
    """As shares of the largest weight, and that weight: for the first `motors` rows and for the others."""
    blocks = [block for block in np.split(np.asarray(matrix, float), [motors]) if block.size]
    largest = [float(np.abs(block).max(where=np.isfinite(block), initial=0)) or 1 for block in blocks]
    return np.vstack([block / most for block, most in zip(blocks, largest, strict=True)]), largest


def _name_units(axis: Axis, names: Sequence[str], count: int, **text: Any) -> None:
    if len(names) == count <= MOST_NAMED:
        axis.set_ticks(range(count), [literal(name[:28]) for name in names], size=8, **text)
    else:
        axis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))


def representation(table: pd.DataFrame, ax: Canvas = None) -> Any:
    """What `robot.representation()` finds at each step. A filled marker is above chance, at p < 0.05."""
    axes = panels(ax, size=(4.2, 2.9))
    panel, concepts = axes.item(), table.groupby("concept", sort=False)
    shade_occlusion(panel, table.drop_duplicates("step")["occluded"].to_numpy())
    size = 5 if table["step"].nunique() <= 40 else 1.5
    for (concept, own), look in zip(concepts, series(concepts.ngroups), strict=True):
        panel.plot(own["step"], own["bits"], mfc="white", markersize=size, label=literal(concept), **look)
        sure = own[own["p_value"] < 0.05]
        panel.plot(sure["step"], sure["bits"], look["marker"], markersize=size, color=look["color"])
    panel.plot([], [], "o", color=GREY, label="filled: p < 0.05")
    panel.axhline(0, color=GREY, linewidth=0.6, zorder=1)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set(xlabel="step", ylabel="representation (bits, of at most 1)")
    panel.set_ylim(top=max(panel.get_ylim()[1], 0.05))  # Rounding noise must not fill the figure.
    legend(axes)
    return panel


def lesions(table: pd.DataFrame, ax: Canvas = None) -> Any:
    """Success after each lesion of `robot.lesions()`, as a line from the intact robot's."""
    axes = panels(ax, size=(4.8, 0.5 + 0.22 * min(len(table), 80)))
    panel, rows, intact = axes.item(), np.arange(len(table)), table["success"].iloc[0]
    panel.axvline(intact, color=GREY, linewidth=0.8, label="intact")
    if "chance" in table:
        panel.axvline(table["chance"].iloc[0], color=RED, linestyle="--", linewidth=1, label="chance: no sensor")
    panel.hlines(rows, table["success"], intact, color=BLUE)
    panel.plot(table["success"], rows, "o", color=BLUE)
    panel.set_yticks(rows, map(literal, table["lesion"]), size=9 * min(1, 90 / len(table)))
    panel.set(xlabel="success", ylabel="lesion", ylim=(len(table) - 0.5, -0.5))
    legend(axes)
    return panel
