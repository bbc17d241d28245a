"""A run's random keys, and their passage to plain numbers and back."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray

FIRST_GENERATION, CHOOSING, SCORING = (2**32 - n for n in (1, 2, 3))
"""What a run's key is folded with for each purpose. A generation folds in its number."""


def key_words(identity: str) -> np.ndarray:
    """A run's random key, as plain numbers."""
    return np.array([int(identity[:8], 16), int(identity[8:16], 16)], np.uint32)


def as_key(words: Array | np.ndarray, purpose: int | None = None) -> PRNGKeyArray:
    key = jax.random.wrap_key_data(jax.numpy.asarray(words), impl="threefry2x32")
    return key if purpose is None else jax.random.fold_in(key, np.uint32(purpose))


def is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def without_keys(tree: Any) -> Any:
    """The tree with its random keys as plain numbers, which NumPy can hold."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if is_key(leaf) else leaf, tree)


def with_keys(tree: Any, shapes: Any) -> Any:
    """The inverse of `without_keys`, given the shapes and types that the tree had."""
    return jax.tree.map(lambda leaf, like: as_key(leaf) if is_key(like) else leaf, tree, shapes)
