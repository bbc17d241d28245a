"""Adding blocks of pigeons up to a flock. What has been added so far is itself a flock, so it is the checkpoint."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

SAMPLED = 100
"""Pigeons whose whole lives and weights are kept."""
MEAN, SD = "mean_", "sd_"


class Block(NamedTuple):
    end_figures: dict[str, np.ndarray]  # A value for each pigeon, with whether it `diverged`.
    moments: dict[str, tuple[np.ndarray, np.ndarray]]  # Mean and variance over those that did not.
    sample: dict[str, np.ndarray]


class Tally:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._statistics = {name: array for name, array in arrays.items() if name.startswith((MEAN, SD))}
        self._pieces = {name: [array] for name, array in arrays.items() if name not in self._statistics}
        diverged = arrays.get("diverged", np.zeros(0, bool))
        self.count, self._sound = len(diverged), int((~diverged).sum())

    def add(self, block: Block) -> None:
        for name, array in (block.end_figures | block.sample).items():
            self._pieces.setdefault(name, []).append(array)
        diverged = block.end_figures["diverged"]
        sound = int((~diverged).sum())
        for name, (mean, variance) in block.moments.items():
            if not self._sound:
                self._statistics |= {MEAN + name: mean.astype(float), SD + name: np.sqrt(variance, dtype=float)}
            elif sound:  # The variance within the two groups, plus that between them.
                share, gap = sound / (self._sound + sound), mean - self._statistics[MEAN + name]
                within = (1 - share) * self._statistics[SD + name] ** 2 + share * variance.astype(float)
                self._statistics[MEAN + name] = self._statistics[MEAN + name] + share * gap
                self._statistics[SD + name] = np.sqrt(within + share * (1 - share) * gap**2)
        self.count, self._sound = self.count + len(diverged), self._sound + sound

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: np.concatenate(pieces) for name, pieces in self._pieces.items()} | self._statistics
