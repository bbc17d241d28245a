"""The Elman critic, and its TD(0) update (Chen et al., eq. 2 and section II.B)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from acpx.core.random import uniform_init
from acpx.models.pigeon.box import Index
from acpx.scoring.functions import tanh

DIVERGED_FROM = 100.0
Context = Float[Array, " hidden"]


class Critic(NamedTuple):
    """The paper's W1, W2 and W3. As there, W1 and W2 have a row for each input; that is also faster. No biases."""

    input_weights: Float[Array, "2 hidden"]
    recurrent_weights: Float[Array, "hidden hidden"]
    output_weights: Float[Array, " hidden"]


def sigmoid(drive: Array) -> Array:
    return 0.5 + 0.5 * tanh(0.5 * drive)


def init_critic(key: PRNGKeyArray, hidden: int, init_range: float) -> Critic:
    """The output weights start at 0, so that every action starts as likely as any other."""
    weights = uniform_init(key, (2 + hidden, hidden), init_range)
    return Critic(weights[:2], weights[2:], jnp.zeros(hidden, jnp.float32))


def value(critic: Critic, context: Context, state: Index, action: Index) -> tuple[Float[Array, ""], Context]:
    """V(S, a) = H' W3, and H' = sigmoid([S, a] W1 + H W2), where S and a are plain numbers counted from 1."""
    inputs = jnp.stack([state, action]) + 1
    hidden = sigmoid(_weighted(inputs, critic.input_weights) + _weighted(context, critic.recurrent_weights))
    return (hidden * critic.output_weights).sum(), hidden


def _weighted(inputs: Array, weights: Float[Array, "inputs hidden"]) -> Float[Array, " hidden"]:
    """`inputs @ weights`, in a form that XLA fuses with its neighbours."""
    return (inputs[:, None] * weights).sum(axis=0)


def td_update(critic: Critic, gradient: Critic, td_error: Float[Array, ""], alpha: float) -> Critic:
    """W += alpha * delta * dV/dW: a step down the squared TD error, with the target held fixed."""
    descent = optax.sgd(alpha)
    step, _ = descent.update(jax.tree.map(lambda slope: -td_error * slope, gradient), descent.init(critic))
    return optax.apply_updates(critic, step)


def largest_weights(critic: Critic) -> Float[Array, " hidden"]:
    """The size of each unit's largest weight, or NaN if it has one."""
    inputs, recurrent, outputs = (jnp.abs(weights) for weights in critic)
    return jnp.maximum(jnp.maximum(inputs.max(axis=0), recurrent.max(axis=0)), outputs)
