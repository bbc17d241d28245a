"""What a robot does: one trial, its animation, and all outcomes. A task's model may draw each in its own way."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from acpx.analysis.replay import Replay
from acpx.plots.style import BLUE, GREEN, RED, SHADE, Canvas, legend, literal, panels
from acpx.store.files import Writer, write_atomically

MOST_FRAMES, MOST_CURSOR_FRAMES = 100, 20
MOST_TRACES = 24
"""More signals than this are rows of an image."""
LANES: list[dict[str, Any]] = [
    {"color": BLUE, "label": "sensor"},
    {"color": RED, "linestyle": "--", "label": "motor"},
    {"color": GREEN, "linestyle": "-.", "label": "fed back"},
]


def trial(replay: Replay, number: int = 0, ax: Canvas = None) -> Any:
    """One trial: every sensor and motor over the steps, or its model's own picture. Occluded steps are shaded."""
    replay.check_trial(number)
    return (replay.drawing("trial") or _signals)(replay, number, ax)


def shade_occlusion(ax: Axes, occluded: np.ndarray, along: str = "x") -> None:
    if len(steps := np.flatnonzero(occluded) + 1):
        span = ax.axhspan if along == "y" else ax.axvspan
        span(steps[0] - 0.5, steps[-1] + 0.5, color=SHADE, linewidth=0, label="occluded", zorder=0)


def _signals(replay: Replay, number: int, ax: Canvas) -> Any:
    """Each has a lane of its own, whose label gives its range."""
    count, names = max(replay.steps_taken(number), 1), [*replay.sensor_names, *replay.motor_names]
    signals = np.hstack([replay.sensors[number, :count], replay.motors[number, :count]]).T
    fed_back = replay.fed_back[number, :count].T if replay.feeds_back else np.empty((0, count))
    signals, names = np.vstack([signals, fed_back]), names + [f"fed back to {name}" for name in names[: len(fed_back)]]
    low, high = signals.min(axis=1), signals.max(axis=1)
    scaled = (signals - low[:, None]) / np.where(high > low, high - low, 1)[:, None]
    axes = panels(ax, size=(5.2, 0.8 + 0.4 * min(len(names), MOST_TRACES * 2 // 3)))
    panel, sensors = axes.item(), len(replay.sensor_names)
    shade_occlusion(panel, replay.occluded[number, :count])
    if len(names) > MOST_TRACES:
        extent = (0.5, count + 0.5, len(names) - 0.5, -0.5)
        panel.imshow(scaled, aspect="auto", cmap="Blues", extent=extent, interpolation="nearest", alpha=0.8, zorder=1)
        panel.axhline(sensors - 0.5, color=RED, linewidth=0.8, label="motors below")
        panel.axhline(
            len(names) - len(fed_back) - 0.5,
            color=GREEN,
            linewidth=0.8,
            label="fed back below" if len(fed_back) else "",
        )
        panel.set_ylabel("sensor, darker towards its largest value")
    else:
        for lane, series in enumerate(scaled):
            look = LANES[(lane >= sensors) + (lane >= len(names) - len(fed_back))]
            panel.plot(np.arange(1, count + 1), lane + 0.4 - 0.8 * series, marker="." if count < 30 else "", **look)
        labels = [f"{literal(name)} ({a:.3g} to {b:.3g})" for name, a, b in zip(names, low, high, strict=True)]
        panel.set_yticks(range(len(names)), labels, size=8)
        panel.set_ylim(len(names) - 0.4, -0.6)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panel.set(xlabel="step", title=f"trial {number}: score {replay.score[number]:.4g}")
    legend(axes)
    return panel


def animate(replay: Replay, path: str | Path, number: int = 0, *, write: Writer = write_atomically) -> Path:
    """Write one trial as a GIF: its model's own picture of each moment, or a line that moves along its signals."""
    replay.check_trial(number)
    figure = Figure(figsize=(6.4, 3.1), dpi=100)
    canvas, own = FigureCanvasAgg(figure), replay.drawing("frame")
    draw, frames = (own or _cursor)(replay, number, figure), []
    moments = np.linspace(0, replay.steps_taken(number), MOST_FRAMES if own else MOST_CURSOR_FRAMES)
    for moment in np.unique(moments.round().astype(int)):
        drawn = draw(moment)
        canvas.draw()
        figure.set_layout_engine(None)
        frames.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
        for artist in drawn:
            artist.remove()
    durations = [max(4500 // len(frames), 60)] * (len(frames) - 1) + [1500]
    options = {"save_all": True, "append_images": frames[1:], "duration": durations, "loop": 0}
    write(Path(path), lambda file: frames[0].save(file, "GIF", **options))
    return Path(path)


def _cursor(replay: Replay, number: int, figure: Figure) -> Callable[[int], list]:
    panel = _signals(replay, number, figure)
    panel.set_xlim(0.4, replay.steps_taken(number) + 0.6)
    return lambda moment: [panel.axvline(moment + 0.5, color="black", linewidth=1)]


def outcomes(replay: Replay, ax: Canvas = None) -> Any:
    """Each trial's score, or its model's own map of them."""
    if own := replay.drawing("outcomes"):
        return own(replay, ax)
    panel = panels(ax, size=(4.8, 2.4)).item()
    panel.plot(replay.score, "o", color=BLUE, markersize=3)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panel.set(xlabel="trial", ylabel="score")
    return panel
