"""A controller in which a neuron, or one connection, carries a constant."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, PyTree

from acpx.core.agent import Agent
from acpx.core.controller import Weights
from acpx.core.tracing import original
from acpx.running.assembly import Assembler
from acpx.settings.spec import Spec


class Clamp(NamedTuple):
    source: str
    target: str | None  # None stands for all.
    value: float


@dataclass(frozen=True)
class Clamped:
    """The controller says what a clamp does to its weights, by `clamped(weights, source, target, value)`."""

    controller: Any
    clamped: Callable[..., Weights]  # That method. It is not traced, so equal controllers can differ in it.
    clamps: tuple[Clamp, ...]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.controller if name in ("shapes", "first_memory") else original(self.controller), name)

    def acting(self, weights: Weights) -> Weights:
        """A clamped connection hears no more, so the latest clamp goes first."""
        for clamp in reversed(self.clamps):
            weights = self.clamped(weights, *clamp)
        return weights

    def step(self, weights: Weights, memory: PyTree, inputs: Array) -> tuple[PyTree, Array]:
        return self.controller.step(self.acting(weights), memory, inputs)

    def hidden_state(self, weights: Weights, memory: PyTree, inputs: Array) -> Array:
        """A clamped neuron shows its constant."""
        own = getattr(self.controller, "hidden_state", lambda *arguments: self.controller.step(*arguments)[0])
        values = ravel_pytree(own(self.acting(weights), memory, inputs))[0].astype(float)
        names = neuron_names(self, weights, len(values))
        for source, target, value in self.clamps:
            values = jnp.where(jnp.array([name == source and not target for name in names], bool), value, values)
        return values


class ClampingAssembler(Assembler):
    """Its agents have the clamps, in whatever world they are put."""

    def __init__(self, whole: Assembler, clamp: Clamp) -> None:
        super().__init__(whole.classes)
        self._whole, self._clamp = whole, clamp

    def agent(self, spec: Spec) -> Agent:
        agent = self._whole.agent(spec)
        own = agent.controller
        earlier = own if isinstance(own, Clamped) else Clamped(own, original(own).clamped, ())
        return replace(agent, controller=replace(earlier, clamps=(*earlier.clamps, self._clamp)))


def neuron_names(controller: Any, weights: Mapping[str, Any], count: int) -> list[str]:
    """Of the numbers in its memory or its hidden layer. A controller may have `neuron_names(weights)`."""
    own = getattr(original(controller), "neuron_names", lambda weights: ())(weights)
    return list(own) if len(own) == count else [f"h{unit}" for unit in range(count)]
