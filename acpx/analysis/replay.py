"""Everything that happens in a robot's trials, as named arrays and as a table."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from acpx.analysis.arrays import Arrays
from acpx.analysis.scene import Scene, TrialGrid
from acpx.settings.errors import InputError

VECTORS = ("readings", "sensors", "fed_back", "inputs", "memory", "hidden", "outputs")


class Replay(Arrays):
    """Arrays of trials x steps x units. Trials, units and columns count from 0.

    `readings` is what the sensors would show if nothing were occluded, and `sensors` what they do show. `inputs` is
    what the controller receives, and `sighted_inputs` what sight alone would give it. `memory` is what it brings to a
    step, and `hidden` its hidden layer on that step. `states` has the task's state by the names of its fields, with one
    more entry than there are steps: the last is where the trial ends. Where trials can end early, `ended` marks the
    steps that were not taken. `fitness` is what the trials' scores come to.
    """

    OF_A_TRIAL: ClassVar[tuple[str, ...]] = ("score",)
    OF_A_STEP: ClassVar[tuple[str, ...]] = ("occluded", "ended")

    def __init__(
        self,
        arrays: Mapping[str, np.ndarray],
        states: Mapping[str, np.ndarray] | None = None,
        sensor_names: Sequence[str] = (),
        motor_names: Sequence[str] = (),
    ) -> None:
        super().__init__(arrays)
        self.states = Arrays(states or {})
        self.sensor_names = list(sensor_names) or [f"sensor {n}" for n in range(self["sensors"].shape[2])]
        self.motor_names = list(motor_names) or [f"motor {n}" for n in range(self["motors"].shape[2])]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each step of each trial. Steps count from 1, as in the papers."""
        trials, steps = self["occluded"].shape
        columns = {"trial": np.repeat(np.arange(trials), steps), "step": np.tile(np.arange(1, steps + 1), trials)}
        columns |= {name: np.repeat(self[name], steps) for name in self.OF_A_TRIAL}
        columns |= {name: self[name][:, :steps].ravel() for name in self.OF_A_STEP if name in self}
        for name, array in (
            {name: self[name] for name in VECTORS} | {f"states_{k}": v for k, v in self.states.items()}
        ).items():
            units = array[:, :steps].reshape(trials * steps, array[0, 0].size).T
            columns |= {name if array.ndim == 2 else f"{name}_{unit}": values for unit, values in enumerate(units)}
        table = pd.DataFrame(columns)
        return table[~table.pop("ended")].reset_index(drop=True) if "ended" in self else table

    @property
    def guesses(self) -> np.ndarray:
        """The inputs that carry the feedback. While it is occluded, they stand where `sighted_inputs` would."""
        return self["inputs"][..., -self["sensors"].shape[2] :]

    @property
    def feeds_back(self) -> bool:
        return self["outputs"].shape[2] > self["motors"].shape[2]

    def steps_taken(self, trial: int) -> int:
        return int((~self["ended"][trial]).sum()) if "ended" in self else self["occluded"].shape[1]

    def telling_trial(self) -> int:
        """Of those with the best score, the one in which there is the most to see."""
        seen = np.abs(self["readings"]).sum(axis=(1, 2))
        return int(np.lexsort([seen, np.nan_to_num(self["score"], nan=-np.inf)])[-1])

    def check_trial(self, trial: int) -> None:
        if not 0 <= trial < len(self["score"]):
            raise InputError(f"trial {trial}: the trials are 0 to {len(self['score']) - 1}")

    def concepts(self) -> dict[str, np.ndarray]:
        """Facts about the world that a robot might represent: true or false, for each trial and step."""
        return {}

    def scene(self, trial: int) -> Scene | None:
        """The trial's world as shapes, if its model knows what that looks like."""
        return None

    def grid(self) -> TrialGrid:
        """The trials in rows and columns. By default they are in order, 20 to a row."""
        count = len(self["score"])
        numbers = np.pad(np.arange(count), (0, -count % min(count, 20)), constant_values=-1).reshape(-1, min(count, 20))
        return TrialGrid(numbers, [f"from trial {first}" for first in numbers[:, 0]])

    def drawing(self, name: str) -> Callable | None:
        """Its model's own form of `trial`, `outcomes` or `frame`, if it has one."""
        return None

    def own_tables(self) -> dict[str, pd.DataFrame]:
        """What its model adds to an analysis. `acpx.plots` has a function of each one's name."""
        return {}
