"""The continuous-time recurrent neural network (Beer, 1995 and 2003)."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from acpx.core.controller import Encoding, Genome, Shapes, Weights
from acpx.core.layers import dense
from acpx.models.networks.settings import CTRNNSettings
from acpx.models.networks.units import clamp_synapses, unit_names
from acpx.settings.errors import InputError

SYNAPSES = {
    "sh": ("hidden_weights", "hidden_current"),
    "hh": ("recurrent_weights", "hidden_current"),
    "hm": ("output_weights", "output_current"),
}
"""The currents are no genes. Only a clamp adds them."""

States = Float[Array, " neurons"]
Mirror = Int[np.ndarray, " neurons"]
"""For each neuron of a layer, the one that is its mirror image."""


class CTRNN(CTRNNSettings):
    """tau dy/dt = -y + W s + I, where s = logistic(gain (y + bias)), by Euler's method.

    The inputs feed the interneurons, directly or each through a sensory neuron. The interneurons feed each other and
    the motor neurons. Each output is the difference of a pair of motor neurons. Arrays that have a number for each
    neuron list the sensory neurons, the interneurons, and then the motor neurons.
    """

    def shapes(self, inputs: int, outputs: int) -> Shapes:
        return {name: tuple(map(len, axes)) for name, axes in self._mirrors(inputs, outputs).items()}

    def first_memory(self, weights: Weights) -> States:
        return jnp.zeros(len(weights["biases"]))

    def step(self, weights: Weights, states: States, inputs: Float[Array, " inputs"]) -> tuple[States, Array]:
        sensory, hidden, _ = self._layers(weights, _outputs(weights, states))
        senses = sensory if self.sensory_neurons else inputs
        drive = [
            *([weights["sensor_weights"] * inputs] if self.sensory_neurons else []),
            dense(weights["hidden_weights"], senses, weights.get("hidden_current"))
            + dense(weights["recurrent_weights"], hidden),
            dense(weights["output_weights"], hidden, weights.get("output_current")),
        ]
        states += self.step_size / weights["time_constants"] * (jnp.concatenate(drive) - states)
        pairs = self._layers(weights, _outputs(weights, states))[2].reshape(-1, 2)
        return states, self.output_scale * (pairs[:, 0] - pairs[:, 1])

    def hidden_state(self, weights: Weights, states: States, inputs: Float[Array, " inputs"]) -> States:
        """Every neuron's output after the step."""
        return _outputs(weights, self.step(weights, states, inputs)[0])

    def neuron_names(self, weights: Weights) -> list[str]:
        return unit_names(s=len(weights.get("sensor_weights", ())), h=self.hidden, m=len(weights["output_weights"]))

    def clamped(self, weights: Weights, source: str, target: str | None, value: float) -> Weights:
        return clamp_synapses(SYNAPSES, weights, source, target, value)

    def without_unit(self, weights: Weights, unit: int) -> dict[str, np.ndarray]:
        """The weights with all that leaves an interneuron cut."""
        cut = np.arange(self.hidden) == unit
        return {name: np.where(cut, 0, weights[name]) for name in ("recurrent_weights", "output_weights")}

    def _layers(self, weights: Weights, values: States) -> list[Array]:
        first = len(weights["sensor_weights"]) if self.sensory_neurons else 0
        return jnp.split(values, [first, first + self.hidden])

    def encoding(self, inputs: int, outputs: int) -> Encoding:
        """Genes lie in [-1, 1], and map linearly onto the ranges. A matrix is filled source by source."""
        ranges = {"biases": (-self.bias_range, self.bias_range)}
        ranges |= {"time_constants": self.time_constants, "gains": self.gains}
        places, genes = {}, 0
        for name, axes in self._mirrors(inputs, outputs).items():
            places[name] = genes + _tied(axes[::-1]).T
            genes = int(places[name].max()) + 1

        def decode(genome: Genome) -> Weights:
            def scaled(name: str) -> Array:
                low, high = ranges.get(name, (-self.weight_range, self.weight_range))
                return (low + high) / 2 + (high - low) / 2 * genome[places[name]]

            return {name: scaled(name) for name in places}

        return Encoding(genes, decode, -1.0, 1.0)

    def _mirrors(self, inputs: int, outputs: int) -> dict[str, tuple[Mirror, ...]]:
        """For each axis of each array. Without symmetry, a neuron is its own image.

        In the mirror the motor's two neurons change places, and fed-back outputs are reversed as the senses are.
        """
        senses, hidden, motors = np.arange(inputs), np.arange(self.hidden), np.arange(2 * outputs)
        if self.symmetric:
            if outputs not in (1, 1 + inputs):
                raise InputError(
                    "agent.symmetric needs one motor, for left and right, and any feedback on the senses' path"
                )
            senses, hidden, motors = senses[::-1], hidden[::-1], np.r_[1, 0, motors[2:].reshape(-1, 2)[::-1].ravel()]
        first = inputs if self.sensory_neurons else 0
        neurons = np.r_[senses[:first], first + hidden, first + self.hidden + motors]
        return {
            **({"sensor_weights": (senses,)} if self.sensory_neurons else {}),
            "hidden_weights": (hidden, senses),
            "recurrent_weights": (hidden, hidden),
            "output_weights": (motors, hidden),
            **dict.fromkeys(("biases", "time_constants", "gains"), (neurons,)),
        }


def _outputs(weights: Weights, states: States) -> States:
    return jax.nn.sigmoid(weights["gains"] * (states + weights["biases"]))


def _tied(axes: tuple[Mirror, ...]) -> Int[np.ndarray, "..."]:
    """An array's elements numbered row by row, where an element and its mirror image share a number."""
    numbers = np.arange(np.prod([len(axis) for axis in axes])).reshape([len(axis) for axis in axes])
    shared = np.unique(np.minimum(numbers, numbers[np.ix_(*axes)]), return_inverse=True)[1]
    return shared.reshape(numbers.shape).astype(np.int32)
