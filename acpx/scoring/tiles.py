"""Working through a batch a tile at a time."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import PyTree


def even_tile(count: int, most: int, multiple: int = 1) -> int:
    """A size of tile, of about `most` at most, that leaves little of the last tile empty."""
    return multiple * math.ceil(count / math.ceil(count / max(most, multiple)) / multiple)


def tiled(tree: PyTree, size: int) -> PyTree:
    """The leading axis split into tiles x `size`. The last tile is filled up with the first items."""

    def split(leaf: jax.Array) -> jax.Array:
        missing = -len(leaf) % size
        filled = (
            jnp.concatenate([leaf, *[leaf] * (missing // len(leaf)), leaf[: missing % len(leaf)]]) if missing else leaf
        )
        return filled.reshape(len(filled) // size, size, *leaf.shape[1:])

    return jax.tree.map(split, tree)


def each_tile(function: Callable[[PyTree], jax.Array], tiles: PyTree) -> jax.Array:
    """`jax.lax.map`, without a loop for a single tile."""
    if len(jax.tree.leaves(tiles)[0]) == 1:
        return function(jax.tree.map(lambda leaf: leaf[0], tiles))[None]
    return jax.lax.map(function, tiles)
