"""Which scorer an agent gets on a GPU. The kernel must first agree with the reference, on that very card."""

from functools import lru_cache
from typing import Any, NamedTuple

import jax
import numpy as np

from acpx.core.agent import Agent
from acpx.core.rollout import Occlusion
from acpx.core.task import options, start_states, trial_count
from acpx.scoring.compiler import cpu, jit_for
from acpx.scoring.gpu import GPUScorer, why_not_this_card
from acpx.scoring.reference import reference_scores

TRIED_GENOMES, TRIED_TRIALS = 16, 256
LEAST_AGREEMENT = 0.98
"""Rounding can tip a trial that is on a knife's edge, or chaotic. A kernel that is wrong misses far more."""


class Verdict(NamedTuple):
    scorer: GPUScorer
    fallback: str | None = None  # Why a kernel that was tried is not used.


def why_no_kernel(agent: Agent, device: Any) -> str | None:
    """What can be told without trying."""
    return why_not_this_card(device) or GPUScorer(agent, in_kernel=True).why_not_these_parts()


@lru_cache(64)
def checked_scorer(agent: Agent, device: Any) -> Verdict:
    kernel, in_xla = GPUScorer(agent, in_kernel=True), GPUScorer(agent, in_kernel=False)
    if why_no_kernel(agent, device):
        return Verdict(in_xla)
    try:
        agreement = agreement_with_reference(kernel, device)
    except Exception as error:  # Mosaic refuses what it does not know in many ways.
        return Verdict(in_xla, f"the kernel failed ({type(error).__name__}: {error}".splitlines()[0][:200] + ")")
    if agreement < LEAST_AGREEMENT:
        return Verdict(in_xla, f"the kernel agreed with the reference on only {agreement:.0%} of trials")
    return Verdict(kernel)


def some_genomes(agent: Agent, count: int) -> np.ndarray:
    """Seeded ones, spread over the genes' ranges."""
    encoding = agent.encoding
    low = np.where(np.isfinite(encoding.low), encoding.low, np.minimum(-1, np.subtract(encoding.high, 2)))
    high = np.where(np.isfinite(encoding.high), encoding.high, np.maximum(1, low + 2))
    return np.random.default_rng(0).uniform(low, high, (count, encoding.genes)).astype(np.float32)


def agreement_with_reference(scorer: GPUScorer, device: Any) -> float:
    """The share of trials that get the same score, in two runs: one sighted, and one blind at the end."""
    agent, task = scorer.agent, scorer.agent.task
    genomes = some_genomes(agent, TRIED_GENOMES).reshape(2, TRIED_GENOMES // 2, -1)
    occlusion = Occlusion(np.array([task.steps, task.steps // 2], np.int32), np.full(2, task.steps, np.int32))
    every = -(-trial_count(task) // TRIED_TRIALS)

    def starts() -> Any:
        return jax.tree.map(lambda leaf: leaf[::every], start_states(task, jax.random.key(0)))

    def found(genomes: Any, occlusion: Occlusion) -> Any:
        each = jax.vmap(starts, axis_size=2)() if options(task).random else starts()
        return scorer(genomes, each, occlusion)

    def expected(genomes: Any, occlusion: Occlusion) -> Any:
        return jax.vmap(lambda genome: reference_scores(agent, agent.decode(genome), starts(), occlusion))(genomes)

    scores, wanted = [
        np.asarray(jit_for(where, function)(*jax.device_put((genomes, occlusion), where)))
        for where, function in ((device, found), (cpu(), jax.vmap(expected)))
    ]
    return float(np.isclose(scores, wanted, rtol=1e-3, atol=1e-3, equal_nan=True).mean())
