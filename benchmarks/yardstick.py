"""The yardstick: the same experiment on evosax's SimpleGA, in plain JAX with matrix products.

It shares no code with acpx. The occlusion time is an argument, so it too compiles once for each of nine conditions.
"""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import optax
from evosax.algorithms import SimpleGA
from jax import Array

SENSORS, REACH = 4, 4.5
CONTROLLERS = ("p", "mlp", "rnn")
Network = dict[str, Array]


@dataclass(frozen=True)
class Yardstick:
    controller: str = "rnn"
    feedback: str = "always"
    hidden: int = 4
    population: int = 100
    width: int = 20
    steps: int = 9

    def blank_network(self) -> Network:
        outputs, last = 1 + SENSORS * (self.feedback != "none"), SENSORS if self.controller == "p" else self.hidden
        layers = {"w_out": (outputs, last), "b_out": (outputs,)}
        layers |= {"w_in": (last, SENSORS), "b_in": (last,)} if self.controller != "p" else {}
        layers |= {"w_back": (last, last)} if self.controller == "rnn" else {}
        return {name: jnp.zeros(shape) for name, shape in layers.items()}

    def correct(self, network: Network, occlusion: Array, offset: Array, size: Array, drift: Array) -> Array:
        """One trial. `offset` is the object's left cell minus the robot's first sensor."""

        def step(carry: tuple[Array, Array, Array], steps_left: Array) -> tuple[tuple[Array, Array, Array], None]:
            offset, state, predicted = carry
            sighted = steps_left > occlusion
            signal = jnp.where(sighted & ((jnp.arange(SENSORS) - offset) % self.width < size), 1.0, 0.0)
            if self.feedback != "none":
                signal += jnp.where(sighted & (self.feedback != "always"), 0, jnp.tanh(predicted))
            summed = signal.sum()
            signal = jnp.where(jnp.abs(summed) > 0.01, 2 * signal / summed, 2 / SENSORS)
            if self.controller != "p":
                echo = network["w_back"] @ state if self.controller == "rnn" else 0
                signal = state = jnp.tanh(network["w_in"] @ signal + network["b_in"] + echo)
            outputs = network["w_out"] @ signal + network["b_out"]
            move = jnp.where(jnp.abs(outputs[0]) < 2**16, jnp.round(outputs[0]), 0).astype(int)
            predicted = predicted if self.feedback == "none" else outputs[1:]
            return ((offset + drift - move) % self.width, state, predicted), None

        start = offset, jnp.zeros(self.hidden), jnp.zeros(SENSORS)
        offset = jax.lax.scan(step, start, jnp.arange(self.steps, 0, -1))[0][0]
        apart = (offset + (size - SENSORS) / 2) % self.width
        return (jnp.minimum(apart, self.width - apart) <= REACH) == (size == 2)

    def success(self, network: Network, occlusion: Array) -> Array:
        trials = [jnp.ravel(each) for each in np.meshgrid(range(self.width), [2, 4], [-2, 2])]
        return jax.vmap(self.correct, (None, None, 0, 0, 0))(network, occlusion, *trials).mean()

    def evolve(self, generations: int, key: Array, occlusion: Array) -> Array:
        """The best success of one run."""
        blank = self.blank_network()
        search = SimpleGA(self.population, blank, std_schedule=optax.constant_schedule(0.3))
        params = search.default_params.replace(crossover_rate=0.5)
        losses = jax.vmap(lambda network: -self.success(network, occlusion))

        def one_generation(state: object, key: Array) -> tuple[object, None]:
            networks, state = search.ask(key, state, params)
            return search.tell(key, networks, losses(networks), state, params)[0], None

        first = {
            name: jax.random.uniform(jax.random.fold_in(key, n), (self.population, *like.shape), minval=-3, maxval=3)
            for n, (name, like) in enumerate(blank.items())
        }
        state = search.init(key, first, losses(first), params)
        return -jax.lax.scan(one_generation, state, jax.random.split(key, generations))[0].best_fitness

    def compiled(self, generations: int, occlusions: list[int]) -> Callable[..., object]:
        """A function that does one run for each occlusion time, as one batch, and waits for the result."""
        keys = jax.random.split(jax.random.key(0), len(occlusions))
        runs = jax.jit(jax.vmap(lambda key, occlusion: self.evolve(generations, key, occlusion)))
        program = runs.lower(keys, np.array(occlusions, np.int32)).compile()
        return lambda occlusions=occlusions: program(keys, np.array(occlusions, np.int32)).block_until_ready()
