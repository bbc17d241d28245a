"""What acpx asks of a task, and what a task may add."""

from collections.abc import Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree


class Task(Protocol):
    """A small immutable object whose methods are pure functions of one trial's state, which is any pytree."""

    def __hash__(self) -> int: ...

    @property
    def steps(self) -> int: ...

    @property
    def sensor_count(self) -> int: ...

    @property
    def motor_count(self) -> int: ...

    def trials(self) -> PyTree:
        """Every start state, stacked on a leading axis."""

    def sense(self, state: PyTree) -> Float[Array, " sensors"]:
        """What the sensors read."""

    def step(self, state: PyTree, motors: Float[Array, " motors"]) -> PyTree:
        """The next state."""

    def score(self, state: PyTree) -> Float[Array, ""]:
        """The final state's worth, in the task's own units. More is better; NaN and infinity rank last."""


class TaskOptions:
    """What a task may add to the protocol, and what holds if it does not. It need not inherit from this."""

    sensor_names: Sequence[str] = ()  # For figures.
    motor_names: Sequence[str] = ()

    @property
    def random(self) -> bool:
        """Whether `trials` takes a key, fresh each generation, and puts what it needs of it in the states."""
        return False

    def readings(self) -> Any:
        """Every vector that `sense` can return, as rows; or None. With few, a reactive agent's moves are looked up."""
        return None

    def done(self, state: PyTree) -> Bool[Array, ""] | None:
        """Whether the trial has ended. From then on it stands still. None if trials never end early."""
        return None

    def fitness(self, scores: Float[Array, " trials"]) -> Float[Array, ""] | None:
        """One genome's scores as the one number to maximise. None stands for their mean."""
        return None


def options(task: Task) -> TaskOptions:
    """The task's own options, and the defaults for those that it lacks."""
    names = [name for name in vars(TaskOptions) if not name.startswith("_") and hasattr(task, name)]
    own = {name: staticmethod(value) if callable(value := getattr(task, name)) else value for name in names}
    return type("Options", (TaskOptions,), own)()


def as_arrays(tree: PyTree) -> PyTree:
    """As JAX arrays, whose floats have the present precision: a float64 rollout stays so."""

    def array(leaf: Any) -> Array:
        leaf = jnp.asarray(leaf)
        return leaf.astype(float if jnp.issubdtype(leaf.dtype, jnp.floating) else leaf.dtype)

    return jax.tree.map(array, tree)


def start_states(task: Task, key: PRNGKeyArray) -> PyTree:
    """The task's trials as JAX arrays. Only a random task is given the key."""
    return as_arrays(task.trials(*[key] if options(task).random else []))


def start_shapes(task: Task) -> PyTree:
    """The shapes and types of `start_states`."""
    return jax.eval_shape(lambda: start_states(task, jax.random.key(0)))


def one_of_many(shapes: PyTree) -> PyTree:
    """The shapes without their leading axis."""
    return jax.tree.map(lambda like: jax.ShapeDtypeStruct(like.shape[1:], like.dtype), shapes)


def trial_count(task: Task) -> int:
    return jax.tree.leaves(start_shapes(task))[0].shape[0]


def has_own_fitness(task: Task) -> bool:
    return jax.eval_shape(lambda: options(task).fitness(jnp.zeros(trial_count(task)))) is not None


def fitness(task: Task, scores: Float[Array, " trials"]) -> Float[Array, ""]:
    """What a genome with these scores is worth."""
    own = options(task).fitness(scores)
    return scores.sum() / len(scores) if own is None else own
