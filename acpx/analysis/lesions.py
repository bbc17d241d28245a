"""An agent with something cut, or with other values in place of those that it feeds back. Any controller will do."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from acpx.core.agent import Agent, AgentState, Flag, StepInfo
from acpx.core.controller import Weights
from acpx.core.task import Task

SUBSTITUTES = {"readings": "true readings", "mean": "its mean", "other_trial": "another trial's"}
"""What can stand in for the fed-back values on the occluded steps, and how a table says so."""


class Cuts(NamedTuple):
    """These may be traced, so that one compiled replay serves every lesion."""

    feeds_back: Any
    remembers: Any
    live_sensors: Any  # A flag for each. The others read 0.

    @classmethod
    def of(cls, agent: Agent) -> "Cuts":
        return agent.cuts if isinstance(agent, LesionedAgent) else cls(True, True, (True,) * agent.task.sensor_count)


@dataclass(frozen=True, kw_only=True)
class LesionedAgent(Agent):
    cuts: Cuts

    def sensed(self, reading: Array, occluded: Flag) -> Array:
        return super().sensed(jnp.where(jnp.asarray(self.cuts.live_sensors), reading, 0), occluded)

    def step(self, weights: Weights, state: AgentState, reading: Array, occluded: Flag) -> tuple[AgentState, StepInfo]:
        def kept(flag: Flag, new: Any, blank: Any) -> Any:
            return jax.tree.map(lambda *both: jnp.where(flag, *both), new, blank)

        (state, info), blank = super().step(weights, state, reading, occluded), self.init(weights)
        memory = kept(self.cuts.remembers, state.memory, blank.memory)
        prediction = kept(self.cuts.feeds_back, state.prediction, blank.prediction)
        return state._replace(memory=memory, prediction=prediction), info


def with_cuts(agent: Agent, cuts: Cuts | None) -> Agent:
    own = {field.name: getattr(agent, field.name) for field in fields(Agent)}
    return Agent(**own) if cuts is None else LesionedAgent(**own, cuts=cuts)


class Substitute(NamedTuple):
    """What is fed back while occluded: the true readings, a recording, or as usual."""

    readings: Flag
    recorded: Flag
    recording: Float[Array | np.ndarray, "steps sensors"]


class Timed(NamedTuple):
    agent: AgentState
    time: Int[Array, ""]


@dataclass(frozen=True)
class Substituted:
    """The `Policy` of an agent in one trial."""

    agent: Agent
    substitute: Substitute

    @property
    def task(self) -> Task:
        return self.agent.task

    def init(self, weights: Weights) -> Timed:
        return Timed(self.agent.init(weights), jnp.int32(0))

    def step(self, weights: Weights, state: Timed, reading: Array, occluded: Flag) -> tuple[Timed, StepInfo]:
        (own, time), (readings, recorded, recording) = state, self.substitute
        if own.prediction is not None:
            instead = jnp.where(readings, self.agent.sensed(reading, False), recording[time])
            own = own._replace(prediction=jnp.where(occluded & (readings | recorded), instead, own.prediction))
        own, info = self.agent.step(weights, own, reading, occluded)
        return Timed(own, time + 1), info


def recording_of(received: Float[np.ndarray, "trials steps sensors"], substitute: str) -> np.ndarray:
    """What each trial is played, from what the intact robot's controller received of its feedback.

    The raw values will not do: under normalisation `q` and `-q` are one signal, and their mean would be none.
    """
    if substitute == "mean":
        return np.broadcast_to(received.mean(axis=0), received.shape)
    ring = np.random.default_rng(0).permutation(len(received))
    return received[np.roll(ring, 1)[np.argsort(ring)]]  # No trial keeps its own.
