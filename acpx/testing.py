"""Checks that a task, controller, optimiser or learner of your own keeps to its protocol. Each says what is wrong.

`check_task` and `check_controller` give a `Speed`, which says whether the part is on the fast paths, and if not, why.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from acpx.core.agent import Agent
from acpx.core.controller import Controller, Encoding
from acpx.core.keys import without_keys
from acpx.core.rollout import Occlusion
from acpx.core.task import Task, start_states
from acpx.core.traced_parts import TracedController, TracedTask
from acpx.core.tracing import calling, require
from acpx.running.checkpoint import check_weight_names
from acpx.running.probes import probes_of
from acpx.scoring.choice import some_genomes
from acpx.scoring.compiler import cpu, jit_for
from acpx.scoring.cpu import CPUScorer
from acpx.scoring.gpu import GPUScorer
from acpx.scoring.reference import in_float64, reference_scores
from acpx.search.protocol import Optimiser
from acpx.search.space import GeneSpace
from acpx.search.traced import TracedOptimiser
from acpx.settings.errors import ProtocolError
from acpx.settings.parts import METHODS, settings_of
from acpx.settings.registry import ALGORITHM, CONTROLLER, LEARNER, LEARNER_CHECK, PARTS, TASK, imported

__all__ = ["ProtocolError", "Speed", "check_controller", "check_learner", "check_optimiser", "check_task"]

GENOMES, GENERATIONS = 16, 100
NUDGES = (1 - 1e-5, 1 + 1e-5)
"""A trial whose score these factors on the weights would change is on a knife's edge. Rounding may tip no other."""


class Speed(NamedTuple):
    """Why a part misses a fast path, or None where it does not. What misses runs under `vmap`, with the same result."""

    cpu: str | None
    gpu_kernel: str | None

    def __repr__(self) -> str:
        on_a_cpu = f"partly under plain vmap, since {self.cpu}" if self.cpu else "all in scalars"
        on_a_gpu = f"not in one kernel, since {self.gpu_kernel}" if self.gpu_kernel else "in one kernel"
        return f"On a CPU: {on_a_cpu}. On a GPU: {on_a_gpu}."


def check_task(task: Task) -> Speed:
    """Its sizes, that its states keep their form, that it is pure, what it declares, and the fast path."""
    _check_object(task, TASK)
    for name in ("steps", "sensor_count", "motor_count"):
        size = getattr(task, name, None)
        require(isinstance(size, int) and size > 0, f"{name} should be a whole number above 0, and is {size}")
    traced: Any = TracedTask(task)
    require(
        traced == TracedTask(task), "it differs from call to call: set random = True, and draw from the key of trials"
    )
    first, second = (jax.tree.leaves(without_keys(jax.jit(traced.trials)(jax.random.key(seed)))) for seed in (0, 1))
    varies = not all(map(np.array_equal, first, second))
    require(varies or not traced.random, "it says random = True, but trials(key) ignores the key")
    return _check_agent(Agent(traced, imported(PARTS[CONTROLLER]["p"].part)()))


def check_controller(controller: Controller, inputs: int = 4, outputs: int = 5) -> Speed:
    """Its shapes, that its memory keeps its form, that it is pure, and the fast path."""
    _check_object(controller, CONTROLLER)
    traced: Any = TracedController(controller, inputs, outputs)
    require(traced == TracedController(controller, inputs, outputs), "it differs from call to call: it should be pure")
    with calling("storing its weights"):
        check_weight_names(traced.shapes(inputs, outputs))
    agent = Agent(_Drift(inputs, outputs), traced)
    weights = agent.decode(some_genomes(agent, 1)[0])
    found = traced.step(weights, agent.init(weights).memory, jnp.linspace(0.1, 1, inputs))[1]
    require(np.isfinite(found).all(), f"step gave the outputs {found}, which are not finite")
    return _check_agent(agent)


def check_optimiser(optimiser: Optimiser, population: int = 32, genes: int = 4) -> None:
    """That it starts from the first generation, that its state keeps its form, and that it follows the scores up."""
    _check_object(optimiser, ALGORITHM)
    space = GeneSpace.of(Encoding(genes, lambda genome: {}), 3.0)
    traced = TracedOptimiser(optimiser, space, population, genes)
    key, keys = jax.random.key(0), jax.random.split(jax.random.key(1), GENERATIONS)
    first = space.init(key, population)
    require(
        np.allclose(traced.ask(traced.init(key, first)), first),
        "the first ask(state) should give the genomes that init was given",
    )

    @jax.jit
    def places(goal: Array) -> Array:
        """Each generation's mean gene. There is a trial for each gene, which is best at the goal."""

        def turn(state: Any, key: Array) -> tuple[Any, Array]:
            genomes = traced.ask(state)
            return traced.tell(key, state, 1 / (1 + jnp.abs(genomes - goal) / 5)), genomes.mean()

        return jax.lax.scan(turn, traced.init(key, first), keys)[1]

    # The same keys, and opposite goals: an optimiser that ignores the scores ends in one place both times.
    up, down = (places(goal)[-10:].mean() - first.mean() for goal in (5.0, -5.0))
    require(down < 0 < up, f"{GENERATIONS} generations did not raise its scores: it should maximise")


def check_learner(learner: Any, states: int = 4, actions: int = 3) -> None:
    """That its memory keeps its form, that it is pure, that its policy stays probabilities, and that it learns.

    The boxes that it is tried in have this size. It is not square, so that a table the wrong way round shows.
    """
    _check_object(learner, LEARNER)
    imported(LEARNER_CHECK)(learner, states, actions)


@dataclass(frozen=True)
class _Drift:
    """A smooth task of any size, to try a controller in."""

    sensor_count: int
    motor_count: int
    steps: int = 6

    def trials(self) -> Array:
        return jnp.sin(jnp.arange(16.0 * self.sensor_count)).reshape(16, -1)

    def sense(self, state: Array) -> Array:
        return state

    def step(self, state: Array, motors: Array) -> Array:
        return jnp.roll(state, 1) / 2 + jnp.tanh(motors).mean()

    def score(self, state: Array) -> Array:
        return state.mean()


def _check_object(part: Any, key: str) -> None:
    require(not isinstance(part, type), f"give an object, such as {getattr(part, '__name__', '')}(), not its class")
    for method in METHODS[key]:
        require(callable(getattr(part, method, None)), f"it has no method {method}; it needs {METHODS[key]}")
    with calling("hashing it and making it again from its settings (use @dataclass(frozen=True))"):
        hash(part)
        if not type(part).__module__.startswith("acpx."):
            type(part)(**settings_of(part))


def _check_agent(agent: Agent) -> Speed:
    """The CPU's scorer must give each trial the score that the reference gives it."""
    probes_of(agent)
    steps, genomes = agent.task.steps, some_genomes(agent, GENOMES)
    occlusion, scorer = Occlusion(steps - steps // 3, steps), CPUScorer.of(agent, range(steps - steps // 3, steps))

    def reference(genome: Array) -> Array:
        return reference_scores(agent, agent.decode(genome), start_states(agent.task, jax.random.key(0)), occlusion)

    with calling("a whole trial"):
        fast = jit_for(cpu(), lambda genomes: scorer(genomes, start_states(agent.task, jax.random.key(0)), occlusion))(
            genomes
        )
        plain = np.asarray(jit_for(cpu(), jax.vmap(reference))(genomes))
    with calling("a whole trial in float64, as for a champion"), in_float64():
        wide = jit_for(cpu(), jax.vmap(reference))
        exact, *nudged = (np.asarray(wide(genomes.astype(float) * factor)) for factor in (1, *NUDGES))
    fast, plain, *nudged = (
        np.isclose(each, exact, rtol=1e-3, atol=1e-3, equal_nan=True) for each in (fast, plain, *nudged)
    )
    wrong = ~fast & plain & np.all(nudged, axis=0)
    require(
        not wrong.any(),
        f"the fast path gives {wrong.sum()} of {wrong.size} trials other scores than the reference does",
    )
    return Speed(scorer.graph.why_whole(), GPUScorer(agent, in_kernel=True).why_not_these_parts())
