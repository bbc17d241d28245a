"""Three ways to learn in the box, under one interface: CPACM, CPACM without curiosity, and the baseline OCRM."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from acpx.models.pigeon.box import Index, SkinnerBox, reward
from acpx.models.pigeon.critic import DIVERGED_FROM, Context, Critic, largest_weights, new_critic, td_update, value
from acpx.models.pigeon.settings import AutomatonSettings, CriticSettings, CuriositySettings, TemperatureSettings

Probabilities = Float[Array, " actions"]
Choose = Callable[[Probabilities], Index]


class Policy(NamedTuple):
    """What a pigeon makes of the state that it is in. OCRM has no values and no curiosity."""

    probabilities: Probabilities
    values: Float[Array, " actions"] | None = None
    curiosity: Float[Array, ""] | None = None


class Learner(Protocol):
    def hatch(self, key: PRNGKeyArray, box: SkinnerBox) -> PyTree:
        """A new pigeon's mind."""

    def policy(self, mind: PyTree, box: SkinnerBox, state: Index) -> Policy: ...

    def learn(
        self, mind: PyTree, box: SkinnerBox, state: Index, action: Index, next_state: Index, choose: Choose
    ) -> tuple[PyTree, Policy, Index]:
        """Learn from one peck. Give the new mind, the policy in the next state, and the action chosen from it."""

    def weights(self, mind: PyTree) -> dict[str, Array]:
        """What has been learned, by name."""

    def diverged(self, mind: PyTree) -> Bool[Array, ""]: ...


def boltzmann(values: Float[Array, " actions"], temperature: Float[Array, ""]) -> Probabilities:
    """softmax(values / temperature). At 0, which curiosity underflows to, it is greedy with ties shared."""
    shortfall = values - values.max()
    odds = jnp.exp(jnp.where(shortfall < 0, shortfall / temperature, 0))
    return odds / odds.sum()


class CriticMind(NamedTuple):
    critic: Critic
    context: Context
    visits: Int[Array, " states"]
    largest_weights: Float[Array, " hidden"]  # At any time so far.


class CriticLearner(CriticSettings):
    """A critic that learns by TD(0), and a Boltzmann policy over its values."""

    @abstractmethod
    def curiosity(self, visits: Int[Array, ""]) -> Float[Array, ""]:
        """The policy's temperature in a state that has been left this many times."""

    def hatch(self, key: PRNGKeyArray, box: SkinnerBox) -> CriticMind:
        critic, zeros = new_critic(key, self.hidden, self.init_range), jnp.zeros(self.hidden, jnp.float32)
        return CriticMind(critic, zeros, jnp.zeros(box.states, jnp.int32), zeros)

    def policy(self, mind: CriticMind, box: SkinnerBox, state: Index) -> Policy:
        values = jax.vmap(lambda action: value(mind.critic, mind.context, state, action)[0])(jnp.arange(box.actions))
        curiosity = self.curiosity(mind.visits[state])
        return Policy(boltzmann(values, curiosity), values, curiosity)

    def learn(
        self, mind: CriticMind, box: SkinnerBox, state: Index, action: Index, next_state: Index, choose: Choose
    ) -> tuple[CriticMind, Policy, Index]:
        (estimate, context), gradient = jax.value_and_grad(value, has_aux=True)(
            mind.critic, mind.context, state, action
        )
        mind = mind._replace(context=context, visits=mind.visits + (jnp.arange(box.states) == state))
        policy = self.policy(mind, box, next_state)
        next_action = choose(policy.probabilities)
        assert policy.values is not None
        td_error = reward(state, next_state) + self.gamma * policy.values[next_action] - estimate
        critic = td_update(mind.critic, gradient, td_error, self.alpha)
        largest = jnp.maximum(mind.largest_weights, largest_weights(critic))
        return mind._replace(critic=critic, largest_weights=largest), policy, next_action

    def weights(self, mind: CriticMind) -> dict[str, Array]:
        """With a row for each hidden unit, as a robot's are."""
        return {name: weights.T for name, weights in mind.critic._asdict().items()}

    def diverged(self, mind: CriticMind) -> Bool[Array, ""]:
        return ~(mind.largest_weights <= DIVERGED_FROM).all()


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

    Its mind is one probability vector a state. A rise rewards the action, a fall punishes it.
    """

    def hatch(self, key: PRNGKeyArray, box: SkinnerBox) -> Float[Array, "states actions"]:
        return jnp.full((box.states, box.actions), 1 / box.actions, jnp.float32)

    def policy(self, mind: Array, box: SkinnerBox, state: Index) -> Policy:
        return Policy(mind[state])

    def learn(
        self, mind: Array, box: SkinnerBox, state: Index, action: Index, next_state: Index, choose: Choose
    ) -> tuple[Array, Policy, Index]:
        before, pecked = mind[state], jax.nn.one_hot(action, box.actions, dtype=jnp.float32)
        rewarded = before + self.eta * (pecked - before)
        punished = before * (1 - self.eta * pecked)
        after = jnp.select([next_state > state, next_state < state], [rewarded, punished / punished.sum()], before)
        mind = jnp.where((jnp.arange(box.states) == state)[:, None], after[None], mind)
        policy = self.policy(mind, box, next_state)
        return mind, policy, choose(policy.probabilities)

    def weights(self, mind: Array) -> dict[str, Array]:
        return {"action_probabilities": mind}

    def diverged(self, mind: Array) -> Bool[Array, ""]:
        return jnp.bool_(False)
