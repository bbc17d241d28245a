"""What Beer's agent does: its trajectories, one trial, the frames of its animation, and all outcomes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from acpx.analysis.replay import Replay
from acpx.analysis.scene import Scene
from acpx.models.ray_vision.replay import RayReplay
from acpx.plots.behaviour import shade_occlusion
from acpx.plots.dynamics import bundle
from acpx.plots.style import BLUE, GREY, ORANGE, RED, SHADE, Canvas, drawn_on, label_edges, legend, panels
from acpx.settings.errors import InputError

COLOURS = {"robot": BLUE, "object": ORANGE, "sensor": RED}
MOST_TICKS = 20


def trajectories(replay: Replay, ax: Canvas = None) -> Any:
    """Where the agent is, relative to the object, as that falls. A panel for each shape, as Beer (2003) draws them."""
    if not isinstance(replay, RayReplay):
        raise InputError("trajectories are for the task ray_vision; plots.trial draws any task")
    shapes = replay.world.shapes
    axes, relative = panels(ax, len(shapes), sharex=True, sharey=True), replay.x - replay.offset[:, None]
    for panel, shape in zip(axes.flat, shapes, strict=True):
        if len(replay.world.speeds) == 1 and len(blind := replay.height[0, :-1][replay.occluded[0]]):
            panel.axhspan(blind[-1], blind[0], color=SHADE, linewidth=0, label="occluded", zorder=0)
        for look, (label, approach) in enumerate({"to approach": True, "to avoid": False}.items()):
            if (own := (replay["shape"] == shape) & (replay.approach == approach)).any():
                bundle(panel, relative[own], replay.height[own], look, label)
        panel.set_title(f"{shape}s", size=10)
    label_edges(axes, "agent's position, from the object", "object's height")
    legend(axes)
    return drawn_on(axes)


def trial(replay: RayReplay, number: int, ax: Canvas) -> Any:
    """The agent's path with time running down, and beside it what each ray senses."""
    axes, steps = panels(ax, 2, size=(2.6, 3.2), sharey=True), replay.steps_taken(number)
    path, rays = axes.flat
    shade_occlusion(path, replay.occluded[number, :steps], along="y")
    path.axvline(replay.offset[number], color=ORANGE, linestyle="--", label="object's centre")
    path.plot(replay.x[number, : steps + 1], np.arange(1, steps + 2), color=BLUE, label="agent")
    path.set(xlabel="position", ylabel="step")
    path.set_title(f"trial {number}: {replay.caption(number)}", loc="left", size=10)
    extent = (-0.5, replay.world.rays - 0.5, steps + 0.5, 0.5)
    image = rays.imshow(
        replay.sensors[number, :steps],
        cmap="Reds",
        vmin=0,
        vmax=1,
        extent=extent,
        aspect="auto",
        interpolation="nearest",
    )
    rays.set(xlabel="ray, from the left")
    rays.xaxis.get_major_locator().set_params(integer=True)
    rays.figure.colorbar(image, ax=rays, label="reading")
    path.legend(loc="upper left", bbox_to_anchor=(0, -0.17), ncols=2, frameon=False, fontsize=8)
    return drawn_on(axes)


def frame(replay: RayReplay, number: int, figure: Figure) -> Callable[[int], list]:
    """The sky darkens while the object is occluded."""
    ax, scene, steps = figure.add_axes((0.1, 0.16, 0.8, 0.73)), replay.scene(number), replay.steps_taken(number)
    ax.set(xlim=scene.x_range, ylim=scene.y_range, aspect="equal", xlabel="position", ylabel="height")
    ax.set_title(f"trial {number}: {scene.caption}", size=10)

    def draw(moment: int) -> list:
        ax.set_facecolor(SHADE if moment < steps and replay.occluded[number, moment] else "white")
        return _draw_scene(ax, scene, moment)

    return draw


def _draw_scene(ax: Axes, scene: Scene, moment: int) -> list:
    drawn: list = []
    for shape in scene.shapes:
        x, y, *rest, strength = (float(a[moment] if a.ndim else a) for a in (*shape.numbers, shape.strength))
        colour = COLOURS[shape.role] if strength else GREY
        if shape.kind == "segment":
            width = 1.5 if shape.role == "object" else 0.3 + 0.4 * strength
            drawn += ax.plot([x, rest[0]], [y, rest[1]], color=colour, linewidth=width)
        elif shape.kind == "circle":
            drawn.append(ax.add_patch(Circle((x, y), rest[0], color=colour, zorder=3)))
        else:
            drawn.append(ax.add_patch(Rectangle((x - rest[0] / 2, y - rest[1] / 2), rest[0], rest[1], color=colour)))
    return drawn


def outcomes(replay: RayReplay, ax: Canvas) -> Any:
    """Each trial's score, by the object's size, shape and offset."""
    trials, rows, columns, label = replay.grid()
    panel = panels(ax, size=(5.2, 0.9 + 0.22 * min(len(rows), MOST_TICKS))).item()
    image = panel.imshow(replay.score[trials], cmap="viridis", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    for axis, names in ((panel.xaxis, columns), (panel.yaxis, rows)):
        every = -(-len(names) // MOST_TICKS)
        axis.set_ticks(range(0, len(names), every), names[::every], size=8)
    panel.set(xlabel=label, title=f"fitness {replay.fitness:.4f}")
    panel.figure.colorbar(image, ax=panel, label="score")
    return panel
