"""A policy that thinks once for each possible reading, and lets the trials look their motors up.

It is exact when occlusion ends the trial, and the agent is reactive or sees one step at most. Each sighted move then
depends on the present reading alone, and each blind move on the last reading and the steps since.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from acpx.core.agent import Agent, Flag
from acpx.core.rollout import Count, Occlusion
from acpx.core.task import Task, options
from acpx.scoring.compiler import fits_one_kernel, in_one_kernel
from acpx.scoring.fusion import kept
from acpx.scoring.lanes import Lanes, in_lanes, in_rows
from acpx.scoring.scalars import Limits
from acpx.scoring.trial import Stretch, TrialGraph, graph_of

MOST_READINGS, MOST_STEPS = 32, 64
Table = Float[Array, "blind_steps motors readings"]


def can_look_up(agent: Agent, occluded: range) -> bool:
    sees_once = occluded.start + agent.occlusion_spread <= 1
    if occluded.stop != agent.task.steps or agent.prediction_weight or not (agent.reactive or sees_once):
        return False
    readings = _listed_readings(agent.task)
    return readings is not None and len(readings) <= MOST_READINGS and (_forgets(agent) or occluded.stop <= MOST_STEPS)


@lru_cache(32)
def _listed_readings(task: Task) -> np.ndarray | None:
    listed = options(task).readings()
    return None if listed is None else np.unique(np.asarray(listed, np.float32), axis=0)


def _forgets(agent: Agent) -> bool:
    """Whether every blind move is the same, whatever was seen."""
    return agent.feedback == "none" and not agent.has_memory


class LookUpState(NamedTuple):
    last_reading: Float[Array, " sensors"]
    blind_steps: Int[Array, ""]


class Move(NamedTuple):
    motors: Float[Array, " motors"]


class Thoughts(NamedTuple):
    reading: Float[Array, " sensors"]
    time: Int[Array, ""]
    motors: Float[Array, "steps motors"]


@dataclass(frozen=True)
class Notebook:
    """The task that fills the table: it shows one reading, notes the motors on every step, and gives the notes."""

    steps: int
    sensor_count: int
    motor_count: int

    def trials(self) -> Thoughts:
        """What they share; the reading is to be filled in."""
        return Thoughts(jnp.zeros(self.sensor_count), jnp.int32(0), jnp.zeros((self.steps, self.motor_count)))

    def sense(self, state: Thoughts) -> Array:
        return state.reading

    def step(self, state: Thoughts, motors: Array) -> Thoughts:
        notes = jax.lax.dynamic_update_slice(state.motors, motors[None], (state.time, 0))
        return Thoughts(state.reading, state.time + 1, notes)

    def score(self, state: Thoughts) -> Array:
        return state.motors


@dataclass(frozen=True)
class LookUp:
    """Its weights are a `Table`."""

    agent: Agent
    limits: Limits

    @property
    def task(self) -> Task:
        return self.agent.task

    @property
    def readings(self) -> np.ndarray:
        readings = _listed_readings(self.task)
        assert readings is not None
        return readings

    @cached_property
    def distinct(self) -> tuple[np.ndarray, list[int]]:
        """The readings that give the controller different inputs, and which of them each listed reading is like."""
        with jax.ensure_compile_time_eval():
            inputs = np.asarray(jax.jit(jax.vmap(self.agent.received))(self.readings))
        _, firsts, row_of = np.unique(inputs, return_index=True, return_inverse=True, axis=0)
        return self.readings[firsts], row_of.ravel().tolist()

    @property
    def depth(self) -> int:
        return 2 if _forgets(self.agent) else self.task.steps

    @property
    def thinker(self) -> Agent:
        """The agent whose trials give the table's rows."""
        return replace(self.agent, task=Notebook(self.depth, self.task.sensor_count, self.task.motor_count))

    @cached_property
    def _thinking(self) -> TrialGraph:
        start = jax.eval_shape(self.thinker.task.trials)
        return graph_of(
            self.thinker, self.agent.weight_shapes, start, replace(self.limits, whole=(start.motors.shape,))
        )

    @property
    def table_shape(self) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct((self.depth, self.task.motor_count, len(self.distinct[0])), jnp.float32)

    def tables(self, weights: PyTree, occlusion: Occlusion) -> Float[Array, "genomes blind_steps motors readings"]:
        """Each genome's table, as far as this occlusion needs it."""
        shared = jax.tree.map(lambda leaf: leaf[None], self.thinker.task.trials())
        starts = shared._replace(reading=jnp.asarray(self.distinct[0]))
        forgets, graph, lanes = _forgets(self.agent), self._thinking, Lanes(on_a_cpu=True)

        def think(weights: PyTree, starts: Thoughts, sighted: Count) -> Array:
            blind = Occlusion(1 if forgets else jnp.minimum(sighted, 1), self.depth)
            stretches = [Stretch(0, 1), Stretch(1, 2 if forgets else self.depth - jnp.maximum(sighted - 1, 0), True)]
            if graph.has_products:
                return graph.play(lanes, jax.tree.leaves((in_rows(weights), in_lanes(starts))), blind, stretches)[0]
            leaves = jax.tree.leaves((jax.tree.map(kept, in_lanes(weights)), in_rows(starts)))
            return kept(graph.play(lanes, leaves, blind, stretches)[0]).swapaxes(0, -1)

        arguments = weights, starts, occlusion.start
        return in_one_kernel(think, *arguments) if fits_one_kernel(graph) else think(*arguments)

    def init(self, table: Table) -> LookUpState:
        return LookUpState(jnp.zeros(self.task.sensor_count), jnp.int32(-1))

    def step(self, table: Table, state: LookUpState, reading: Array, occluded: Flag) -> tuple[LookUpState, Move]:
        if _forgets(self.agent):
            return state, Move(jnp.where(occluded, table[1, :, 0], self._motors(table[0], reading)))
        state = LookUpState(
            jnp.where(occluded, state.last_reading, reading), jnp.where(occluded, state.blind_steps + 1, 0)
        )
        columns = jax.lax.dynamic_index_in_dim(table, state.blind_steps, keepdims=False, allow_negative_indices=False)
        return state, Move(self._motors(columns, state.last_reading))

    def _motors(self, columns: Float[Array, "motors readings"], reading: Array) -> Float[Array, " motors"]:
        return _choose(self.readings, [columns[:, column] for column in self.distinct[1]], reading)


def _choose(readings: np.ndarray, motors: list[Array], reading: Array) -> Float[Array, " motors"]:
    """The motors that go with this reading, by a tree of choices on its sensors. That vectorises; a gather does not."""
    if len(readings) == 1:
        return motors[0]
    sensor = int(np.argmax(readings.var(axis=0)))
    middle = (readings[:, sensor].min() + readings[:, sensor].max()) / 2
    above = readings[:, sensor] > middle
    high, low = (_choose(readings[side], list(compress(motors, side)), reading) for side in (above, ~above))
    return jnp.where(reading[sensor] > middle, high, low)
