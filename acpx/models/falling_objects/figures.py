"""Figures of the falling-object world: the paper's Figure 3, a trial on the ring, all outcomes, and transitions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from acpx.analysis.conditions import only_setup, ordered
from acpx.plots.behaviour import shade_occlusion
from acpx.plots.diagrams import ring_diagram
from acpx.plots.style import (
    BLUE,
    FEEDBACK_STYLES,
    GREY,
    ORANGE,
    RED,
    SHADE,
    SKY,
    Canvas,
    drawn_on,
    label_edges,
    legend,
    literal,
    panels,
)
from acpx.plots.success import curve, feedback_label

if TYPE_CHECKING:
    from acpx.models.falling_objects.replay import FallingReplay

CEILINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "any_robot": ("ceiling: any robot", {"color": "0.75", "linewidth": 3}),
    "normalised": ("ceiling: normalised input", {"color": GREY, "linewidth": 0.8}),
    "memoryless": ("ceiling: no memory", {"color": "#009E73", "linewidth": 1.2, "linestyle": "-."}),
}


def success_by_occlusion(summary: pd.DataFrame, ceilings: pd.DataFrame | None = None, ax: Canvas = None) -> Any:
    """The paper's Figure 3: a panel for each controller, a line for each kind of feedback, and bars of one sd.

    With a single occlusion time, the kinds of feedback stand side by side, with a dot for each run.
    """
    runs = only_setup(summary)
    controllers, times = ordered(runs["controller"]), ordered(runs["occlusion"])
    axes = panels(ax, len(controllers), sharey=True)
    for panel, controller in zip(axes.flat, controllers, strict=True):
        own = runs[runs["controller"] == controller]
        if len(times) == 1:
            _side_by_side(panel, own)
        else:
            for place, (feedback, style) in enumerate(FEEDBACK_STYLES.items()):
                nudge = (place - 1) * 0.006 * (times[-1] - times[0])
                curve(
                    panel, own[own["feedback"] == feedback], "occlusion", nudge, label=feedback_label(feedback), **style
                )
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        if ceilings is not None:
            _ceilings(panel, ceilings, times, without_memory=controller in ("p", "mlp"))
        panel.set_title(literal(controller) + (f", occlusion time {times[0]}" if len(times) == 1 else ""))
    label_edges(axes, "feedback" if len(times) == 1 else "occlusion time (steps)", "success (mean ± sd)")
    legend(axes)
    return drawn_on(axes)


def _side_by_side(ax: Axes, runs: pd.DataFrame) -> None:
    kinds = ordered(runs["feedback"])
    for place, feedback in enumerate(kinds):
        success, style = runs.loc[runs["feedback"] == feedback, "success"], FEEDBACK_STYLES[feedback]
        ax.errorbar(place - 0.12, success.mean(), np.nan_to_num(success.std()), **style)
        ax.plot(place + np.linspace(0.04, 0.28, len(success)), success, ".", color=GREY, markersize=4, label="one run")
    ax.set_xticks(range(len(kinds)), [kind.replace("_", "\n") for kind in kinds])
    ax.set_xlim(-0.6, len(kinds) - 0.4)


def _ceilings(ax: Axes, table: pd.DataFrame, times: list[int], without_memory: bool) -> None:
    table = table[table["occlusion"].between(times[0], times[-1])]
    for column, (label, style) in CEILINGS.items():
        if column in table and len(table) and (without_memory or column != "memoryless"):
            share = (table[column] / table["trials"]).to_numpy()
            line = (ax.get_xlim(), share.repeat(2)) if len(times) == 1 else (table["occlusion"], share)
            ax.plot(*line, label=label, zorder=1, **style)


def trial(replay: "FallingReplay", number: int, ax: Canvas) -> Any:
    """With time running down, as in the paper's Figure 1."""
    axes, steps = panels(ax, size=(4.8, 3.2)), replay.world.steps
    panel = axes.item()
    shade_occlusion(panel, replay.occluded[number], along="y")
    _draw_moments(panel, replay, number, np.arange(steps + 1), np.arange(1, steps + 2), np.arange(1, steps + 2))
    ticks = list(range(1, steps + 1, -(-steps // 12)))[: None if steps <= 12 else -1]
    panel.set_yticks([*ticks, steps + 1], [*map(str, ticks), "end"])
    panel.set(ylim=(steps + 1.6, 0.4), ylabel="step", title=_outcome(replay, number))
    legend(axes)
    return panel


def _draw_moments(
    ax: Axes, replay: "FallingReplay", number: int, moments: np.ndarray, high: np.ndarray, low: np.ndarray
) -> list:
    """The object at the heights `high` and the robot's sensors at `low`, at each of these moments."""
    world = replay.world
    cells = (replay.object_position[number, moments, None] + np.arange(replay.size[number])) % world.width
    sensors = (replay.robot_position[number, moments, None] + world.sensors) % world.width
    lit = np.vstack([replay.sensors[number] > 0, np.zeros(len(world.sensors), bool)])[moments]
    rows = np.broadcast_to(low[:, None], sensors.shape)
    corners = np.array([(-0.5, -0.42), (0.5, -0.42), (0.5, 0.42), (-0.5, 0.42)])
    centres = np.stack(np.broadcast_arrays(cells, high[:, None]), axis=-1).reshape(-1, 1, 2)
    dots: dict[str, Any] = {"linestyle": "", "marker": "o", "markeredgecolor": "black"}
    dots["markersize"] = np.clip(min(140 / world.width, 130 / world.steps), 1.5, 7)
    ax.set(xlim=(-0.5, world.width - 0.5), xlabel="column")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return [
        ax.add_collection(PolyCollection(list(centres + corners), color=SKY, label="object", zorder=2)),
        *ax.plot(sensors[~lit], rows[~lit], color="white", label="sensor, off", zorder=3, **dots),
        *ax.plot(sensors[lit], rows[lit], color="black", label="sensor, on", zorder=3, **dots),
    ]


def _outcome(replay: "FallingReplay", number: int) -> str:
    aim, end = "catch" if replay.wanted[number] else "avoid", "caught" if replay.caught[number] else "avoided"
    return f"trial {number}: size {replay.size[number]}, to {aim}; {end}"


def frame(replay: "FallingReplay", number: int, figure: Figure) -> Callable[[int], list]:
    """The object falls towards the robot, and the sky darkens while it is occluded."""
    ax, steps = figure.add_axes((0.12, 0.16, 0.85, 0.73)), replay.world.steps
    ax.set(ylim=(-1.6, steps + 0.7), ylabel="height", title=_outcome(replay, number))
    ax.set_yticks(range(0, steps + 1, -(-steps // 5)))
    dark = ax.add_patch(Rectangle((0, 0), 1, 1, transform=ax.transAxes, color=SHADE, zorder=0))
    caption = ax.text(0.02, 0.96, "", transform=ax.transAxes, va="top", zorder=4)

    def draw(moment: int) -> list:
        occluded = moment < steps and replay.occluded[number, moment]
        dark.set_visible(bool(occluded))
        caption.set_text("end" if moment == steps else f"step {moment + 1}{', occluded' if occluded else ''}")
        return _draw_moments(ax, replay, number, np.array([moment]), np.array([steps - moment]), np.array([-1]))

    return draw


def outcomes(replay: "FallingReplay", ax: Canvas) -> Any:
    """Which trials the robot gets right, by the object's size, direction and starting column."""
    world = replay.world
    kinds = len(replay.score) // world.width
    axes = panels(ax, size=(6.2, 0.8 + 0.3 * min(kinds, 20)))
    panel, grid = axes.item(), np.zeros((kinds, world.width))
    grid[np.arange(len(replay.score)) % kinds, replay.object_position[:, 0]] = replay.score
    colours, edges = ListedColormap([RED, "#CFE5F5"]), np.arange(world.width + 1) - 0.5
    lines = {"edgecolor": "white", "linewidth": 0.8 * (world.width <= 60)}
    panel.pcolormesh(edges, np.arange(kinds + 1) - 0.5, grid, cmap=colours, vmin=0, vmax=1, **lines)
    names = [
        f"{'catch' if replay.wanted[kind] else 'avoid'} size {replay.size[kind]}, {'→' if kind % 2 else '←'}"
        for kind in range(kinds)
    ]
    panel.set_yticks(range(kinds), names)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    title = f"{replay.score.sum():.0f} of {len(replay.score)} trials correct"
    panel.set(xlabel="column of the object's left cell on step 1", ylim=(kinds - 0.5, -0.5), title=title)
    keys = [Patch(color=colours(1), label="correct"), Patch(color=colours(0), label="wrong")]
    panel.legend(handles=keys, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=8)
    return panel


def transitions(table: pd.DataFrame, ax: Canvas = None) -> Any:
    """The sensory state-transition diagram of `replay.transitions()`. An arrow's number is how often it is taken."""
    axes = panels(ax, 2, size=(3.9, 4.0))
    readings = sorted({*table["reading"], *table["next_reading"]}, key=_left_to_right)
    for panel, kind, colour in zip(axes.flat, ("catch", "avoid"), (BLUE, ORANGE), strict=True):
        own = table[table["object"] == kind]
        arrows = [
            (start, end, str(count), {"color": colour, "linewidth": 0.6 + 2.6 * np.sqrt(count / table["count"].max())})
            for start, end, count in zip(own["reading"], own["next_reading"], own["count"], strict=True)
        ]
        ring_diagram(panel, readings, arrows)
        panel.set_title(f"objects to {kind}" + ("" if len(table) else ": no two sighted steps"))
    return drawn_on(axes)


def _left_to_right(reading: str) -> float:
    """The order in which an object that passes by shows them."""
    lit = [place for place, bit in enumerate(reading) if bit == "1"]
    return float(np.mean(lit)) + len(lit) / 1000 if lit else -1
