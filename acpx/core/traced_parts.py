"""A task or controller from outside acpx, traced once and held to its protocol.

The search, the champion's score and the replay all run these traces, so they are all of one world.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from acpx.core.controller import Controller, decoded, encoding_of, first_memory
from acpx.core.task import Task, as_arrays, one_of_many, options, start_states
from acpx.core.tracing import TracedPart, calling, require, require_same_form, require_shape


def vector(size: int) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct((size,), jnp.float32)


def key_shape() -> Any:
    return jax.eval_shape(lambda: jax.random.key(0, impl="threefry2x32"))


class TracedTask(TracedPart):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        own = options(task)
        self.steps, self.sensor_count, self.motor_count = task.steps, task.sensor_count, task.motor_count
        self.random = bool(own.random)
        self._starts = self._trace(
            "trials(key)" if self.random else "trials()", lambda key: start_states(task, key), key_shape()
        )
        counts = {like.shape[:1] for like in jax.tree.leaves(self._starts.result)}
        require(
            len(counts) == 1 and not counts & {(), (0,)}, f"trials() should stack its arrays alike, not as {counts}"
        )
        state = one_of_many(self._starts.result)

        self.sense = self._trace("sense(state)", lambda state: jnp.asarray(task.sense(state), float), state)
        self.step = self._trace(
            "step(state, motors)", lambda *both: as_arrays(task.step(*both)), state, vector(self.motor_count)
        )
        self.score = self._trace("score(state)", lambda state: jnp.asarray(task.score(state), float), state)
        self.done = self._trace("done(state)", lambda state: jax.tree.map(jnp.bool_, own.done(state)), state)
        self.fitness = self._trace(
            "fitness(scores)", lambda scores: as_arrays(own.fitness(scores)), vector(*counts.pop())
        )
        require_shape("sense(state)", self.sense.result, (self.sensor_count,))
        require_same_form("step(state, motors)", self.step.result, state)
        for what, traced in {
            "score(state)": self.score,
            "done(state)": self.done,
            "fitness(scores)": self.fitness,
        }.items():
            if traced.result is not None:
                require_shape(what, traced.result, ())

        with calling("readings()"), jax.enable_x64(False):
            self._readings = None if (listed := own.readings()) is None else np.asarray(listed, np.float32)
        if self._readings is not None:
            require_shape("readings()", self._readings, (max(len(self._readings), 1), self.sensor_count))
        self._facts += [self.steps, self.random, None if self._readings is None else self._readings.tobytes()]

    def trials(self, key: Any = None) -> Any:
        return self._starts(jax.random.key(0, impl="threefry2x32") if key is None else key)

    def readings(self) -> np.ndarray | None:
        return self._readings


class TracedController(TracedPart):
    """For one number of inputs and outputs."""

    def __init__(self, controller: Controller, inputs: int, outputs: int) -> None:
        super().__init__(controller)
        with calling("shapes(inputs, outputs)"):
            self._shapes = {name: tuple(shape) for name, shape in controller.shapes(inputs, outputs).items()}
        with calling("encoding(inputs, outputs)"), jax.enable_x64(False):
            own = encoding_of(controller, inputs, outputs)
            ranges = np.broadcast_to(np.float32(own.low), own.genes), np.broadcast_to(np.float32(own.high), own.genes)
        require(own.genes > 0, "it has no weights to evolve")
        require((ranges[0] <= ranges[1]).all(), "its encoding has a gene whose low is above its high")
        genome = vector(own.genes)
        decode = self._trace("decode(genome)", lambda genome: decoded(own, genome), genome)
        weights = decode.result
        found = {name: like.shape for name, like in weights.items()}
        require(found == self._shapes, f"decode(genome) should give weights of the shapes {self._shapes}, not {found}")
        init = own.init and self._trace("init(key)", own.init, key_shape())
        mutate = own.mutate and self._trace("mutate(key, genome)", own.mutate, key_shape(), genome)
        for what, traced in {"init(key)": init, "mutate(key, genome)": mutate}.items():
            if traced:
                require_same_form(what, traced.result, genome)
        self._encoding = own._replace(decode=decode, init=init, mutate=mutate)

        self.first_memory = self._trace("first_memory()", lambda weights: first_memory(controller, weights), weights)
        memory = self.first_memory.result
        arguments = weights, memory, vector(inputs)
        self.step = self._trace(
            "step(weights, memory, inputs)", lambda *given: as_arrays(tuple(controller.step(*given))), *arguments
        )
        require(len(self.step.result) == 2, "step should give the memory and the outputs")
        require_same_form("step's memory", self.step.result[0], memory)
        require_shape("step's outputs", self.step.result[1], (outputs,))
        if hasattr(controller, "hidden_state"):
            self.hidden_state = self._trace(
                "hidden_state(weights, memory, inputs)", controller.hidden_state, *arguments
            )
        self._facts += [tuple(self._shapes.items()), np.stack(ranges).tobytes()]

    def shapes(self, inputs: int, outputs: int) -> dict[str, tuple[int, ...]]:
        return self._shapes

    def encoding(self, inputs: int, outputs: int) -> Any:
        return self._encoding
