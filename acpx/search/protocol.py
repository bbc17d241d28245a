"""What acpx asks of an optimiser."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

from acpx.search.space import Genomes

Scores = Float[Array, "genomes trials"]
Fitness = Float[Array, " genomes"]


class Optimiser(Protocol):
    """A small immutable object that maximises. All that it learns is in its state, a pytree of arrays.

    New genomes are made in `tell` and kept in the state. Made in `ask`, they would be fused into the rollout, and
    made again for every trial. `init` and `tell` may also take the keywords `space`, a `GeneSpace`; `trials`, their
    number; and `random`, whether each generation has others. `tell` may take `fitness`, each genome's, which is minus
    infinity for one that has none.

    For `search.lineage` it needs `parents`, which takes what `tell` takes, and gives for each genome of the next
    generation the place of its parent in this one.
    """

    @property
    def init(self) -> Callable[..., PyTree]:
        """`init(key, genomes)` is the first state. `ask` must give these genomes back, as the first generation."""

    def ask(self, state: PyTree) -> Genomes:
        """The genomes to score next."""

    @property
    def tell(self) -> Callable[..., PyTree]:
        """`tell(key, state, scores)` is the next state. The scores are finite, and a row's mean is its fitness."""


def told(method: Callable, **extras: Any) -> Callable:
    """An optimiser's `init` or `tell`, with those of the extra keywords that it takes."""
    taken = inspect.signature(method).parameters
    return partial(method, **{name: value for name, value in extras.items() if name in taken})


def mean_score(scores: Scores) -> Float[Array, " genomes"]:
    """A CPU sums rows several times faster as a product."""
    ones = jnp.ones(scores.shape[1], scores.dtype)
    return jax.lax.platform_dependent(cpu=lambda: scores @ ones, default=lambda: scores.sum(axis=1)) / len(ones)


def newest_best(values: Float[Array, " genomes"]) -> Int[Array, ""]:
    """The last of the best. Children stand after elites, so preferring the last lets a search drift along plateaus."""
    return len(values) - 1 - jnp.argmax(values[::-1])
