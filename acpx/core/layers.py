"""A layer of units."""

from collections.abc import Callable

import chex
import jax.numpy as jnp
from jaxtyping import Array, Float


def dense(
    weights: Float[Array, "outputs inputs"],
    inputs: Float[Array, " inputs"],
    bias: Float[Array, " outputs"] | None = None,
    activation: Callable[[Array], Array] = lambda drive: drive,
) -> Float[Array, " outputs"]:
    """One layer: `activation(bias + weights @ inputs)`."""
    chex.assert_rank(inputs, 1)
    chex.assert_shape(weights, (None, len(inputs)))
    drive = jnp.matmul(weights, inputs, precision="highest")
    return activation(drive if bias is None else bias + drive)
