"""ACP*: any controller, wrapped in occlusion, output-input feedback and normalisation (van Dartel et al., 2.2)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from acpx.core.controller import Controller, Encoding, Genome, Shapes, Weights, decoded, encoding_of, first_memory
from acpx.core.objective import Misses
from acpx.core.task import Task

Flag = Bool[Array, ""] | bool


class AgentState(NamedTuple):
    """What an agent carries from one step to the next."""

    memory: PyTree
    prediction: Float[Array, " sensors"] | None  # tanh of the extra outputs; None without feedback.
    misses: Misses | None = None  # Only where the search rewards prediction.


class StepInfo(NamedTuple):
    """What happened inside the agent on one step."""

    sensors: Float[Array, " sensors"]  # 0 when occluded.
    fed_back: Float[Array, " sensors"]  # 0 where feedback does not operate.
    inputs: Float[Array, " inputs"]
    outputs: Float[Array, " outputs"]
    motors: Float[Array, " motors"]


def normalise(inputs: Float[Array, " sensors"], zero_sum: float) -> Float[Array, " sensors"]:
    """Scale the inputs to sum to 2 (eq. 6).

    A sum within `zero_sum` of 0 gives equal inputs: dividing by it would let evolution exploit rounding noise.
    """
    total = inputs.sum()
    scale = jnp.where(jnp.abs(total) <= zero_sum, 0, 2 / total)
    return jnp.where(scale == 0, 2 / len(inputs), scale * inputs)


@dataclass(frozen=True)
class Agent:
    """A controller in a task. Weights and occlusion are arguments, so that one compiled program serves them all."""

    task: Task
    controller: Controller
    feedback: str = "none"
    normalise: bool = False
    zero_sum: float = 0.0
    own_path: bool = False  # Whether what is fed back has inputs of its own, after those of the sensors.
    prediction_weight: float = 0.0  # These two are for the search alone: see `objective`.
    occlusion_spread: int = 0

    def init(self, weights: Weights) -> AgentState:
        prediction = None if self.feedback == "none" else jnp.zeros(self.task.sensor_count)
        misses = Misses(jnp.zeros(()), jnp.zeros(())) if self.prediction_weight else None
        return AgentState(first_memory(self.controller, weights), prediction, misses)

    def step(
        self, weights: Weights, state: AgentState, reading: Float[Array, " sensors"], occluded: Flag
    ) -> tuple[AgentState, StepInfo]:
        """From what the sensors would read to the motors."""
        chex.assert_shape(reading, (self.task.sensor_count,))
        sensors = self.sensed(reading, occluded)
        fed_back = self.fed_back(state, occluded)
        if self.own_path:
            inputs = jnp.concatenate([self.received(sensors), self.received(fed_back)])
        else:
            inputs = self.received(sensors + fed_back)  # Eq. 4.
        memory, outputs = self.controller.step(weights, state.memory, inputs)
        chex.assert_shape(outputs, (self.output_count,))
        motors, extra = outputs[: self.task.motor_count], outputs[self.task.motor_count :]
        prediction = None if self.feedback == "none" else jnp.tanh(extra)
        if (misses := state.misses) is not None:
            actual = self.received(self.sensed(reading, False))
            misses = misses.after(self.received(fed_back), actual, occluded, self.prediction_weight)
        return AgentState(memory, prediction, misses), StepInfo(sensors, fed_back, inputs, outputs, motors)

    def sensed(self, reading: Float[Array, " sensors"], occluded: Flag) -> Float[Array, " sensors"]:
        return jnp.where(occluded, 0, reading.astype(float))

    def fed_back(self, state: AgentState, occluded: Flag) -> Float[Array, " sensors"]:
        """The last prediction, where feedback operates (eq. 5)."""
        if state.prediction is None:
            return jnp.zeros(self.task.sensor_count)
        return state.prediction if self.feedback == "always" else jnp.where(occluded, state.prediction, 0)

    def received(self, signal: Float[Array, " sensors"]) -> Float[Array, " sensors"]:
        """What the controller gets of a signal."""
        return normalise(signal, self.zero_sum) if self.normalise else signal

    @property
    def plain(self) -> Self:
        """The same agent, of which nothing is asked but its task."""
        return replace(self, prediction_weight=0.0, occlusion_spread=0)

    @property
    def input_count(self) -> int:
        return self.task.sensor_count * (2 if self.own_path else 1)

    @property
    def output_count(self) -> int:
        return self.task.motor_count + (0 if self.feedback == "none" else self.task.sensor_count)

    @property
    def shapes(self) -> Shapes:
        return self.controller.shapes(self.input_count, self.output_count)

    @cached_property
    def encoding(self) -> Encoding:
        return encoding_of(self.controller, self.input_count, self.output_count)

    def decode(self, genome: Genome) -> Weights:
        return decoded(self.encoding, genome)

    @cached_property
    def weight_shapes(self) -> Weights:
        """With their types, in the search's precision."""
        with jax.enable_x64(False):
            return jax.eval_shape(self.decode, jax.ShapeDtypeStruct((self.encoding.genes,), jnp.float32))

    @cached_property
    def has_memory(self) -> bool:
        with jax.enable_x64(False):
            return any(leaf.size for leaf in jax.tree.leaves(jax.eval_shape(self.init, self.weight_shapes).memory))

    @property
    def reactive(self) -> bool:
        """Whether, while it can see, what it does depends on the present reading alone."""
        return self.feedback != "always" and not self.has_memory
