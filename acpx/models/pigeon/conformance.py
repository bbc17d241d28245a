"""The boxes in which `acpx.testing.check_learner` tries a learner."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import checkify
from jaxtyping import Array

from acpx.core.keys import as_key
from acpx.core.tracing import require
from acpx.models.pigeon.box import SkinnerBox
from acpx.models.pigeon.flock import rollout_block
from acpx.models.pigeon.phases import Phase
from acpx.models.pigeon.protocol import Learner, Transition
from acpx.models.pigeon.traced import TracedLearner, require_probabilities, traced_learner
from acpx.scoring.compiler import cpu, hasty_jit
from acpx.settings.section import plain

PIGEONS, STEPS = 32, 400
MARGIN = 0.05
"""In the share of pecks. Chance moves that by about 0.007 for a learner that pecks at random."""


def check_learning(learner: Learner, states: int, actions: int) -> None:
    require(states >= 1 and actions >= 2, "a box has at least 1 state and 2 actions")
    with jax.enable_x64(False), jax.default_device(cpu()):
        traced = traced_learner(learner, states, actions)
        _check_indices(traced, states, actions)
        key = as_key(np.zeros(2, np.uint32))
        live = hasty_jit(lambda box: rollout_block(traced, box, STEPS, key, jnp.arange(PIGEONS)))

        def share_rewarded(transitions: np.ndarray, good: np.ndarray) -> float:
            """Late in life, in a box where the `good` action of each state earns 1, and any other -1."""
            rewards = np.where(np.arange(actions) == good[:, None], 1, -1)
            lives = jax.device_get(live(SkinnerBox.of([Phase(1, STEPS, plain(transitions), plain(rewards))], 1)))
            require_probabilities("after some updates", lives.history.probabilities)
            require(not lives.diverged.any(), f"{lives.diverged.sum()} of {PIGEONS} pigeons diverged in {STEPS} steps")
            return float((lives.history.action == good[lives.history.state])[STEPS // 2 :].mean())

        # The state says nothing, and the boxes differ in the reward alone. A fixed liking fails in one of them.
        anywhere = np.full((states, actions, states), 1 / states)
        for action in (0, actions - 1):
            share = share_rewarded(anywhere, np.full(states, action))
            require(
                share > 1 / actions + MARGIN,
                f"it does not learn: where only action {action} (from 0) is rewarded, {share:.0%} of its late pecks "
                f"are that one, and chance is {1 / actions:.0%}",
            )

        # The states come in turn, and neighbours reward opposite actions. To ignore the state is to stay near chance.
        in_turn = np.repeat((np.arange(states)[:, None] + 1) % states + 1, actions, axis=1)
        share = share_rewarded(in_turn, np.arange(states) % 2 * (actions - 1))
        require(
            share > 0.5 / actions,
            f"it credits the wrong state: where the rewarded action depends on the state, {share:.0%} of its late "
            f"pecks are rewarded, and chance is {1 / actions:.0%}",
        )


def _check_indices(learner: TracedLearner, states: int, actions: int) -> None:
    """JAX raises no error for an index that is out of bounds: it reads the nearest entry, and drops a write."""

    def one_step(state: Array, action: Array) -> Any:
        memory = learner.init(as_key(np.zeros(2, np.uint32)), states, actions)
        transition = Transition(state, action, jnp.float32(1), state)
        memory = learner.update_on_policy(learner.update(memory, *transition), *transition, action)
        return memory, learner.policy(memory, state)

    error, _ = hasty_jit(checkify.checkify(one_step, checkify.index_checks))(states - 1, actions - 1)
    require(
        error.get() is None,
        f"it indexes outside an array in a box of {states} states and {actions} actions, which count from 0: "
        f"{error.get()}",
    )
