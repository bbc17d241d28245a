"""A robot as a dynamical system: its neurons over time, its phase portrait, and how far its skill carries."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from acpx.analysis.replay import Replay
from acpx.plots.behaviour import shade_occlusion
from acpx.plots.style import BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY, Canvas, drawn_on, legend, literal, panels
from acpx.settings.errors import InputError, suggest

if TYPE_CHECKING:
    from acpx.analysis.equilibria import PhaseSpace

MOST_NEURONS, MOST_TRIALS, MOST_TICKS = 48, 400, 11
LOOKS = list(zip([BLUE, RED, GREEN, ORANGE, SKY, PINK, "black", GREY], ["-", "--", "-.", ":"] * 2, strict=True))
MARKS: dict[str, dict[str, Any]] = {
    "stable": {"marker": "o", "color": BLUE},
    "saddle": {"marker": "X", "color": GREEN},
    "unstable": {"marker": "o", "color": RED, "markerfacecolor": "white"},
    "neutral": {"marker": "s", "color": ORANGE},
}


def neurons(replay: Replay, names: Sequence[str] = (), trials: Sequence[int] | None = None, ax: Canvas = None) -> Any:
    """Each neuron's output over the steps, with a line for each trial, by category. `names` is `robot.neurons`."""
    total, steps, count = replay.hidden.shape
    if not 0 < count <= MOST_NEURONS:
        raise InputError(f"this plot is for 1 to {MOST_NEURONS} neurons, and the controller has {count}")
    if len(names := list(names) or [f"neuron {unit}" for unit in range(count)]) != count:
        raise InputError(f"there are {count} neurons, and {len(names)} names")
    chosen = np.arange(total)[:: -(-total // MOST_TRIALS)] if trials is None else np.atleast_1d(trials)
    for trial in chosen:
        replay.check_trial(trial)
    columns = int(np.ceil(np.sqrt(count)))
    axes = panels(ax, columns, -(-count // columns), size=(2.3, 1.5), sharex=True, sharey=True)
    categories, values = _categories(replay)[chosen], replay.hidden[chosen]
    values = np.where(replay.ended[chosen, :, None], np.nan, values) if "ended" in replay else values
    for unit, panel in enumerate(axes.flat):
        panel.set_visible(unit < count)
        if unit >= count:
            continue
        shade_occlusion(panel, replay.occluded[0])
        for look, category in enumerate(np.unique(categories)):
            bundle(panel, np.arange(1, steps + 1), values[categories == category, :, unit], look, category)
        panel.set_title(literal(names[unit]), size=10)
        panel.set(xlabel="step" if unit + columns >= count else "", ylabel="" if unit % columns else "output")
        panel.tick_params(labelbottom=unit + columns >= count)
    legend(axes)
    return drawn_on(axes)


def bundle(ax: Axes, x: np.ndarray, y: np.ndarray, look: int, label: str) -> None:
    """Many lines of one look, fainter the more they are. `x` and `y` broadcast to lines x points."""
    (colour, style), lines = LOOKS[look % len(LOOKS)], np.stack(np.broadcast_arrays(x, y), axis=-1)
    faint = float(np.clip(3 / np.sqrt(max(len(lines), 1)), 0.15, 1))
    ax.add_collection(LineCollection(list(lines), color=colour, linestyle=style, linewidth=0.8, alpha=faint))
    ax.plot([], [], color=colour, linestyle=style, label=label)
    ax.autoscale_view()


def _categories(replay: Replay) -> np.ndarray:
    if "category" in replay:
        return replay.category
    if (wanted := replay.concepts().get("class")) is not None:
        return np.where(wanted[:, 0], "to catch", "to avoid")
    return np.full(len(replay.score), "a trial")


def phase_portrait(space: "PhaseSpace", x: str | None = None, y: str | None = None, ax: Canvas = None) -> Any:
    """`robot.phase_space(inputs)`, projected on two neurons: by default those in which the equilibria differ most.

    With one neuron, its next state is drawn against its present one.
    """
    names, table = space.neurons, space.equilibria
    for name in (x, y):
        if name is not None and name not in names:
            raise InputError(f"there is no neuron {name}. {suggest(str(name), names)}")
    spread = np.ptp(table[names].to_numpy() if len(table) > 1 else space.paths[:, 0], axis=0)
    spare = [names[unit] for unit in np.argsort(-spread, kind="stable") if names[unit] not in (x, y)]
    x, y = (name or (spare.pop(0) if spare else names[0]) for name in (x, y))
    axes = panels(ax, size=(3.6, 3.4))
    panel, paths = axes.item(), space.paths[..., [names.index(x), names.index(y)]]
    if len(names) == 1:
        paths = np.stack([paths[:, :-1, 0], paths[:, 1:, 0]], axis=-1)
    panel.add_collection(LineCollection(list(paths), color="0.65", linewidth=0.6))
    panel.plot(*paths[:, 0].T, ".", color=GREY, markersize=3, label="start of a path")
    for kind, own in table.groupby("stability"):
        panel.plot(own[x], own[y], linestyle="", markersize=8, label=kind, zorder=3, **MARKS[kind])
    panel.set(xlabel=f"state of {literal(x)}", ylabel=f"{'next ' if len(names) == 1 else ''}state of {literal(y)}")
    legend(axes)
    return panel


def generalisation(table: pd.DataFrame, ax: Canvas = None) -> Any:
    """The success of `robot.generalisation` over two settings, as a map. The first runs across."""
    if len(settings := [name for name in table.columns if name != "success"]) != 2:
        raise InputError(f"a map needs two settings, and the table has {len(settings)}")
    across, up = settings
    grid = table.pivot(index=up, columns=across, values="success").loc[table[up].unique(), table[across].unique()]
    panel = panels(ax, size=(3.8, 3.1)).item()
    image = panel.imshow(grid.to_numpy(float), origin="lower", aspect="auto", cmap="viridis", interpolation="nearest")
    for axis, values in ((panel.xaxis, grid.columns), (panel.yaxis, grid.index)):
        ticks = np.arange(0, len(values), -(-len(values) // MOST_TICKS))
        axis.set_ticks(ticks, [f"{v:.4g}" if isinstance(v, float) else literal(v) for v in values[ticks]])
    panel.set(xlabel=literal(across), ylabel=literal(up))
    panel.figure.colorbar(image, ax=panel, label="success")
    return panel
