"""gymnax's tasks on one core, beside evosax with gymnax: `python -m benchmarks.gymnax_tasks`.

Both sides score the same 100 Elman networks on 16 fresh episodes each, and breed once. Early, those are a first
generation; late, the population after 150. The peer is timed in two forms, and the quicker counts: a scan over all the
steps, as gymnax's own rollouts are, and a loop that stops when every episode has.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnax
import jax
import jax.numpy as jnp
from evosax.algorithms import SimpleGA
from jax import Array

from acpx.running.batch import chunk_of, first_searches
from benchmarks.programs import batches_of
from benchmarks.timing import fastest, print_table, use_one_core

EPISODES, LATE = 16, 150


def episode(name: str, stops: bool, network: dict[str, Array], key: Array) -> Array:
    """The summed reward, in plain JAX."""
    env, params = gymnax.make(name)

    def step(carry: tuple) -> tuple:
        key, observation, state, hidden, total, over = carry
        key, now = jax.random.split(key)
        drive = network["hidden_weights"] @ observation + network["recurrent_weights"] @ hidden
        hidden = jnp.tanh(drive + network["hidden_bias"])
        action = jnp.argmax(network["output_weights"] @ hidden + network["output_bias"])
        observation, state, reward, terminated, truncated, _ = env.step(now, state, action, params)
        return key, observation, state, hidden, total + jnp.where(over, 0, reward), over | terminated | truncated

    first = key, *env.reset(key, params), jnp.zeros_like(network["hidden_bias"]), jnp.float32(0), jnp.bool_(False)
    if stops:
        return jax.lax.while_loop(lambda carry: ~carry[5], step, first)[4]
    return jax.lax.fori_loop(0, params.max_steps_in_episode, lambda _, carry: step(carry), first)[4]


def peer(name: str, stops: bool, networks: Any) -> Callable:
    search = SimpleGA(len(networks["hidden_bias"]), jax.tree.map(lambda leaf: leaf[0], networks))
    params, key = search.default_params, jax.random.key(0)
    state = search.init(key, networks, jnp.zeros(search.population_size), params)

    @jax.jit
    def generation(networks: dict[str, Array]) -> Any:
        each = jax.vmap(jax.vmap(partial(episode, name, stops), (None, 0)), (0, None))
        returns = each(networks, jax.random.split(key, EPISODES)).mean(axis=1)
        return search.ask(key, search.tell(key, networks, -returns, state, params)[0], params)[0], returns.mean()

    return generation


def compare(name: str) -> list[dict[str, Any]]:
    settings = {"task.name": f"gymnax:{name}", "agent.controller": "rnn", "task.episodes": EPISODES, "repeats": 1}
    (batch,) = batches_of(None, settings, jax.devices("cpu")[:1])
    program, early = batch[0].program, first_searches(batch)
    # The next generation then has a challenger to try, as one in ten does, so acpx is timed at its slowest.
    stages = {"early": early, "late": program.advance(chunk_of(batch, LATE - 1), early)[0]}
    networks = {stage: jax.vmap(program.agent.decode)(search.optimiser[0]) for stage, search in stages.items()}
    peers, rows = [peer(name, stops, networks["early"]) for stops in (False, True)], []
    for stage, search in stages.items():
        ours = partial(program.advance, chunk_of(batch, 1), search)
        theirs = [lambda run=run, stage=stage: jax.block_until_ready(run(networks[stage])) for run in peers]
        mine, scan, loop = (1e3 * each for each in fastest(ours, *theirs))
        returns = {"acpx mean return": ours()[1].mean[0, 0], "peer's": float(theirs[0]()[1])}
        times = {"acpx ms": mine, "scan ms": scan, "loop ms": loop, "ratio": min(scan, loop) / mine}
        rows.append({"task": name, "stage": stage, **times, **returns})
    return rows


if __name__ == "__main__":
    use_one_core()
    print_table([row for name in ("CartPole-v1", "Acrobot-v1") for row in compare(name)])
