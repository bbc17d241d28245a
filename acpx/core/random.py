"""Random numbers as hashes of their index: quick enough for a generation, and simple enough for a GPU kernel."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree, UInt32

_GOLDEN_RATIO = 0x9E3779B9


def random_words(key: PRNGKeyArray, shape: tuple[int, ...], stream: int) -> UInt32[Array, "..."]:
    """Random 32-bit words. Each `stream` of one key gives different ones.

    A word is its own index, hashed twice, with half of the key mixed in each time. On a CPU, `jax.random.bits` takes
    longer than the rollout of a small robot.
    """
    first, second = jax.random.key_data(key)
    index = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    return _hash(_hash(index + first) ^ (second + jnp.uint32(stream * _GOLDEN_RATIO % 2**32)))


def next_words(seed: UInt32[Array, ""], count: int) -> tuple[UInt32[Array, ""], UInt32[Array, " count"]]:
    """The next seed, and this one's random words. A trial that carries a seed can draw on every step."""
    strides = np.uint32(_GOLDEN_RATIO) * np.arange(count + 1, dtype=np.uint32)
    return seed + strides[-1], _hash(seed + strides[:-1])


def _hash(word: UInt32[Array, "..."]) -> UInt32[Array, "..."]:
    """The finaliser of MurmurHash3: a bijection in which each input bit flips each output bit half of the time."""
    word = (word ^ (word >> 16)) * jnp.uint32(0x85EBCA6B)
    word = (word ^ (word >> 13)) * jnp.uint32(0xC2B2AE35)
    return word ^ (word >> 16)


def always_true(array: Array) -> Bool[Array, ""]:
    """True, as a function of the array that XLA cannot see through."""
    return jax.lax.population_count(array[(0,) * array.ndim].astype(jnp.int32)) <= 32


def drawn_flat(key: PRNGKeyArray, shape: tuple[int, ...], draw: Callable[[tuple[int]], PyTree]) -> PyTree:
    """`draw(shape)`, done in one long row. Fused into its user, it would run along short rows, several times slower.

    XLA does not fuse across a conditional, so here is one that always holds. In a batch of
    runs, as on a GPU, it is no conditional.
    """
    flat = (math.prod(shape),)
    always = always_true(jax.random.key_data(key))
    never = jax.tree.map(jnp.zeros_like, jax.eval_shape(lambda: draw(flat)))
    return jax.tree.map(lambda a: a.reshape(shape), jax.lax.cond(always, lambda: draw(flat), lambda: never))


def bernoulli(words: UInt32[Array, "..."], probability: Float[Array, ""] | float) -> Bool[Array, "..."]:
    """True with this probability. The lowest bit is not used."""
    return (words >> 1) < (jnp.float32(probability) * 2.0**31).astype(jnp.uint32)


def uniform(words: UInt32[Array, "..."]) -> Float[Array, "..."]:
    """Uniform between 0 and 1, and never either."""
    return ((words >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) / 2**23


def uniform_init(key: PRNGKeyArray, shape: tuple[int, ...], limit: float) -> Float[Array, "..."]:
    """Uniform within `limit` of 0, as weights start."""
    return limit * (2 * uniform(random_words(key, shape, 0)) - 1)


def normal(words: UInt32[Array, "..."]) -> Float[Array, "..."]:
    """Standard normal, by Box and Muller's transform. The sine is its series, since XLA's does not vectorise."""
    radius = jnp.sqrt(-2 * jnp.log(uniform(words)))
    angle = math.pi * (uniform(_hash(words)) - 0.5)
    sine = jnp.ones_like(angle)
    for n in (10, 8, 6, 4, 2):
        sine = 1 - angle * angle * (1 / (n * (n + 1))) * sine
    return radius * angle * sine


def below(words: UInt32[Array, "..."], count: Int[Array, "..."] | int) -> Int[Array, "..."]:
    """Uniform among the whole numbers from 0 up to `count`."""
    return (words % jnp.asarray(count, jnp.uint32)).astype(jnp.int32)
