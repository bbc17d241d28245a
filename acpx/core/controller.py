"""What acpx asks of a controller, and the genomes that stand for its weights."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from acpx.core.task import as_arrays

Shapes = dict[str, tuple[int, ...]]
Weights = Mapping[str, Array]
Genome = Float[Array, " genes"]


class Controller(Protocol):
    """A small immutable object whose methods are pure functions of one genome at one step of one trial.

    It may also have `encoding(inputs, outputs)`, which gives an `Encoding`. Without that, a genome is the weights laid
    end to end, in the order of `shapes`.
    """

    def shapes(self, inputs: int, outputs: int) -> Shapes:
        """The name and shape of each array of weights."""

    @property
    def first_memory(self) -> Callable[..., PyTree]:
        """What it remembers at the start of a trial: any pytree of arrays, or `()`. It may take the `weights`."""

    def step(self, weights: Weights, memory: PyTree, inputs: Float[Array, " inputs"]) -> tuple[PyTree, Array]:
        """The new memory and the outputs. The first outputs are the motors; the rest are fed back."""


class Encoding(NamedTuple):
    """How genomes stand for weights, and how they vary."""

    genes: int
    decode: Callable[[Genome], Weights]  # It runs once a genome, outside the time loop.
    low: Any = -math.inf  # The genes' range: one number, or one for each gene.
    high: Any = math.inf
    init: Callable[[PRNGKeyArray], Genome] | None = None  # A first genome. By default, uniform within the range.
    mutate: Callable[[PRNGKeyArray, Genome], Genome] | None = None  # In place of an optimiser's Gaussian mutation.


def encoding_of(controller: Controller, inputs: int, outputs: int) -> Encoding:
    if hasattr(controller, "encoding"):
        return controller.encoding(inputs, outputs)
    shapes = controller.shapes(inputs, outputs)
    return Encoding(sum(math.prod(shape) for shape in shapes.values()), lambda genome: unpack(genome, shapes))


def first_memory(controller: Controller, weights: Weights) -> PyTree:
    parameters = inspect.signature(controller.first_memory).parameters.values()
    takes_weights = any(each.default is each.empty for each in parameters)
    return as_arrays(controller.first_memory(weights) if takes_weights else controller.first_memory())


def unpack(genome: Genome | np.ndarray, shapes: Shapes) -> dict[str, Any]:
    """The weights that lie end to end in a genome."""
    weights, start = {}, 0
    for name, shape in shapes.items():
        weights[name] = genome[start : (start := start + math.prod(shape))].reshape(shape)
    return weights


def pack(weights: Mapping[str, Any], shapes: Shapes) -> np.ndarray:
    """The inverse of `unpack`."""
    return np.concatenate([np.ravel(weights[name]) for name in shapes])


def decoded(encoding: Encoding, genome: Genome) -> Weights:
    return as_arrays(dict(encoding.decode(jnp.asarray(genome))))
