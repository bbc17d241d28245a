"""A function as it was when it was traced. It is what it computes, whatever it is called or later comes to read."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, jaxpr_as_fun
from jaxtyping import PyTree

from acpx.core.jaxprs import called, run_jaxpr
from acpx.core.keys import without_keys
from acpx.core.widening import run_widened, wide
from acpx.settings.errors import InputError, ProtocolError


class Traced:
    """It can be called in float32 or in float64."""

    def __init__(self, what: str, function: Callable, *shapes: PyTree) -> None:
        with calling(what), jax.enable_x64(False):  # A new lambda, or JAX would give the trace that it has cached.
            self._closed, self.result = jax.make_jaxpr(lambda *given: function(*given), return_shape=True)(*shapes)
        self.digest = hashlib.sha256(f"{jax.tree.structure(self.result)}{_text(self._closed)}".encode()).hexdigest()

    def __call__(self, *arguments: PyTree) -> PyTree:
        widened = jax.dtypes.canonicalize_dtype(float) == np.float64
        pairs = zip(jax.tree.leaves(arguments), self._closed.in_avals, strict=True)
        leaves = [jnp.asarray(leaf, wide(like.dtype) if widened else like.dtype) for leaf, like in pairs]
        results = run_widened(self._closed, leaves) if widened else jaxpr_as_fun(self._closed)(*leaves)
        return jax.tree.unflatten(jax.tree.structure(self.result), map(jnp.asarray, results))


def _text(closed: Any, arguments: list[str] | None = None) -> list[str]:
    """For each result, a hash of all the operations and constants that it comes from."""

    def digest(*things: Any) -> str:
        return hashlib.sha256(repr(things).encode()).hexdigest()

    def constant(value: Any, like: Any) -> str:
        plain = np.asarray(without_keys(value) if isinstance(value, jax.Array) else value)
        return digest(str(like), hashlib.sha256(plain.tobytes()).digest())

    def parameter(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(parameter, value))
        return _text(value) if isinstance(value, ClosedJaxpr | Jaxpr) else re.sub(" at 0x[0-9a-f]+", "", repr(value))

    def apply(equation: Any, inputs: list[str]) -> list[str]:
        if inner := called(equation):
            return _text(inner, inputs)
        opaque = "callback" in equation.primitive.name and id(equation)  # Nothing shows what it computes.
        step = digest(equation.primitive.name, opaque, inputs, {k: parameter(v) for k, v in equation.params.items()})
        return [f"{step}.{place}" for place in range(len(equation.outvars))]

    inputs = getattr(closed, "jaxpr", closed).invars
    with jax.ensure_compile_time_eval():
        return run_jaxpr(closed, arguments or [f"{n} {name.aval}" for n, name in enumerate(inputs)], constant, apply)


class TracedPart:
    """A part whose methods are `Traced`. Two are equal if they compute the same."""

    def __init__(self, part: Any) -> None:
        self.original = part
        self._facts: list[Any] = [type(self)]

    def _trace(self, what: str, function: Callable, *shapes: PyTree) -> Traced:
        traced = Traced(what, function, *shapes)
        self._facts.append(traced.digest)
        return traced

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TracedPart) and self._facts == other._facts

    def __hash__(self) -> int:
        return hash(tuple(self._facts))


def original(part: Any) -> Any:
    return part.original if isinstance(part, TracedPart) else part


def require(fact: Any, otherwise: str) -> None:
    if not fact:
        raise ProtocolError(otherwise)


def require_shape(what: str, found: Any, wanted: tuple) -> None:
    shape = getattr(found, "shape", type(found).__name__)
    require(shape == wanted, f"{what} should have the shape {wanted}, and has {shape}")


def require_same_form(what: str, after: PyTree, before: PyTree) -> None:
    new, old = (jax.tree.map(lambda leaf: f"{leaf.dtype}{list(leaf.shape)}", tree) for tree in (after, before))
    same = jax.tree.flatten(new) == jax.tree.flatten(old)
    require(same, f"{what} should keep the form that it was given, {old}, and is {new}")


@contextmanager
def calling(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        hint = (
            " It runs under jit: use jnp.where, not if."
            if isinstance(error, jax.errors.ConcretizationTypeError)
            else ""
        )
        raise ProtocolError(f"{what} failed.{hint} {type(error).__name__}: {error}".splitlines()[0]) from error
