"""One robot's success in many worlds that differ only in their trials, from one compiled program."""

from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from acpx.core.agent import Agent
from acpx.core.rollout import Occlusion
from acpx.core.task import Task, fitness, options, start_states
from acpx.scoring.compiler import cpu, jit_for
from acpx.scoring.reference import in_float64, reference_scores, typed, widened


def of_the_trials(agent: Agent) -> set[str]:
    """The settings that change no rule, only where trials start. A task may list them as `of_the_trials`."""
    if options(agent.task).random or agent != agent.plain:
        return set()
    return {f"task.{name}" for name in getattr(agent.task, "of_the_trials", ())}


def successes_in(
    tasks: Sequence[Task], agent: Agent, weights: Mapping[str, np.ndarray], occlusion: Occlusion
) -> list[float]:
    """The tasks have the rules of the agent's own."""
    with in_float64():
        starts = [jax.device_get(start_states(task, jax.random.key(0))) for task in tasks]
        score = jit_for(cpu(), lambda own, starts: reference_scores(agent, typed(agent, own), starts, occlusion))
        scores = np.asarray(score(widened(weights), jax.tree.map(lambda *leaves: np.concatenate(leaves), *starts)))
        edges = np.cumsum([len(jax.tree.leaves(each)[0]) for each in starts])[:-1]
        return [
            float(fitness(task, jnp.asarray(own))) for task, own in zip(tasks, np.split(scores, edges), strict=True)
        ]
