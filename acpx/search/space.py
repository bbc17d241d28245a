"""Where an optimiser may look."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from acpx.core.controller import Encoding, Genome
from acpx.core.random import uniform_init
from acpx.settings.errors import InputError

Genomes = Float[Array, "genomes genes"]


@dataclass(frozen=True, eq=False)
class GeneSpace:
    """Each gene's range, which is infinite if it has none, and how genomes begin and vary."""

    low: Float[np.ndarray, " genes"]
    high: Float[np.ndarray, " genes"]
    init: Callable[[PRNGKeyArray, int], Genomes]  # So many first genomes.
    mutate: Callable[[PRNGKeyArray, Genome], Genome] | None = None  # The controller's own mutation.

    @classmethod
    def of(cls, encoding: Encoding, init_range: float, weight_limit: float | None = None) -> Self:
        """A gene that has a range of its own starts uniform within it; any other, within `init_range` of 0."""
        low, high = (np.broadcast_to(np.float32(end), encoding.genes) for end in (encoding.low, encoding.high))
        ranged = np.isfinite(low) & np.isfinite(high)
        centre, reach = np.zeros_like(low), np.full_like(low, min(init_range, weight_limit or np.inf))
        centre[ranged], reach[ranged] = (low[ranged] + high[ranged]) / 2, (high[ranged] - low[ranged]) / 2
        if weight_limit is not None:
            if ranged.any():
                raise InputError("search.weight_limit: this controller's genes have ranges of their own")
            low, high = np.maximum(low, -weight_limit), np.minimum(high, weight_limit)

        def init(key: PRNGKeyArray, count: int) -> Genomes:
            if encoding.init:
                return jax.vmap(encoding.init)(jax.random.split(key, count)).astype(jnp.float32)
            return space.clip(uniform_init(key, (count, encoding.genes), 1) * reach[None] + centre[None])

        return (space := cls(low, high, init, encoding.mutate))

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite([self.low, self.high]).any())

    def clip(self, genomes: Genomes) -> Genomes:
        return jnp.clip(genomes, self.low[None], self.high[None]) if self.bounded else genomes
