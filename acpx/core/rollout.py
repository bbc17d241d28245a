"""One agent in one trial. `step` advances it, `time_loop` repeats that, and every scorer uses both."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from acpx.core.agent import Flag
from acpx.core.task import Task, as_arrays, options

Count = Int[Array | np.ndarray, "..."] | int


class Policy(Protocol):
    """What acts in a task: an `Agent`, or something quicker that moves as one would."""

    @property
    def task(self) -> Task: ...

    def init(self, weights: Any) -> PyTree: ...

    def step(self, weights: Any, state: Any, reading: Array, occluded: Flag) -> tuple[PyTree, Any]:
        """Its next state, and what happened, which includes the `motors`."""


class Occlusion(NamedTuple):
    """The blind stretch: the steps from `start` up to `stop`, counted from 0."""

    start: Count
    stop: Count

    def hides(self, time: Count) -> Flag:
        hidden: Any = (self.start <= time) & (time < self.stop)
        return hidden


class Carry(NamedTuple):
    """A trial between two steps."""

    world: PyTree  # The task's state.
    agent: PyTree


def begin(policy: Policy, weights: PyTree, start: PyTree) -> Carry:
    return Carry(start, policy.init(weights))


def step(policy: Policy, weights: PyTree, carry: Carry, occluded: Flag) -> tuple[Carry, Any]:
    """Sense, think and act. A trial that has ended stands still."""
    task = policy.task
    agent, info = policy.step(weights, carry.agent, task.sense(carry.world), occluded)
    after = as_arrays(Carry(task.step(carry.world, info.motors), agent))
    if (done := options(task).done(carry.world)) is not None:
        after = either(done, carry, after)
    return after, info


def either(first: Flag, one: PyTree, other: PyTree) -> PyTree:
    """`jnp.where`, for two trees of one form."""
    return jax.tree.map(lambda a, b: jnp.where(first, a, b), one, other)


def time_loop(
    advance: Callable[[Count, PyTree], PyTree],
    carry: PyTree,
    start: Count,
    stop: Count,
    ended: Callable[[PyTree], Bool[Array, ""]] | None = None,
) -> PyTree:
    """`carry = advance(time, carry)` at each time from `start` up to `stop`, or until it has `ended`."""
    if ended is None:
        return jax.lax.fori_loop(start, stop, advance, carry)
    return jax.lax.while_loop(
        lambda now: (now[0] < stop) & ~ended(now[1]),
        lambda now: (now[0] + 1, advance(*now)),
        (jnp.asarray(start, jnp.int32), carry),
    )[1]


def play(policy: Policy, weights: PyTree, start: PyTree, occlusion: Occlusion) -> Float[Array, ""]:
    """The score of one trial."""

    def advance(time: Count, carry: Carry) -> Carry:
        return step(policy, weights, carry, occlusion.hides(time))[0]

    end = time_loop(advance, begin(policy, weights, start), 0, policy.task.steps)
    return jnp.asarray(final_score(policy, end), float)


def final_score(policy: Policy, end: Carry) -> Float[Array, ""]:
    """The task's score; less the agent's misses, where the search counts those."""
    score, misses = policy.task.score(end.world), getattr(end.agent, "misses", None)
    return score if misses is None else score - misses.mean


def watch(policy: Policy, weights: PyTree, start: PyTree, occlusion: Occlusion) -> tuple[Carry, Carry, Any]:
    """One trial's end; then, stacked over the steps, the carry before each and what happened in it."""

    def noted(carry: Carry, occluded: Flag) -> tuple[Carry, PyTree]:
        after, info = step(policy, weights, carry, occluded)
        return after, (carry, info)

    def advance(time: Count, both: tuple[Carry, PyTree]) -> tuple[Carry, PyTree]:
        after, row = noted(both[0], occlusion.hides(time))
        return after, jax.tree.map(lambda rows, new: rows.at[time].set(new), both[1], row)

    first, steps = begin(policy, weights, start), policy.task.steps
    blank = jax.tree.map(
        lambda like: jnp.zeros((steps, *like.shape), like.dtype), jax.eval_shape(noted, first, True)[1]
    )
    end, rows = time_loop(advance, (first, blank), 0, steps)
    return end, *rows
