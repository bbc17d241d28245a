"""The wiring diagram of a Markov brain."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Circle, FancyArrowPatch

from acpx.plots.style import BLUE, GREEN, RED, Canvas, legend, panels

LOOKS: dict[str, dict[str, Any]] = {
    "from a sensor": {"color": RED, "linestyle": "--"},
    "between hidden nodes": {"color": BLUE, "linestyle": "-"},
    "to a motor": {"color": GREEN, "linestyle": "-."},
}


def wiring(connections: pd.DataFrame, ax: Canvas = None) -> Any:
    """`robot.wiring()`, laid out as by Albantakis et al.: sensors above, hidden nodes in a ring, and motors below."""
    axes = panels(ax, size=(3.8, 4.2))
    panel, places = axes.item(), _places(list(connections.index))
    radius = min(0.2, 1.4 / max(sum(name[0] == layer for name in places) for layer in "shm"))
    used = connections.any(axis=0) | connections.any(axis=1)
    nodes = {}
    for name, place in places.items():
        ink = "black" if used[name] else "0.7"
        nodes[name] = panel.add_patch(Circle(_xy(place), radius, facecolor="white", edgecolor=ink, zorder=3))
        panel.text(*_xy(place), name, ha="center", va="center", size=45 * radius, color=ink, zorder=4)
    for source, target in connections.stack().loc[lambda links: links > 0].index:
        kind = "from a sensor" if source[0] == "s" else "to a motor" if target[0] == "m" else "between hidden nodes"
        ends, bend = (places[source], places[target]), 0.13
        if source == target:
            outwards = np.sign(places[source].real) or 1
            ends, bend = (ends[0] + outwards * radius * np.exp(0.6j), ends[0] + outwards * radius * np.exp(-0.6j)), -1.8
        rims = {} if source == target else {"patchA": nodes[source], "patchB": nodes[target]}
        style = {"arrowstyle": "-|>", "mutation_scale": 11, "shrinkA": 0, "shrinkB": 0, **rims, **LOOKS[kind]}
        panel.add_patch(FancyArrowPatch(*map(_xy, ends), connectionstyle=f"arc3,rad={bend}", **style))
    for label, look in LOOKS.items():
        panel.plot([], [], label=label, **look)
    panel.set(xlim=(-1.9, 1.9), ylim=(-2.1, 2.1), aspect="equal")
    panel.set_axis_off()
    legend(axes)
    return panel


def _places(names: list[str]) -> dict[str, complex]:
    places: dict[str, complex] = {}
    for layer, height in (("s", 1.8), ("h", 0), ("m", -1.8)):
        own = [name for name in names if name[0] == layer]
        along = (np.arange(len(own)) + 0.5) / len(own)
        ring = 1j * np.exp(2j * np.pi * along + 0.3j * (len(own) % 2))
        row = min(3.4, 0.7 * len(own)) * (along - 0.5) + 1j * height
        places |= zip(own, 1.5 * ring.real + 0.85j * ring.imag if layer == "h" else row, strict=True)
    return places


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag
