"""What a robot does on the ring: one trial, the frames of its animation, and all outcomes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from acpx.plots.behaviour import shade_occlusion
from acpx.plots.style import BLUE, GREEN, ORANGE, RED, SHADE, SKY, Canvas, panels

if TYPE_CHECKING:
    from acpx.models.falling_objects.replay import FallingReplay

CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
RING_SHARE = 0.62
"""Of a trial's width, where the values fed back stand beside it."""


def trial(replay: "FallingReplay", number: int, ax: Canvas) -> Any:
    """With time running down, as in the paper's Figure 1. Beside the occluded steps are the values fed back."""
    simulates = replay.feeds_back and replay.occluded[number].any()
    panel, steps = panels(ax, size=(6.2 if simulates else 3.8, 3.6)).item(), replay.world.steps
    shade_occlusion(panel, replay.occluded[number], along="y")
    _draw_moments(panel, replay, number, np.arange(steps + 1), np.arange(1, steps + 2), np.arange(1, steps + 2))
    _draw_zone(panel, replay, number, steps, steps + 1, steps + 1)
    ticks = list(range(1, steps + 1, -(-steps // 12)))[: None if steps <= 12 else -1]
    panel.set_yticks([*ticks, steps + 1], [*map(str, ticks), "end"])
    panel.set(ylim=(steps + 1.7, 0.4), ylabel="step", title=f"trial {number}: {replay.caption(number)}")
    if simulates:
        _draw_guesses(panel, replay, number)
    panel.legend(loc="upper left", bbox_to_anchor=(0, -0.17), ncols=3, frameon=False, fontsize=8)
    return panel


def _draw_guesses(ax: Axes, replay: "FallingReplay", number: int) -> None:
    """Both as the controller would receive them, on one scale. Larger values than sight can give are cut off."""
    steps, sensors = replay.sensors.shape[1:]
    most, hidden = np.abs(replay.sighted_inputs).max() or 1, replay.occluded[number, :, None]
    ring, title = replay.world.width, ax.get_title()
    ax.set_xticks([tick for tick in ax.get_xticks() if 0 <= tick < ring])
    ax.set(xlim=(-0.5, ring / RING_SHARE - 0.5), title="")
    ax.set_title(title, loc="left", size=11)
    ax.spines["bottom"].set_bounds(-0.5, ring - 0.5)
    ax.xaxis.label.set_x(RING_SHARE / 2)
    for place, (title, values) in enumerate({"hidden": replay.sighted_inputs, "fed back": replay.guesses}.items()):
        side = ax.inset_axes((RING_SHARE + 0.03 + 0.19 * place, 0, 0.16, 1))
        extent = (-0.5, sensors - 0.5, steps + 0.5, 0.5)
        shown = np.where(hidden, values[number], np.nan)
        image = side.imshow(shown, cmap="RdBu_r", vmin=-most, vmax=most, extent=extent, aspect="auto")
        side.set(ylim=ax.get_ylim(), yticks=[], xlabel="sensor")
        side.set_title(title, size=10)
        side.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    ax.figure.colorbar(image, cax=ax.inset_axes((1.025, 0, 0.025, 1)), label="input to the controller", extend="both")


def _draw_moments(
    ax: Axes, replay: "FallingReplay", number: int, moments: np.ndarray, high: np.ndarray, low: np.ndarray
) -> list:
    """The object at the heights `high` and the robot's sensors at `low`, at each of these moments."""
    world = replay.world
    cells = (replay.object_position[number, moments, None] + np.arange(replay.size[number])) % world.width
    sensors = (replay.robot_position[number, moments, None] + world.sensors) % world.width
    lit = np.vstack([replay.sensors[number] > 0, np.zeros(len(world.sensors), bool)])[moments]
    rows = np.broadcast_to(low[:, None], sensors.shape)
    centres = np.stack(np.broadcast_arrays(cells, high[:, None]), axis=-1).reshape(-1, 1, 2)
    dots: dict[str, Any] = {"linestyle": "", "marker": "o", "markeredgecolor": "black"}
    dots["markersize"] = np.clip(min(140 / world.width, 130 / world.steps), 1.5, 7)
    ax.set(xlim=(-0.5, world.width - 0.5), xlabel="column")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return [
        ax.add_collection(PolyCollection(list(centres + CORNERS * (1, 0.84)), color=SKY, label="object", zorder=2)),
        *ax.plot(sensors[~lit], rows[~lit], color="white", label="sensor, off", zorder=3, **dots),
        *ax.plot(sensors[lit], rows[lit], color="black", label="sensor, on", zorder=3, **dots),
    ]


def _draw_zone(ax: Axes, replay: "FallingReplay", number: int, moment: int, high: float, low: float) -> list:
    """The catch zone at the height `low`, and the object's centre, which must end in it, at `high`."""
    ring, (middles, width) = replay.world.width, replay.catch_zone(number)
    boxes = [CORNERS * (width, 1.1) + (middles[moment] + turn * ring, low) for turn in (-1, 0, 1)]
    inside = [box.clip((-0.5, -np.inf), (ring - 0.5, np.inf)) for box in boxes]
    zone = PolyCollection(
        [box for box in inside if np.ptp(box[:, 0])],
        facecolor=(GREEN, 0.18),
        edgecolor=GREEN,
        label="catch zone",
        zorder=1.5,
    )
    centre = (replay.object_position[number, moment] + replay.size[number] / 2) % ring - 0.5
    mark = ax.plot(centre, high, "x", color=RED, markersize=6, markeredgewidth=1.6, label="object's centre", zorder=4)
    return [ax.add_collection(zone, autolim=False), *mark]


def frame(replay: "FallingReplay", number: int, figure: Figure) -> Callable[[int], list]:
    """The object falls towards the robot, and the sky darkens while it is occluded."""
    ax, steps = figure.add_axes((0.09, 0.16, 0.58, 0.73)), replay.world.steps
    ax.set(ylim=(-1.6, steps + 0.7), ylabel="height", title=f"trial {number}: {replay.caption(number)}")
    ax.set_yticks(range(0, steps + 1, -(-steps // 5)))
    dark = ax.add_patch(Rectangle((0, 0), 1, 1, transform=ax.transAxes, color=SHADE, zorder=0))
    caption, bars = ax.text(0.02, 0.96, "", transform=ax.transAxes, va="top", zorder=4), _bars(replay, number, figure)

    def draw(moment: int) -> list:
        occluded = moment < steps and replay.occluded[number, moment]
        dark.set_visible(bool(occluded))
        caption.set_text("end" if moment == steps else f"step {moment + 1}{', occluded' if occluded else ''}")
        drawn = _draw_moments(ax, replay, number, np.array([moment]), np.array([steps - moment]), np.array([-1]))
        return drawn + _draw_zone(ax, replay, number, moment, steps - moment, 0) + bars(moment)

    return draw


def _bars(replay: "FallingReplay", number: int, figure: Figure) -> Callable[[int], list]:
    """What sight would give the controller, beside what it gets."""
    ax, places = figure.add_axes((0.74, 0.16, 0.24, 0.73)), np.arange(replay.sensors.shape[2])
    most = 1.1 * (np.abs(replay.sighted_inputs).max() or 1)
    ax.set(xlim=(-0.6, len(places) - 0.4), ylim=(-most, 1.75 * most), xlabel="sensor", title="inputs")
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    ax.axhline(0, color="black", linewidth=0.6)
    looks: dict[str, Any] = {"by sight": {"facecolor": BLUE}, "hidden": {"facecolor": "white", "edgecolor": BLUE}}
    looks |= {"with feedback": {"facecolor": ORANGE}} if replay.feeds_back else {}
    keys = [Patch(label=label, **look) for label, look in looks.items()]
    ax.legend(handles=keys, loc="upper left", frameon=False, fontsize=7)

    def draw(step: int) -> list:
        if step == replay.world.steps:
            return []
        look = looks["hidden" if replay.occluded[number, step] else "by sight"]
        drawn = [*ax.bar(places - 0.2, replay.sighted_inputs[number, step], 0.36, **look)]
        if replay.fed_back[number, step].any():
            drawn += ax.bar(places + 0.2, replay.guesses[number, step].clip(-most, most), 0.36, color=ORANGE)
        return drawn

    return draw


def outcomes(replay: "FallingReplay", ax: Canvas) -> Any:
    """Which trials the robot gets right, by the object's size, direction and starting column."""
    trials, names, _, label = replay.grid()
    kinds, width = trials.shape
    panel = panels(ax, size=(6.2, 0.8 + 0.3 * min(kinds, 20))).item()
    colours, edges = ListedColormap([RED, "#CFE5F5"]), np.arange(width + 1) - 0.5
    lines = {"edgecolor": "white", "linewidth": 0.8 * (width <= 60)}
    panel.pcolormesh(edges, np.arange(kinds + 1) - 0.5, replay.score[trials], cmap=colours, vmin=0, vmax=1, **lines)
    panel.set_yticks(range(kinds), names)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    title = f"{replay.score.sum():.0f} of {len(replay.score)} trials correct"
    panel.set(xlabel=label, ylim=(kinds - 0.5, -0.5), title=title)
    keys = [Patch(color=colours(1), label="correct"), Patch(color=colours(0), label="wrong")]
    panel.legend(handles=keys, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=8)
    return panel
