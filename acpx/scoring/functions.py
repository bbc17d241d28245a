"""Quicker forms of some float32 functions. Each is right to rounding, and serves a user's code as it does acpx's."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from acpx.scoring.scalars import REMAINDER

# Minimax fits, highest power first: of tanh(x) / x in x squared, up to where float32 rounds tanh to 1; of 2^x within
# 1/2 of 0; and of sin(x) / x in x squared, within pi/2 of 0.
_TANH_LIMIT = 9.0
_TANH_NUMERATOR = (1.34198259e-08, 2.06612653e-05, 0.00349899624, 0.133839804, 1.0)
_TANH_DENOMINATOR = (7.80473098e-07, 0.000329103864, 0.025890207, 0.467173019, 1.0)
_POWER_OF_TWO = (0.0013264727, 0.0096715126, 0.055507337, 0.24022242, 0.69314698, 1.0)
_SINE = (2.6019031e-06, -0.00019807419, 0.0083330255, -0.16666657, 1.0)
_PI_IN_PARTS = (3.140625, 0.0009675025939941406, 1.5099579909783764e-07)
_LOG2_E = 1 / math.log(2)


def _polynomial(coefficients: Sequence[Any], x: Array) -> Array:
    return reduce(lambda value, coefficient: value * x + coefficient, coefficients)


def _clip(x: Array, low: float, high: float) -> Array:
    """Two instructions. `jnp.clip` takes six, in case a limit is NaN."""
    x = jnp.where(x < low, low, x)
    return jnp.where(x > high, high, x)


def _extreme(general: Callable, beyond: Callable) -> Callable:
    """`max` or `min`. With a constant, which is known not to be NaN, it is one instruction."""

    def extreme(*both: Array) -> Array:
        for x, limit in (both, both[::-1]):
            if isinstance(limit, np.floating) and not np.isnan(limit):
                return jnp.where(beyond(x, limit), limit, x)
        return general(*both)

    return extreme


@jax.custom_jvp
@jax.jit
def tanh(x: Array) -> Array:
    """A ratio of polynomials, as XLA's is, less the special cases that double its cost."""
    square = jnp.where(x * x > _TANH_LIMIT**2, _TANH_LIMIT**2, x * x)
    return _clip(x * _polynomial(_TANH_NUMERATOR, square) / _polynomial(_TANH_DENOMINATOR, square), -1, 1)


tanh.defjvps(lambda tangent, value, x: tangent * (1 - value * value))


@jax.jit
def _logistic(x: Array) -> Array:
    """The whole part of the exponent goes straight into a float's bits."""
    exponent = _clip(x * -_LOG2_E, -126, 126)
    whole = jnp.round(exponent)
    power = lax.bitcast_convert_type(whole + (2.0**23 + 127), jnp.int32) << 23
    return 1 / (1 + _polynomial(_POWER_OF_TWO, exponent - whole) * lax.bitcast_convert_type(power, jnp.float32))


def _wave(quarter_turns: int) -> Callable[[Array], Array]:
    """The sine, this far ahead. XLA's calls a library for each number."""

    @jax.jit
    def wave(x: Array) -> Array:
        half_turns = jnp.round(x * (1 / math.pi) + quarter_turns / 2)
        rest = reduce(lambda rest, part: rest - (half_turns - quarter_turns / 2) * part, _PI_IN_PARTS, x)
        sine = _clip(rest * _polynomial(_SINE, rest * rest), -1, 1)
        return jnp.where(2 * jnp.round(half_turns / 2) == half_turns, sine, -sine)

    return wave


def _remainder(x: Array, divisor: Array) -> Array:
    """XLA's calls a library for each number. This one is right while `x` is within a million divisors of 0."""
    x, divisor = (a.astype(np.float32) for a in (x, divisor))
    rest = x - divisor * jnp.round(x / divisor)
    if isinstance(divisor, np.floating) and divisor > 0:
        return jnp.where(rest < 0, rest + divisor, rest)
    return jnp.where(rest * divisor < 0, rest + divisor, rest)


def _gpu_logistic(x: Array) -> Array:
    """Two quick instructions, good to about 1e-6. Mosaic's division is slow, and its quick tanh too rough."""
    root = lax.rsqrt(1 + lax.exp2(x * np.float32(-_LOG2_E)))
    return root * root


def _floor(x: Array) -> Array:
    nearest = jnp.round(x)
    return jnp.where(nearest > x, nearest - 1, nearest)


ON_A_CPU: dict[str, Callable] = {
    "tanh": tanh,
    "logistic": _logistic,
    "max": _extreme(lax.max, lax.lt),
    "min": _extreme(lax.min, lax.gt),
    "sin": _wave(0),
    "cos": _wave(1),
    REMAINDER: _remainder,
}
IN_A_KERNEL: dict[str, Callable] = {
    "tanh": lambda x: 2 * _gpu_logistic(2 * x) - 1,
    "logistic": _gpu_logistic,
    "floor": _floor,
    "ceil": lambda x: -_floor(-x),
    REMAINDER: _remainder,
}
"""Mosaic has no `logistic`, `floor` or `ceil`."""
