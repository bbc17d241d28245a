"""How every figure looks, where it is drawn, and how it is saved."""

from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from acpx.settings.errors import InputError
from acpx.store.files import Writer

Canvas = Axes | Figure | np.ndarray | list[Axes] | None
"""What a plot's `ax` may be: as many axes as it has panels; a figure to fill; or None, for a new pyplot figure."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, YELLOW, SKY, PINK = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#DDB800",
    "#56B4E9",
    "#CC79A7",
)
GREY, SHADE = "0.45", "0.88"
FEEDBACK_STYLES: dict[str, dict[str, Any]] = {
    "none": {"color": "black", "linestyle": "-", "marker": "o"},
    "during_occlusion": {"color": RED, "linestyle": ":", "marker": "^"},
    "always": {"color": BLUE, "linestyle": "--", "marker": "s"},
}
LINES = ("-", "--", ":", "-.")
PANEL = (3.4, 2.9)
"""Inches."""


def panels(
    ax: Canvas, columns: int = 1, rows: int = 1, size: tuple[float, float] = PANEL, **options: Any
) -> np.ndarray:
    """The axes to draw on, as rows x columns."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure()
    if isinstance(ax, Figure):
        ax.set_size_inches(size[0] * columns + 1.7, size[1] * rows + 0.6)
        ax.set_layout_engine("constrained")
        axes = ax.subplots(rows, columns, squeeze=False, **options)
        for each in axes.flat:
            each.spines[["top", "right"]].set_visible(False)
        return axes
    if np.size(ax := np.array(ax, object)) != rows * columns:
        raise InputError(f"this plot has {rows} x {columns} panels, and ax has {np.size(ax)}")
    return ax.reshape(rows, columns)


def drawn_on(axes: np.ndarray) -> Any:
    """What a plot returns: its one panel, or the array of them."""
    return axes.item() if axes.size == 1 else axes.squeeze()


def legend(axes: np.ndarray, title: str | None = None) -> None:
    """One legend for all the panels, to the right of them."""
    entries = {label: handle for ax in axes.flat for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    if entries:
        options = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "frameon": False, "alignment": "left"}
        axes[0, -1].legend(entries.values(), entries, title=title, fontsize=8, title_fontsize=8, **options)


def label_edges(axes: np.ndarray, x: str, y: str) -> None:
    for ax in axes[-1]:
        ax.set_xlabel(x)
    for ax in axes[:, 0]:
        ax.set_ylabel(y)


def ramp(count: int) -> list:
    """Colours for values in order. They also differ in print."""
    return list(colormaps["viridis"](np.linspace(0, 0.9, count)))


def series(count: int) -> list[dict[str, Any]]:
    """A colour, a line style and a marker for each of several curves."""
    distinct = [BLUE, ORANGE, GREEN, RED, "black", PINK, SKY, GREY, YELLOW]
    looks = zip(distinct[:count] if count <= len(distinct) else ramp(count), cycle(LINES), cycle("os^Dv"))
    return [{"color": colour, "linestyle": line, "marker": marker} for colour, line, marker in looks]


def literal(text: object) -> str:
    """Users' text, which matplotlib must neither read as mathematics nor hide from a legend."""
    return str(text).replace("$", r"\$").replace("_", "\u200b_", str(text).startswith("_"))


def save(figure: Figure, path: Path, write: Writer) -> None:
    """As PNG and PDF. `path` has no suffix."""
    write(path.with_name(f"{path.name}.png"), lambda file: figure.savefig(file, format="png", dpi=150))
    figure.set_layout_engine(None)  # The layout is done, and takes as long as the drawing.
    write(
        path.with_name(f"{path.name}.pdf"),
        lambda file: figure.savefig(file, format="pdf", metadata={"CreationDate": None}),
    )
