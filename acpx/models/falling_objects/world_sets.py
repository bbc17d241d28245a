"""A falling-object world as sets of trials, read off the task's own methods, for the searches that find ceilings."""

from dataclasses import dataclass
from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np

from acpx.core.agent import normalise
from acpx.models.falling_objects.settings import FallingWorld
from acpx.models.falling_objects.task import FallingObjects
from acpx.scoring.reference import in_float64


@dataclass(frozen=True)
class WorldSets:
    """A trial's state is its kind (a size and a drift, which never change) and its offset."""

    moves: np.ndarray  # Those that differ in effect.
    shift: np.ndarray  # Moves x kinds: what one step adds to the offset, round the ring.
    wins: np.ndarray  # Kinds x offsets: whether a trial that ends so is correct.
    shows: np.ndarray  # Kinds x offsets: which row of `inputs` the controller gets.
    inputs: np.ndarray
    blank: int  # The row of `inputs` that it gets when occluded.
    sizes: np.ndarray  # Of each kind.

    @property
    def width(self) -> int:
        return self.wins.shape[1]


@lru_cache(4)
def world_sets(world: FallingWorld, normalised: bool) -> WorldSets:
    task = FallingObjects(**dict(world))
    moves = np.arange(task.width) - task.width // 2
    moves = moves if task.max_move is None else moves[np.abs(moves) <= task.max_move]
    offsets, sizes, _ = task.layout()

    def tables() -> tuple:
        states = task.trials()._replace(offset=jnp.asarray(offsets, float))
        readings = jnp.vstack([jax.vmap(task.sense)(states), jnp.zeros((1, task.sensor_count))])
        after = jax.vmap(lambda move: jax.vmap(task.step, (0, None))(states, move[None]).offset)(moves.astype(float))
        inputs = jax.vmap(normalise, (0, None))(readings, 0.0) if normalised else readings
        return inputs, after, jax.vmap(task.score)(states)

    with in_float64():
        inputs, after, scores = jax.device_get(jax.jit(tables)())
    distinct, shows = np.unique(inputs, axis=0, return_inverse=True)
    kinds = len(offsets) // task.width  # The first trials are those of each kind at offset 0.
    wins, seen = (values.reshape(task.width, kinds).T for values in (scores == 1, shows[:-1]))
    return WorldSets(moves, after[:, :kinds].astype(int), wins, seen, distinct, int(shows[-1]), sizes[:kinds])


def as_mask(members: np.ndarray) -> int:
    """A set as a whole number, with a bit for each place."""
    return sum(1 << int(place) for place in np.flatnonzero(members))
