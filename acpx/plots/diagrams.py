"""States on a circle or in a row, with arrows between them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch, Rectangle
from matplotlib.path import Path

Arrow = tuple[str, str, str, dict[str, Any]]
"""From, to, label and style."""


def ring_diagram(ax: Axes, states: Sequence[str], arrows: Iterable[Arrow]) -> None:
    """Points are complex numbers here, since it is all turning and scaling."""
    places = dict(zip(states, 1j * np.exp(-2j * np.pi * np.arange(len(states)) / max(len(states), 1)), strict=True))
    radius = min(0.3, 1.5 / max(len(states), 1))
    for state, place in places.items():
        ax.add_patch(Circle(_xy(place), radius, facecolor="white", edgecolor="black", zorder=3))
        ax.text(*_xy(place), state, ha="center", va="center", size=9 if len(states) < 12 else 6, zorder=4)
    drawn: Counter = Counter()
    for start, end, label, style in arrows:
        points = _curve(places[start], places[end], radius, drawn[start, end])
        drawn[start, end] += 1
        path = Path([_xy(point) for point in points], [Path.MOVETO, *[Path.CURVE4] * 3])
        ax.add_patch(FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=11, **style))
        along = 0.5 if start == end else 0.42
        weights = [(1 - along) ** 3, 3 * along * (1 - along) ** 2, 3 * along**2 * (1 - along), along**3]
        backing = {"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0}
        ax.text(*_xy(np.dot(weights, points)), label, ha="center", va="center", size=7.5, bbox=backing, zorder=2)
    edge = 1.15 + 2.6 * radius
    ax.set(xlim=(-edge, edge), ylim=(-edge, edge), aspect="equal")
    ax.set_axis_off()


def arc_diagram(ax: Axes, states: Sequence[str], arrows: Iterable[Arrow]) -> None:
    """States in a row. Arrows to the right arch above it, and those to the left below, so none passes behind a state.

    An arrow rises in proportion to how far it goes, so every label has a place of its own, at the top of its arch.
    """
    places, rim = {state: place for place, state in enumerate(states)}, 0.32
    font = min(8, 130 / max(len(states), 1), 40 / max(map(len, states), default=1))
    for state, place in places.items():
        ax.add_patch(Rectangle((place - 0.42, -rim), 0.84, 2 * rim, facecolor="white", edgecolor="black", zorder=3))
        ax.text(place, 0, state, ha="center", va="center", size=font, zorder=4)
    for start, end, label, style in arrows:
        left, span = places[start], places[end] - places[start]
        side, rise = (-1 if span < 0 else 1), 0.55 + 0.62 * abs(span)
        foot = 0.14 + 0.24 / abs(span) if span else -0.09  # Longer arches stand outside shorter ones.
        ends = left + side * foot, left + span - side * foot
        points = [(ends[0], side * rim), *((x, side * (rim + rise * 4 / 3)) for x in ends), (ends[1], side * rim)]
        path = Path(points, [Path.MOVETO, *[Path.CURVE4] * 3])
        ax.add_patch(FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=9, **style))
        backing = {"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0}
        height = side * (rim + rise) + (0 if span else 0.12)
        ax.text(left + span / 2, height, label, ha="center", va="center", size=font, bbox=backing, zorder=2)
    edge = 0.9 + 0.62 * len(states)
    ax.set(xlim=(-0.6, max(len(states), 1) - 0.4), ylim=(-edge, edge))
    ax.set_axis_off()


def _curve(start: complex, end: complex, radius: float, earlier: int) -> list[complex]:
    """The four points of a cubic from rim to rim. It bends further for each `earlier` arrow between the same states."""
    if start == end:
        left, right = start * np.exp(0.55j), start * np.exp(-0.55j)
        reach = radius * (3.4 + 0.9 * earlier)
        return [start + radius * left, start + reach * left, start + reach * right, start + radius * right]
    heading, bend = (end - start) / abs(end - start), np.exp(1j * (0.3 + 0.35 * earlier))
    leaving, arriving, reach = heading * bend, -heading / bend, max(abs(end - start) / 2.6, 1.3 * radius)
    return [start + radius * leaving, start + reach * leaving, end + reach * arriving, end + radius * arriving]


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag
