"""What acpx asks of an optimiser."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Protocol

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

from acpx.search.space import GeneSpace, Genomes

Scores = Float[Array, "genomes trials"]


class Optimiser(Protocol):
    """A small immutable object that maximises. All that it learns is in its state, a pytree of arrays.

    New genomes are made in `tell` and kept in the state. Made in `ask`, they would be fused into the rollout, and
    made again for every trial. `init` and `tell` may also take the keyword `space`, a `GeneSpace`.
    """

    @property
    def init(self) -> Callable[..., PyTree]:
        """`init(key, genomes)` is the first state. `ask` must give these genomes back, as the first generation."""

    def ask(self, state: PyTree) -> Genomes:
        """The genomes to score next."""

    @property
    def tell(self) -> Callable[..., PyTree]:
        """`tell(key, state, scores)` is the next state. The scores are finite, and a row's mean is its fitness."""


def told(method: Callable, space: GeneSpace) -> Callable:
    """An optimiser's `init` or `tell`, with the space if it takes one."""
    return partial(method, space=space) if "space" in inspect.signature(method).parameters else method


def mean_score(scores: Scores) -> Float[Array, " genomes"]:
    return scores.sum(axis=1) / scores.shape[1]


def newest_best(values: Float[Array, " genomes"]) -> Int[Array, ""]:
    """The last of the best. Children stand after elites, so preferring the last lets a search drift along plateaus."""
    return len(values) - 1 - jnp.argmax(values[::-1])
