"""Walking a traced function, to run it in another way."""

from collections.abc import Callable, Sequence
from typing import Any

from jax.extend.core import Literal

_CALLS = {"jit": "jaxpr", "checkpoint": "jaxpr", "remat": "jaxpr", "closed_call": "call_jaxpr"}
_CALLS |= {"custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr"}


def called(equation: Any) -> Any:
    """The jaxpr that the equation merely calls, or None."""
    return equation.params.get(_CALLS.get(equation.primitive.name))


def run_jaxpr(
    closed: Any, arguments: Sequence[Any], constant: Callable[[Any, Any], Any], apply: Callable[[Any, list], Sequence]
) -> list:
    """Its results, where `constant(value, aval)` gives each constant and `apply(equation, inputs)` each step."""
    jaxpr, consts = getattr(closed, "jaxpr", closed), getattr(closed, "consts", ())
    values = {name: constant(value, name.aval) for name, value in zip(jaxpr.constvars, consts, strict=True)}
    values |= zip(jaxpr.invars, arguments, strict=True)

    def read(name: Any) -> Any:
        return constant(name.val, name.aval) if isinstance(name, Literal) else values[name]

    for equation in jaxpr.eqns:
        values |= zip(equation.outvars, apply(equation, list(map(read, equation.invars))), strict=True)
    return list(map(read, jaxpr.outvars))
