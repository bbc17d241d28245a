"""What a robot does: one trial in space and time, its animation, all outcomes, and its sensory transitions."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator
from PIL import Image

from acpx.analysis.replay import Replay
from acpx.plots.diagrams import ring_diagram
from acpx.plots.style import BLUE, ORANGE, RED, SHADE, SKY, Canvas, drawn_on, legend, panels
from acpx.running.files import Writer, write_atomically

MOST_FRAMES = 100


def trial(replay: Replay, number: int = 0, ax: Canvas = None) -> Any:
    """One trial with time running down, as in the paper's Figure 1. Occluded steps are shaded.

    In a task of your own, its sensors and motors over the steps.
    """
    replay.check_trial(number)
    if not replay.falling:
        return _signals(replay, number, ax)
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
    ax: Axes, replay: Replay, number: int, moments: np.ndarray, high: np.ndarray, low: np.ndarray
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


def _outcome(replay: Replay, number: int) -> str:
    aim, end = "catch" if replay.wanted[number] else "avoid", "caught" if replay.caught[number] else "avoided"
    return f"trial {number}: size {replay.size[number]}, to {aim}; {end}"


def shade_occlusion(ax: Axes, occluded: np.ndarray, along: str = "x") -> None:
    if len(steps := np.flatnonzero(occluded) + 1):
        span = ax.axhspan if along == "y" else ax.axvspan
        span(steps[0] - 0.5, steps[-1] + 0.5, color=SHADE, linewidth=0, label="occluded", zorder=0)


def _signals(replay: Replay, number: int, ax: Canvas) -> Any:
    axes = panels(ax, size=(4.8, 3.2))
    panel, steps = axes.item(), np.arange(1, replay.sensors.shape[1] + 1)
    shade_occlusion(panel, replay.occluded[number])
    for name, values, style in (("sensor", replay.sensors, "-"), ("motor", replay.motors, "--")):
        for unit, series in enumerate(values[number].T[:6]):
            panel.plot(steps, series, style, label=f"{name} {unit}")
    panel.set(xlabel="step", ylabel="value", title=f"trial {number}: score {replay.score[number]:.3f}")
    legend(axes)
    return panel


def animate(replay: Replay, path: str | Path, number: int = 0, *, write: Writer = write_atomically) -> Path:
    """Write one trial as a GIF: the object falls towards the robot, and the sky darkens while it is occluded."""
    replay.check_trial(number)
    figure, steps = Figure(figsize=(4.6, 3.1), dpi=100), replay.world.steps
    canvas, ax = FigureCanvasAgg(figure), figure.add_axes((0.12, 0.16, 0.85, 0.73))
    ax.set(ylim=(-1.6, steps + 0.7), ylabel="height", title=_outcome(replay, number))
    ax.set_yticks(range(0, steps + 1, -(-steps // 5)))
    dark = ax.add_patch(Rectangle((0, 0), 1, 1, transform=ax.transAxes, color=SHADE, zorder=0))
    caption = ax.text(0.02, 0.96, "", transform=ax.transAxes, va="top", zorder=4)
    frames = []
    for moment in np.unique(np.linspace(0, steps, MOST_FRAMES).round().astype(int)):
        occluded = moment < steps and replay.occluded[number, moment]
        dark.set_visible(bool(occluded))
        caption.set_text("end" if moment == steps else f"step {moment + 1}{', occluded' * int(occluded)}")
        drawn = _draw_moments(ax, replay, number, np.array([moment]), np.array([steps - moment]), np.array([-1]))
        canvas.draw()
        frames.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
        for artist in drawn:
            artist.remove()
    durations = [max(4500 // len(frames), 60)] * (len(frames) - 1) + [1500]
    options = {"save_all": True, "append_images": frames[1:], "duration": durations, "loop": 0}
    write(Path(path), lambda file: frames[0].save(file, "GIF", **options))
    return Path(path)


def outcomes(replay: Replay, ax: Canvas = None) -> Any:
    """Which trials the robot gets right, by the object's size, direction and starting column."""
    if not replay.falling:
        axes = panels(ax, size=(4.8, 2.4))
        axes.item().plot(replay.score, "o", color=BLUE, markersize=3)
        axes.item().set(xlabel="trial", ylabel="score", ylim=(-0.05, 1.05))
        return axes.item()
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
