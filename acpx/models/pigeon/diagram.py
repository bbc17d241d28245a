"""A drawing of the box."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from acpx.models.pigeon.box_settings import BoxSettings
from acpx.models.pigeon.looks import button_looks, button_names, state_names
from acpx.models.pigeon.phases import Outcomes, probability_table
from acpx.plots.diagrams import ring_diagram
from acpx.plots.style import Canvas, legend, panels
from acpx.settings.section import read_section

MOST_ARROWS, MOST_NAMED_ROWS = 14, 30


def skinner_box(transitions: Sequence[Sequence[Any]], ax: Canvas = None) -> Any:
    """Figure II: where each button leads from each state. A box with too many arrows is drawn as a matrix."""
    box = read_section(BoxSettings, "box", {"box.transitions": transitions, "box.start": 1})
    probabilities = probability_table(box.transitions)
    axes = panels(ax, size=(3.9, 3.9))
    if np.count_nonzero(probabilities) <= MOST_ARROWS:
        _arrows(axes.item(), probabilities)
        legend(axes, "button")
    else:
        _matrix(axes.item(), probabilities)
    return axes.item()


def _arrows(ax: Axes, probabilities: Outcomes) -> None:
    """The lines are solid, since dashes would break up the heads. Their labels tell them apart in print."""
    states, actions, _ = probabilities.shape
    names = [name.replace(" ", "\n") for name in state_names(states)]
    looks = [{"color": look["color"], "linewidth": 1.4} for look in button_looks(actions)]
    arrows = [
        (names[state], names[end], f"{action + 1}\n{100 * chance:.3g}%".removesuffix("\n100%"), looks[action])
        for (state, action, end), chance in np.ndenumerate(probabilities)
        if chance > 0
    ]
    ring_diagram(ax, names, arrows)
    for label, look in zip(button_names(actions), looks, strict=True):
        ax.plot([], [], label=label, **look)


def _matrix(ax: Axes, probabilities: Outcomes) -> None:
    """A band for each state, and in it a row for each button."""
    states, actions, _ = probabilities.shape
    rows, extent = probabilities.reshape(-1, states), (0.5, states + 0.5, states + 0.5, 0.5)
    image = ax.imshow(rows, cmap="Blues", vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.04, 1)), label="probability")
    ax.hlines(np.arange(1, states) + 0.5, 0.5, states + 0.5, color="black", linewidth=min(0.6, 6 / states))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if len(rows) <= MOST_NAMED_ROWS:
        labels = [f"{state + 1}, {action + 1}" for state, action in np.ndindex(states, actions)]
        ax.set_yticks(0.5 + (np.arange(len(rows)) + 0.5) / actions, labels, fontsize=8)
        ax.set(xlabel="next state", ylabel="state, button")
    else:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set(xlabel="next state", ylabel=f"state (in each, buttons 1 to {actions} downwards)")
