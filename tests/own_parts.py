"""Parts as users write them, each with a twin in plain NumPy that shares no code with acpx."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

import acpx


@dataclass(frozen=True)
class Gated:
    """A GRU, with `@`, `einsum` and a softmax. Its first memory is one of its weights."""

    units: int = 3

    def shapes(self, inputs, outputs):
        return {"gates": (2, self.units, inputs + self.units), "out": (outputs, self.units), "first": (self.units,)}

    def first_memory(self, weights):
        return jnp.tanh(weights["first"])

    def step(self, weights, memory, inputs):
        update, candidate = jnp.einsum("gui,i->gu", weights["gates"], jnp.concatenate([inputs, memory]))
        memory = memory + jax.nn.sigmoid(update) * (jnp.tanh(candidate) - memory)
        return memory, weights["out"] @ jax.nn.softmax(memory)


@dataclass(frozen=True)
class Forage:
    """Eat from the patch that the largest motor names. It is over when one is bare. Fitness is the worst trial's."""

    steps: int = 7
    sensor_count = motor_count = 3

    def trials(self):
        food = 1 + (jnp.arange(15).reshape(5, 3) * 7) % 4
        return {"food": food, "eaten": jnp.zeros(5), "last": jnp.zeros(5, int)}

    def sense(self, state):
        return jnp.sin(state["food"].astype(float))

    def step(self, state, motors):
        patch = motors.argmax()
        gain = jax.lax.cond(patch == state["last"], lambda: -2.0, lambda: 0.5 * state["food"][patch])
        return {"food": state["food"].at[patch].add(-1), "eaten": state["eaten"] + gain, "last": patch}

    def done(self, state):
        return (state["food"] == 0).any()

    def score(self, state):
        return state["eaten"] - 10

    def fitness(self, scores):
        return scores.min()


def forage_plainly(weights, blind):
    """Each trial's score, for `Gated` in `Forage` with these steps occluded."""
    weights, scores = {name: np.asarray(array, float) for name, array in weights.items()}, []
    for food in 1 + (np.arange(15).reshape(5, 3) * 7) % 4:
        memory, eaten, last = np.tanh(weights["first"]), 0.0, 0
        for time in range(7):
            if 0 in food:
                break
            update, candidate = weights["gates"] @ np.r_[np.sin(food) * (time not in blind), memory]
            memory = memory + (np.tanh(candidate) - memory) / (1 + np.exp(-update))
            patch = int(np.argmax(weights["out"] @ np.exp(memory)))
            eaten += -2 if patch == last else food[patch] / 2
            food[patch], last = food[patch] - 1, patch
        scores.append(eaten - 10)
    return np.array(scores)


@dataclass(frozen=True)
class Guess:
    """Say which side a hidden coin shows. Nothing senses it, so chance is all there is."""

    worth: float = 1.0
    steps = sensor_count = motor_count = 1
    random = True

    def trials(self, key):
        return {"key": jax.random.split(key, 10), "right": jnp.zeros(10, jnp.float32)}

    def sense(self, state):
        return jnp.ones(1)

    def step(self, state, motors):
        return state | {"right": (jax.random.bernoulli(state["key"]) == (motors[0] > 0)).astype(jnp.float32)}

    def score(self, state):
        return self.worth * state["right"]


@dataclass(frozen=True)
class Linear:
    gain: float = 1.0

    def shapes(self, inputs, outputs):
        return {"w": (outputs, inputs)}

    def first_memory(self):
        return ()

    def step(self, weights, memory, inputs):
        return memory, self.gain * acpx.dense(weights["w"], inputs)


@dataclass(frozen=True)
class Reach:
    """Move to the goal in one step."""

    steps = sensor_count = motor_count = 1

    def goal(self):
        return 1.0

    def trials(self):
        return jnp.zeros(2)

    def sense(self, state):
        return jnp.ones(1)

    def step(self, state, motors):
        return state + motors[0]

    def score(self, state):
        return -jnp.abs(state - self.goal())


def altered(part, **methods):
    return type("Altered", (part,), methods)()
