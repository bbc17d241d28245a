"""Three ways to learn in the box: CPACM, CPACM without curiosity, and the baseline OCRM."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from acpx.models.pigeon.box import Index
from acpx.models.pigeon.critic import DIVERGED_FROM, Context, Critic, init_critic, largest_weights, td_update, value
from acpx.models.pigeon.protocol import Probabilities
from acpx.models.pigeon.settings import (
    UPDATE_FIRST,
    AutomatonSettings,
    CriticSettings,
    CuriositySettings,
    TemperatureSettings,
)

PolicyTable = Float[Array, "states actions"]


def boltzmann(values: Float[Array, " actions"], temperature: Float[Array, ""]) -> Probabilities:
    """softmax(values / temperature). At 0, which curiosity underflows to, it is greedy with ties shared."""
    shortfall = values - values.max()
    odds = jnp.exp(jnp.where(shortfall < 0, shortfall / temperature, 0))
    return odds / odds.sum()


class CriticState(NamedTuple):
    critic: Critic
    context: Context
    previous_context: Context  # The one in which the last peck was valued.
    visits: Int[Array, " states"]
    actions: Int[Array, " actions"]  # Those of the box: 0, 1, 2.
    largest_weights: Float[Array, " hidden"]  # At any time so far.


class CriticLearner(CriticSettings):
    """A critic that learns by TD(0), and a Boltzmann policy over its values."""

    @abstractmethod
    def curiosity(self, visits: Int[Array, ""]) -> Float[Array, ""]:
        """The policy's temperature in a state that has been left this many times."""

    def init(self, key: PRNGKeyArray, states: int, actions: int) -> CriticState:
        critic, zeros = init_critic(key, self.hidden, self.init_range), jnp.zeros(self.hidden, jnp.float32)
        return CriticState(critic, zeros, zeros, jnp.zeros(states, jnp.int32), jnp.arange(actions), zeros)

    def values(self, memory: CriticState, state: Index) -> Float[Array, " actions"]:
        actions = jnp.arange(len(memory.actions))
        return jax.vmap(lambda action: value(memory.critic, memory.context, state, action)[0])(actions)

    def policy(self, memory: CriticState, state: Index) -> Probabilities:
        return boltzmann(self.values(memory, state), self.curiosity(memory.visits[state]))

    def update(self, memory: CriticState, state: Index, action: Index, reward: Array, next_state: Index) -> CriticState:
        """If the weights change first, there is no next action yet, so V(S', a') is its mean under the policy."""
        _, context = value(memory.critic, memory.context, state, action)
        visits = memory.visits + (jnp.arange(len(memory.visits)) == state)
        memory = memory._replace(context=context, previous_context=memory.context, visits=visits)
        if self.order != UPDATE_FIRST:
            return memory
        next_value = (self.policy(memory, next_state) * self.values(memory, next_state)).sum()
        return self._td_step(memory, state, action, reward + self.gamma * next_value)

    def update_on_policy(
        self, memory: CriticState, state: Index, action: Index, reward: Array, next_state: Index, next_action: Index
    ) -> CriticState:
        if self.order == UPDATE_FIRST:
            return memory
        return self._td_step(memory, state, action, reward + self.gamma * self.values(memory, next_state)[next_action])

    def _td_step(self, memory: CriticState, state: Index, action: Index, target: Float[Array, ""]) -> CriticState:
        (estimate, _), gradient = jax.value_and_grad(value, has_aux=True)(
            memory.critic, memory.previous_context, state, action
        )
        critic = td_update(memory.critic, gradient, target - estimate, self.alpha)
        largest = jnp.maximum(memory.largest_weights, largest_weights(critic))
        return memory._replace(critic=critic, largest_weights=largest)

    def observables(self, memory: CriticState, state: Index) -> dict[str, Array]:
        return {"values": self.values(memory, state), "curiosity": self.curiosity(memory.visits[state])}

    def weights(self, memory: CriticState) -> dict[str, Array]:
        """With a row for each hidden unit, as a robot's are."""
        return {name: weights.T for name, weights in memory.critic._asdict().items()}

    def diverged(self, memory: CriticState) -> Bool[Array, ""]:
        return ~(memory.largest_weights <= DIVERGED_FROM).all()


class CPACM(CriticLearner, CuriositySettings):
    """The curiosity-driven perception-action cognitive model."""

    def curiosity(self, visits: Int[Array, ""]) -> Float[Array, ""]:
        """Eq. 3."""
        return self.k1 / (1 + jnp.exp(self.k2 * visits.astype(jnp.float32)))


class ConstantTemperature(CriticLearner, TemperatureSettings):
    """CPACM with nothing changed but curiosity, so that the difference between them is curiosity's alone."""

    def curiosity(self, visits: Int[Array, ""]) -> Float[Array, ""]:
        return jnp.float32(self.temperature)


class OCRM(AutomatonSettings):
    """A reconstruction of the paper's baseline, for which it gives no rule: a learning automaton.

    Its memory is one probability vector a state. Only the sign of a reward counts.
    """

    rise_reward: ClassVar[float] = 1.0

    def init(self, key: PRNGKeyArray, states: int, actions: int) -> PolicyTable:
        return jnp.full((states, actions), 1 / actions, jnp.float32)

    def policy(self, memory: PolicyTable, state: Index) -> Probabilities:
        return memory[state]

    def update(self, memory: PolicyTable, state: Index, action: Index, reward: Array, next_state: Index) -> PolicyTable:
        states, actions = memory.shape
        before, pecked = memory[state], jax.nn.one_hot(action, actions, dtype=jnp.float32)
        rewarded = before + self.eta * (pecked - before)
        punished = before * (1 - self.eta * pecked)
        after = jnp.select([reward > 0, reward < 0], [rewarded, punished / punished.sum()], before)
        return jnp.where((jnp.arange(states) == state)[:, None], after[None], memory)

    def weights(self, memory: PolicyTable) -> dict[str, Array]:
        return {"action_probabilities": memory}
