"""The best score of a robot without memory: the best of all maps from inputs to moves.

Objects of one size show only some of the inputs. So once the moves for the inputs that sizes share are fixed, each
size's own inputs can be searched apart. A map is scored backwards, on bit masks of the offsets that end well.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from operator import or_

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, UInt32

from acpx.models.falling_objects.world_sets import WorldSets, as_mask
from acpx.running.machine import core_count
from acpx.scoring.compiler import cpu, jit_for

WIDEST = 32
"""A kind's offsets must fit in one word."""
MAPS_AT_ONCE = 2**14


class Memoryless:
    def __init__(self, world: WorldSets) -> None:
        self._world = world
        sizes = np.unique(world.sizes)
        shown = [{world.blank, *world.shows[world.sizes == size].ravel().tolist()} for size in sizes]
        self._shared = sorted({world.blank} | {i for i in set().union(*shown) if sum(i in s for s in shown) > 1})
        groups = [(sorted(inputs - set(self._shared)), size) for inputs, size in zip(shown, sizes, strict=True)]
        self._groups = sorted(groups, key=lambda group: len(group[0]))
        self._scorers = [jit_for(cpu(), partial(self._best_completion, *group)) for group in self._groups]

    @property
    def shared_maps(self) -> int:
        return len(self._world.moves) ** len(self._shared)

    @property
    def maps(self) -> int:
        """How many are scored, at worst."""
        return self.shared_maps * sum(len(self._world.moves) ** len(own) for own, _ in self._groups)

    def solve(self, steps: int, occluded: range) -> tuple[int, np.ndarray]:
        """The correct trials of the best map, and its move for each of the world's inputs."""
        hidden = np.array([step in occluded for step in range(steps)])
        everything = np.arange(self.shared_maps, dtype=np.int32)
        *cheap, dearest = range(len(self._groups))
        so_far = sum((self._score(group, everything, hidden)[0] for group in cheap), np.zeros_like(everything))
        # The dearest size is searched from the most promising shared map down, until it can no longer matter.
        order = np.argsort(-so_far, kind="stable").astype(np.int32)
        most = int((self._world.sizes == self._groups[dearest][1]).sum()) * self._world.width
        best, winner, start = -1, 0, 0
        while start < len(order) and so_far[order[start]] + most > best:
            maps = order[start : (start := 2 * start + 256)]
            maps = maps[so_far[maps] + most > best]
            totals = so_far[maps] + self._score(dearest, maps, hidden)[0]
            best, winner = max((best, winner), (int(totals.max()), int(maps[totals.argmax()])))
        return best, self._moves_of(winner, hidden)

    def _moves_of(self, shared_map: int, hidden: np.ndarray) -> np.ndarray:
        choices = self._digits(shared_map, self._shared)
        for group, (own, _) in enumerate(self._groups):
            choices |= self._digits(int(self._score(group, np.array([shared_map], np.int32), hidden)[1][0]), own)
        return self._world.moves[[choices[index] for index in range(len(self._world.inputs))]]

    def _digits(self, number: Array | int, inputs: list[int]) -> dict:
        """A map is a number, whose digits are the inputs' moves."""
        base = len(self._world.moves)
        return {index: number // base**place % base for place, index in enumerate(inputs)}

    def _score(self, group: int, maps: np.ndarray, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each shared map: this size's best score, and the map of its own inputs that gets it."""
        size = max(MAPS_AT_ONCE // len(self._world.moves) ** len(self._groups[group][0]), 1)
        blocks = np.resize(maps, (math.ceil(len(maps) / size), size))

        def block(maps: np.ndarray) -> np.ndarray:
            with jax.default_device(cpu()):
                return np.asarray(self._scorers[group](maps, hidden))

        first = block(blocks[0])
        with ThreadPoolExecutor(core_count()) as pool:
            scores, completions = np.hstack([first, *pool.map(block, blocks[1:])])[:, : len(maps)]
        return scores, completions

    def _best_completion(self, own: list[int], size: int, maps: Int[Array, " maps"], hidden: Array) -> Array:
        world = self._world
        completions = jnp.arange(len(world.moves) ** len(own), dtype=jnp.int32)
        choices = self._digits(maps[:, None], self._shared) | self._digits(completions[None], own)
        correct = jnp.zeros((len(maps), len(completions)), jnp.int32)
        for kind in np.flatnonzero(world.sizes == size).tolist():
            shifts = {index: jnp.asarray(world.shift[:, kind], jnp.uint32)[move] for index, move in choices.items()}
            wins = jnp.full(correct.shape, as_mask(world.wins[kind]), jnp.uint32)
            wins = jax.lax.scan(partial(self._step_back, kind, shifts), wins, hidden, reverse=True)[0]
            correct += jax.lax.population_count(wins).astype(jnp.int32)
        return jnp.stack([correct.max(axis=1), correct.argmax(axis=1)])

    def _step_back(self, kind: int, shifts: dict, wins: UInt32[Array, "..."], hidden: Array) -> tuple[Array, None]:
        """From the offsets that end well after a step, those that do before it."""
        world = self._world

        def through(index: int) -> Array:
            unseen = np.uint32(2**world.width - 1 if index == world.blank else 0)
            shows = jnp.where(hidden, unseen, np.uint32(as_mask(world.shows[kind] == index)))
            return shows & (wins >> shifts[index] | wins << (world.width - shifts[index]))

        return reduce(or_, map(through, shifts)), None
