"""The generation loop. It runs in chunks, and where they are cut changes nothing."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from acpx.core.rollout import either
from acpx.search.generation import Metrics, Scalar, Search

LONGEST_CHUNK = 1024
BLOCK = 16
"""Generations that a batch runs between two looks at the host. It divides `LONGEST_CHUNK`."""

Generation = Callable[[PRNGKeyArray, Search], tuple[Search, Metrics]]


def _chunk_keys(key: PRNGKeyArray, first: Int[Array, ""]) -> PRNGKeyArray:
    """Generation g draws from `fold_in(key, g)`."""
    return jax.vmap(jax.random.fold_in, (None, 0))(key, first + jnp.arange(LONGEST_CHUNK, dtype=jnp.int32))


def _goes_on(search: Search, end: Int[Array, "..."], target: Float[Array, "..."] | float) -> Bool[Array, "..."]:
    return (search.generation < end) & (search.champion_fitness < target)


def run_chunk(
    step: Generation, key: PRNGKeyArray, search: Search, length: Int[Array, ""], target: Scalar | float = jnp.inf
) -> tuple[Search, Metrics]:
    """Run `length` more generations, `LONGEST_CHUNK` at most, unless the champion reaches the target first.

    As many of the metrics are filled in as generations were run.
    """
    keys, first = _chunk_keys(key, search.generation), search.generation

    def turn(carry: tuple[Search, Metrics]) -> tuple[Search, Metrics]:
        index = carry[0].generation - first
        search, metrics = step(keys[index], carry[0])
        return search, jax.tree.map(lambda rows, row: rows.at[index].set(row), carry[1], metrics)

    blank = Metrics(*jnp.zeros((2, LONGEST_CHUNK), jnp.float32))
    return jax.lax.while_loop(lambda carry: _goes_on(carry[0], first + length, target), turn, (search, blank))


def run_chunks(
    step: Generation, keys: PRNGKeyArray, searches: Search, lengths: Int[Array, " runs"], targets: Float[Array, " runs"]
) -> tuple[Search, Metrics]:
    """`run_chunk` for a batch of runs, which `step` takes together. A run stands still past its own end.

    A GPU waits for the host at each turn of a loop of unknown length, so the turns here are blocks of fixed length.
    """
    keys = jax.vmap(_chunk_keys, out_axes=1)(keys, searches.generation)
    ends = searches.generation + lengths

    def turn(searches: Search, keys: PRNGKeyArray) -> tuple[Search, Array]:
        after, metrics = step(keys, searches)
        return jax.vmap(either)(_goes_on(searches, ends, targets), after, searches), jnp.stack(metrics)

    def block(number: Int[Array, ""], carry: tuple[Search, Array]) -> tuple[Search, Array]:
        searches, rows = jax.lax.scan(turn, carry[0], jax.lax.dynamic_slice_in_dim(keys, number * BLOCK, BLOCK))
        return searches, jax.lax.dynamic_update_slice_in_dim(carry[1], rows, number * BLOCK, axis=0)

    blank = jnp.zeros((LONGEST_CHUNK, len(Metrics._fields), len(lengths)), jnp.float32)
    searches, rows = jax.lax.fori_loop(0, -(-lengths.max() // BLOCK), block, (searches, blank))
    return searches, Metrics(*rows.transpose(1, 2, 0))
