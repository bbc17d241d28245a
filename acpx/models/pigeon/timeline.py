"""The axis of steps. Learning is quick at first, and again after each change, so it is logarithmic from each."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from acpx.plots.style import GREY

POINTS = 600
"""Steps that are nearer than one part in this many of the axis are drawn as one."""
TICK_GAP = 0.03
"""For each digit of the longest label, as a share of the axis."""


class Timeline:
    def __init__(self, steps: int, change_steps: np.ndarray) -> None:
        self.steps, self.firsts = steps, np.r_[1, change_steps].astype(int)
        edges = np.arange(1, steps + 1)
        since = edges - self.firsts[np.searchsorted(self.firsts, edges, "right") - 1]
        widths = np.log1p(1 / (since + 1))
        self._edges, self._places = np.arange(steps + 1) + 0.5, np.r_[0, widths.cumsum()] / widths.sum()

    @classmethod
    def of(cls, *flocks: Mapping[str, np.ndarray]) -> Self:
        """For flocks that share a panel."""
        changes = np.concatenate([flock.get("change_steps", []) for flock in flocks])
        return cls(max(len(flock["mean_actions"]) for flock in flocks), np.unique(changes))

    @property
    def label(self) -> str:
        return "step (log scale)" if len(self.firsts) == 1 else "step (log scale from each change)"

    def place(self, steps: np.ndarray) -> np.ndarray:
        """From 0 to 1."""
        return np.interp(steps, self._edges, self._places)

    def thinned(self, steps: np.ndarray) -> np.ndarray:
        """Those of these steps that can be told apart, with the last."""
        kept = np.unique(np.round(self.place(steps) * POINTS), return_index=True)[1]
        return np.union1d(steps[kept], steps[-1:])

    def mark(self, ax: Axes) -> None:
        """The data stay in steps, so a user can draw on the panel."""
        ax.set_xscale("function", functions=(self.place, lambda place: np.interp(place, self._places, self._edges)))
        ax.set_xlim(self._edges[0], self._edges[-1])
        ax.set_xticks(ticks := self._ticks(), map(str, ticks), fontsize=8)
        ax.xaxis.set_minor_locator(NullLocator())
        ax.vlines(self.firsts[1:], 0, 1, transform=ax.get_xaxis_transform(), color=GREY, linewidth=0.6, zorder=1)

    def _ticks(self) -> list[int]:
        """As many as there is room for: the changes, the end, and the tenth, hundredth and so on step of each phase."""
        lasts = np.r_[self.firsts[1:] - 1, self.steps]
        decades = [
            first - 1 + 10**power
            for power in range(1, 6)
            for first, last in zip(self.firsts, lasts, strict=True)
            if first - 1 + 10**power <= last
        ]
        wanted = np.array([*self.firsts, self.steps, *decades])
        ticks: dict[int, float] = {}
        for step, place in zip(wanted.tolist(), self.place(wanted), strict=True):
            if all(abs(place - other) > TICK_GAP * len(str(self.steps)) for other in ticks.values()):
                ticks[step] = place
        return sorted(ticks)
