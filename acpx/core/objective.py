"""What a search may ask of an agent besides its task's score under its one occlusion. Success never includes it."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree


class Misses(NamedTuple):
    """How badly the fed-back values have stood in for the hidden readings."""

    cost: Float[Array, ""]
    steps: Float[Array, ""]

    def after(self, guessed: Array, actual: Array, occluded: Bool[Array, ""] | bool, weight: float) -> "Misses":
        """A miss by a distance d costs `weight` d² / (1 + d²). That is bounded, as normalised inputs are not."""
        miss = 1 - 1 / (1 + jnp.square(guessed - actual).sum())
        return Misses(self.cost + jnp.where(occluded, weight * miss, 0), self.steps + jnp.where(occluded, 1, 0))

    @property
    def mean(self) -> Float[Array, ""]:
        return self.cost / jnp.maximum(self.steps, 1)


def over_occlusions(score: Callable[..., Array], spread: int) -> Callable[..., Array]:
    """Each trial's mean score, as the occlusion begins up to `spread` steps earlier or later and ends as it did.

    The occlusion is the last argument of `score`. A start that would leave the trial, or pass that end, stays there.
    """

    def mean(*arguments: PyTree) -> Array:
        *others, occlusion = arguments

        def shifted(shift: Array) -> Array:
            return score(*others, occlusion._replace(start=jnp.clip(occlusion.start + shift, 0, occlusion.stop)))

        return jax.lax.map(shifted, jnp.arange(-spread, spread + 1, dtype=jnp.int32)).mean(axis=0)

    return mean if spread else score
