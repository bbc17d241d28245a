"""A box from one change to the next, as arrays. No JAX is needed. States and actions count from 0 here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from acpx.models.pigeon.box_settings import BoxSettings
from acpx.settings.section import Settings, read_section

RED = 0
Outcomes = Float[np.ndarray, "states actions states"]
ROUNDING = 1e-9


class Phase(NamedTuple):
    """What holds for the pecks from step `first` to step `last`, counted from 1. The tables are as they were typed."""

    first: int
    last: int
    transitions: Any
    rewards: Any  # None for the paper's rule.

    @property
    def probabilities(self) -> Outcomes:
        return probability_table(self.transitions)

    def reward_table(self, rise_reward: float = 0.0) -> Outcomes:
        """The paper's rule is -1 if the orientation, which is the state's number, falls; and else 0."""
        states, actions = len(self.transitions), len(self.transitions[0])
        rewards = np.empty((states, actions, states))
        if self.rewards is None:
            rise = np.arange(states) - np.arange(states)[:, None, None]
            rewards[:] = np.select([rise < 0, rise > 0], [-1, rise_reward])
        elif isinstance(self.rewards[0], tuple):
            rewards[:] = [[np.broadcast_to(entry, states) for entry in row] for row in self.rewards]
        else:
            rewards[:] = self.rewards
        return rewards

    def red_is_best(self, discount: float) -> bool:
        """Whether always pecking red is an optimal policy, and every other button is worse in some state."""
        probabilities = self.probabilities
        rewards = (probabilities * self.reward_table()).sum(axis=2)
        values = np.linalg.solve(np.eye(len(rewards)) - discount * probabilities[:, RED], rewards[:, RED])
        advantages = np.delete(rewards + discount * probabilities @ values - values[:, None], RED, axis=1)
        rounding = ROUNDING * np.abs(rewards).max()
        return bool((advantages <= rounding).all() and (advantages < -rounding).any(axis=0).all())


def phases_of(settings: Settings) -> tuple[Phase, ...]:
    """Of a run. A change leaves what it does not name as it was."""
    box = read_section(BoxSettings, "box", settings)
    phases = [Phase(1, settings["steps"], box.transitions, box.rewards)]
    for change in box.all_changes:
        before, tables = phases.pop(), {key: table for key, table in change.items() if key != "step"}
        phases += [before._replace(last=change["step"] - 1), before._replace(first=change["step"], **tables)]
    return tuple(phase for phase in phases if phase.first <= phase.last)


def probability_table(transitions: Sequence[Sequence[Any]]) -> Outcomes:
    certain = np.eye(len(transitions))
    table = np.array([[entry if np.ndim(entry) else certain[entry - 1] for entry in row] for row in transitions], float)
    return table / table.sum(axis=2, keepdims=True)
