"""The generation loop. It runs in chunks, and where they are cut changes nothing."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from acpx.core.rollout import either
from acpx.search.generation import Metrics, Search

LONGEST_CHUNK = 1024
BLOCK = 16
"""Generations that a batch runs between two looks at the host. It divides `LONGEST_CHUNK`."""

Generation = Callable[[PRNGKeyArray, Search], tuple[Search, Metrics]]


def _chunk_keys(key: PRNGKeyArray, first: Int[Array, ""]) -> PRNGKeyArray:
    """Generation g draws from `fold_in(key, g)`."""
    return jax.vmap(jax.random.fold_in, (None, 0))(key, first + jnp.arange(LONGEST_CHUNK, dtype=jnp.int32))


def run_chunk(step: Generation, key: PRNGKeyArray, search: Search, length: Int[Array, ""]) -> tuple[Search, Metrics]:
    """Run `length` more generations, `LONGEST_CHUNK` at most. That many of the metrics are filled in."""
    keys = _chunk_keys(key, search.generation)

    def turn(index: Int[Array, ""], carry: tuple[Search, Metrics]) -> tuple[Search, Metrics]:
        search, metrics = step(keys[index], carry[0])
        return search, jax.tree.map(lambda rows, row: rows.at[index].set(row), carry[1], metrics)

    return jax.lax.fori_loop(0, length, turn, (search, Metrics(*jnp.zeros((2, LONGEST_CHUNK), jnp.float32))))


def run_chunks(
    step: Generation, keys: PRNGKeyArray, searches: Search, lengths: Int[Array, " runs"]
) -> tuple[Search, Metrics]:
    """`run_chunk` for a batch of runs, which `step` takes together. A run stands still past its own length.

    A GPU waits for the host at each turn of a loop of unknown length, so the turns here are blocks of fixed length.
    """
    keys = jax.vmap(_chunk_keys, out_axes=1)(keys, searches.generation)
    ends = searches.generation + lengths

    def turn(searches: Search, keys: PRNGKeyArray) -> tuple[Search, Array]:
        after, metrics = step(keys, searches)
        return jax.vmap(either)(searches.generation < ends, after, searches), jnp.stack(metrics)

    def block(number: Int[Array, ""], carry: tuple[Search, Array]) -> tuple[Search, Array]:
        searches, rows = jax.lax.scan(turn, carry[0], jax.lax.dynamic_slice_in_dim(keys, number * BLOCK, BLOCK))
        return searches, jax.lax.dynamic_update_slice_in_dim(carry[1], rows, number * BLOCK, axis=0)

    blank = jnp.zeros((LONGEST_CHUNK, len(Metrics._fields), len(lengths)), jnp.float32)
    searches, rows = jax.lax.fori_loop(0, -(-lengths.max() // BLOCK), block, (searches, blank))
    return searches, Metrics(*rows.transpose(1, 2, 0))
