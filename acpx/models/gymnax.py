"""Any environment of gymnax as a task: `gymnax:CartPole-v1`. A trial is an episode, and its score the summed reward."""

import dataclasses
import math
from functools import cache, cached_property, partial
from typing import Annotated, Any, NamedTuple

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
from gymnax.environments import spaces
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree
from pydantic import BaseModel, Field, create_model

from acpx.core.keys import as_key
from acpx.settings.errors import InputError, suggest
from acpx.settings.parts import Choice
from acpx.settings.section import NONE_ALLOWED, Flag, Real, Section, Whole


class GymnaxSettings(Section):
    episodes: Whole = Field(default=16, ge=1, le=100_000)


def find(name: str) -> Choice:
    for known in gymnax.registered_envs:
        if known.lower() == name.strip().lower():
            return Choice(f"gymnax:{known}", _settings(known), partial(Gymnax, known))
    raise InputError(
        f"task.name = gymnax:{name}: gymnax has no such environment. {suggest(name, gymnax.registered_envs)}"
    )


@cache
def _made(name: str) -> tuple[Any, Any]:
    try:
        with jax.enable_x64(False):
            return gymnax.make(name)
    except Exception as error:
        raise InputError(
            f"task.name = gymnax:{name}: gymnax cannot make it. {type(error).__name__}: {error}"
        ) from error


@cache
def _settings(name: str) -> type[BaseModel]:
    """The numbers and flags among its parameters. One that is not given keeps gymnax's default."""
    params = _made(name)[1]
    kinds: dict[Any, Any] = {bool: Flag, int: Whole, float: Real}
    found = {
        field.name: kinds.get(field.type) or kinds.get(type(getattr(params, field.name)))
        for field in dataclasses.fields(params)
    }
    fields: dict[str, Any] = {key: (Annotated[kind | None, NONE_ALLOWED], None) for key, kind in found.items() if kind}
    return create_model("Gymnax", __base__=GymnaxSettings, **fields)


class Episode(NamedTuple):
    env: PyTree  # gymnax's own state.
    observation: Float[Array, " sensors"]
    reward: Float[Array, ""]  # So far.
    done: Bool[Array, ""]
    key: PyTree
    time: Int[Array, ""]


class Gymnax:
    """A discrete action is the largest motor. A continuous one is the motors, squashed into its range."""

    random = True

    def __init__(self, name: str, episodes: int, **changes: Any) -> None:
        self._env, params = _made(name)
        self._params = params.replace(**{key: value for key, value in changes.items() if value is not None})
        with jax.enable_x64(False):
            self._episodes, self._actions = episodes, self._env.action_space(self._params)
        self.steps = int(self._params.max_steps_in_episode)
        if not isinstance(self._actions, spaces.Discrete | spaces.Box):
            raise ValueError(f"its actions are a {type(self._actions).__name__}, and should be a Discrete or a Box")
        self.motor_count = int(
            self._actions.n if isinstance(self._actions, spaces.Discrete) else math.prod(self._actions.shape)
        )

    @cached_property
    def sensor_count(self) -> int:
        with jax.enable_x64(False):
            return jax.eval_shape(lambda: self._reset(jax.random.key(0))).observation.size

    def trials(self, key: PRNGKeyArray) -> Episode:
        return jax.vmap(self._reset)(jax.random.split(key, self._episodes))

    def _reset(self, key: PRNGKeyArray) -> Episode:
        reset_key, step_key = jax.random.split(key)
        observation, env = self._env.reset_env(reset_key, self._params)
        after = jax.eval_shape(
            lambda: self._env.step_env(key, env, self._action(jnp.zeros(self.motor_count)), self._params)[1]
        )
        words = jax.random.key_data(step_key)  # If the steps draw nothing, these never reach the kernel.
        return Episode(_typed_as(after, env), _flat(observation), jnp.float32(0), jnp.bool_(False), words, jnp.int32(0))

    def sense(self, state: Episode) -> Float[Array, " sensors"]:
        return state.observation

    def step(self, state: Episode, motors: Float[Array, " motors"]) -> Episode:
        """`step_env` is `step` without the reset, which an episode that stands still does not need."""
        key = jax.random.fold_in(as_key(state.key), state.time)
        observation, env, reward, done, _ = self._env.step_env(key, state.env, self._action(motors), self._params)
        total, done = state.reward + jnp.sum(reward), jnp.any(done)
        return Episode(_typed_as(state.env, env), _flat(observation), total, done, state.key, state.time + 1)

    def done(self, state: Episode) -> Bool[Array, ""]:
        return state.done

    def score(self, state: Episode) -> Float[Array, ""]:
        return state.reward

    def _action(self, motors: Float[Array, " motors"]) -> Array:
        if isinstance(self._actions, spaces.Discrete):
            return motors.argmax()
        motors = motors.reshape(self._actions.shape)
        low, high = (np.broadcast_to(np.float32(end), motors.shape) for end in (self._actions.low, self._actions.high))
        return (low + high) / 2 + (high - low) / 2 * jnp.tanh(motors) if np.isfinite([low, high]).all() else motors


def _flat(observation: PyTree) -> Float[Array, " sensors"]:
    return ravel_pytree(observation)[0].astype(jnp.float32)


def _typed_as(likes: PyTree, state: PyTree) -> PyTree:
    """Some environments begin a field as a whole number, and make it a float on the first step."""
    return jax.tree.map(lambda like, leaf: jnp.broadcast_to(jnp.asarray(leaf, like.dtype), like.shape), likes, state)
