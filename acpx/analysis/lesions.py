"""An agent with something cut."""

from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array

from acpx.core.agent import Agent, AgentState, Flag, StepInfo
from acpx.core.controller import Weights


@dataclass(frozen=True)
class LesionedAgent(Agent):
    """These lesions work with any controller."""

    feeds_back: bool = True
    remembers: bool = True
    dead_sensors: frozenset[int] = frozenset()  # They read 0.

    def sensed(self, reading: Array, occluded: Flag) -> Array:
        dead = jnp.array([sensor in self.dead_sensors for sensor in range(len(reading))])
        return super().sensed(jnp.where(dead, 0, reading), occluded)

    def step(self, weights: Weights, state: AgentState, reading: Array, occluded: Flag) -> tuple[AgentState, StepInfo]:
        state, info = super().step(weights, state, reading, occluded)
        blank = self.init(weights)
        memory = state.memory if self.remembers else blank.memory
        return AgentState(memory, state.prediction if self.feeds_back else blank.prediction), info
