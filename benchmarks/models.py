"""A generation of Beer's agent and of Markov brains, beside the same rules under plain `vmap`.

python -m benchmarks.models           # on one core
python -m benchmarks.models cores     # one run of Beer's agent, on one core and on all
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import jax

from acpx.core.task import start_states
from acpx.running.machine import lapack_on_one_core
from acpx.scoring.choice import some_genomes
from acpx.scoring.compiler import cpu
from acpx.scoring.reference import reference_scores
from benchmarks.programs import batches_of, compiled
from benchmarks.timing import fastest, print_table, use_one_core

ONE_RUN = {"repeats": 1, "search.lineage": "none"}
GENERATIONS = {"size-and-aperture": 2, "markov-4": 200}


def beside_plain_jax(study: str) -> dict:
    """acpx's time includes the optimiser. Plain JAX only scores."""
    active = batches_of(study, ONE_RUN, [cpu()])[0][0]
    agent, population = active.program.agent, active.program.search.population
    genomes, starts = some_genomes(agent, population), start_states(agent.task, jax.random.key(0))
    score = jax.jit(jax.vmap(lambda genome: reference_scores(agent, agent.decode(genome), starts, active.occlusion)))
    search = compiled(ONE_RUN, GENERATIONS[study], config=study)
    ours, plain = fastest(search, lambda: score(genomes).block_until_ready())
    ours, steps = ours / GENERATIONS[study], population * active.program.trials * agent.task.steps
    rates = {"million steps/s": steps / ours / 1e6, "plain JAX's": steps / plain / 1e6}
    return {"study": study, "ms a generation": 1e3 * ours, **rates, "ratio": plain / ours}


def a_run(one_core: bool) -> tuple[float, bytes]:
    """Seconds a generation, and the population that it comes to."""
    if one_core:
        use_one_core()
    with lapack_on_one_core():
        search = compiled(ONE_RUN, 5, config="size-and-aperture")
        return fastest(search)[0] / 5, search()[0].optimiser.genomes.tobytes()  # type: ignore[index]


def on_all_cores() -> dict:
    found = []
    for one_core in (True, False):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            found.append(process.submit(a_run, one_core).result())
    (one, first), (every, second) = found
    return {"ms on one core": 1e3 * one, "on all": 1e3 * every, "ratio": one / every, "same bits": first == second}


if __name__ == "__main__":
    if sys.argv[1:] == ["cores"]:
        print_table([on_all_cores()])
    else:
        use_one_core()
        print_table([beside_plain_jax(study) for study in GENERATIONS])
