"""Running in float64 a function that was traced in float32, without tracing it again.

Traced again, it could be another function: `jax.random` draws other numbers for a wider type.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr

from acpx.core.jaxprs import called, run_jaxpr

_NARROW_ONLY = ("bitcast_convert_type", "callback", "custom_", "fft", "complex", "real", "imag")
"""Primitives whose results depend on the width, or whose types are fixed. They run in float32."""


def wide(dtype: Any) -> Any:
    return np.dtype(np.float64) if dtype == np.float32 else dtype


def run_widened(closed: Any, arguments: Sequence[Any]) -> list:
    """The jaxpr's results, with float64 wherever it has float32."""
    return run_jaxpr(closed, arguments, lambda value, like: jnp.asarray(value, wide(like.dtype)), _apply)


def _apply(equation: Any, inputs: list) -> Sequence:
    primitive = equation.primitive
    if inner := called(equation):
        return run_widened(inner, inputs)
    if any(word in primitive.name for word in _NARROW_ONLY) or any(jnp.iscomplexobj(each) for each in inputs):
        narrowed = [jnp.asarray(each, name.aval.dtype) for each, name in zip(inputs, equation.invars, strict=True)]
        results = primitive.bind(*narrowed, **equation.params)
    else:
        results = primitive.bind(*inputs, **{name: _parameter(value) for name, value in equation.params.items()})
    results = results if primitive.multiple_results else [results]
    return [each.astype(np.float64) if each.dtype == np.float32 else each for each in map(jnp.asarray, results)]


def _parameter(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_parameter, value))
    if isinstance(value, ClosedJaxpr | Jaxpr):
        inputs: Any = getattr(value, "jaxpr", value).invars
        shapes = [jax.ShapeDtypeStruct(name.aval.shape, wide(name.aval.dtype)) for name in inputs]
        closed = jax.make_jaxpr(lambda *arguments: run_widened(value, arguments))(*shapes)
        return closed if isinstance(value, ClosedJaxpr) else closed.jaxpr
    return wide(value) if isinstance(value, np.dtype) else value
