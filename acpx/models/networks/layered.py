"""The three neurocontrollers of van Dartel et al., section 2.1."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from acpx.core.controller import Shapes, Weights
from acpx.core.layers import dense
from acpx.models.networks.settings import HiddenLayerSettings, PerceptronSettings
from acpx.models.networks.units import clamp_synapses

ACTIVATIONS = {"tanh": jnp.tanh, "sigmoid": jax.nn.sigmoid}


class Perceptron(PerceptronSettings):
    """o = output_bias + output_weights @ x"""

    def shapes(self, inputs: int, outputs: int) -> Shapes:
        return _layer_shapes("output", outputs, inputs, self.bias)

    def first_memory(self) -> PyTree:
        return ()

    def step(self, weights: Weights, memory: PyTree, inputs: Array) -> tuple[PyTree, Array]:
        return memory, _outputs(weights, inputs)

    def clamped(self, weights: Weights, source: str, target: str | None, value: float) -> Weights:
        return clamp_synapses({"sm": ("output_weights", "output_bias")}, weights, source, target, value)


class MLP(HiddenLayerSettings):
    """h = tanh(hidden_bias + hidden_weights @ x);  o = output_bias + output_weights @ h"""

    def shapes(self, inputs: int, outputs: int) -> Shapes:
        hidden = _layer_shapes("hidden", self.hidden, inputs, self.bias)
        return hidden | _layer_shapes("output", outputs, self.hidden, self.bias)

    def first_memory(self) -> PyTree:
        return ()

    def without_unit(self, weights: Weights, unit: int) -> dict[str, np.ndarray]:
        """The weights with all that leaves a hidden unit cut."""
        outgoing = {name: weights[name] for name in ("output_weights", "recurrent_weights") if name in weights}
        return {name: np.where(np.arange(self.hidden) == unit, 0, array) for name, array in outgoing.items()}

    def clamped(self, weights: Weights, source: str, target: str | None, value: float) -> Weights:
        synapses = {"sh": ("hidden_weights", "hidden_bias"), "hm": ("output_weights", "output_bias")}
        synapses |= {"hh": ("recurrent_weights", "hidden_bias")} if "recurrent_weights" in weights else {}
        return clamp_synapses(synapses, weights, source, target, value)

    def hidden_state(self, weights: Weights, memory: PyTree, inputs: Array) -> Float[Array, " hidden"]:
        return dense(weights["hidden_weights"], inputs, weights.get("hidden_bias"), ACTIVATIONS[self.activation])

    def step(self, weights: Weights, memory: PyTree, inputs: Array) -> tuple[PyTree, Array]:
        return memory, _outputs(weights, self.hidden_state(weights, memory, inputs))


class Elman(MLP):
    """The MLP with `recurrent_weights @ h_previous` added to the drive of its hidden layer."""

    def shapes(self, inputs: int, outputs: int) -> Shapes:
        return super().shapes(inputs, outputs) | {"recurrent_weights": (self.hidden, self.hidden)}

    def first_memory(self) -> PyTree:
        return jnp.zeros(self.hidden)

    def hidden_state(self, weights: Weights, memory: PyTree, inputs: Array) -> Float[Array, " hidden"]:
        drive = dense(weights["hidden_weights"], inputs, weights.get("hidden_bias"))
        return dense(weights["recurrent_weights"], memory, drive, ACTIVATIONS[self.activation])

    def step(self, weights: Weights, memory: PyTree, inputs: Array) -> tuple[PyTree, Array]:
        hidden = self.hidden_state(weights, memory, inputs)
        return hidden, _outputs(weights, hidden)


def _outputs(weights: Weights, values: Array) -> Array:
    return dense(weights["output_weights"], values, weights.get("output_bias"))


def _layer_shapes(name: str, outputs: int, inputs: int, bias: bool) -> Shapes:
    return {f"{name}_weights": (outputs, inputs)} | ({f"{name}_bias": (outputs,)} if bias else {})
