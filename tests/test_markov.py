"""Markov brains, against a simulator that runs their gates one by one; and roulette selection."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from builders import agent_of, optimiser_of
from matplotlib.figure import Figure
from test_scorers import KERNEL, scores_by

import acpx
from acpx import plots
from acpx.core.rollout import Occlusion

WORLD = {
    **{"task.width": 8, "task.steps": 9, "task.sensors": (0, 2), "task.catch": (1,), "task.avoid": (3,)},
    **{"task.speed": 1, "task.reach": "overlap", "task.max_move": 1, "agent.occlusion": 0},
    **{"agent.controller": "markov", "agent.normalise": False, "agent.feedback": "none", "agent.gates": 5},
}


def next_nodes(genome, nodes, hidden):
    """The hidden nodes and the two motors, from the sensors and hidden nodes."""
    after = [0] * (hidden + 2)
    for full, reads, writes, *rest in np.asarray(genome, int).reshape(27, -1).T.tolist():
        sources, targets, rows = rest[: reads % 4 + 1], rest[4 : 5 + writes % 4], rest[8:]
        row = sum(nodes[source % len(nodes)] * 2**arm for arm, source in enumerate(sources))
        for arm, target in enumerate(targets if full >= 128 else ()):
            after[target % len(after)] |= rows[row] // 2**arm % 2
    return after


def plain_scores(genome, sensors=(0, 2), hidden=4, held=None):
    scores = []
    for block, size, drift in itertools.product(range(8), (1, 3), (-1, 1)):
        robot, memory = 0, [0] * hidden
        for _ in range(9):
            nodes = [int((robot + sensor - block) % 8 < size) for sensor in sensors] + memory
            *memory, right, left = next_nodes(genome, [(held or {}).get(*pair) for pair in enumerate(nodes)], hidden)
            robot, block = robot + right - left, block + drift
        caught = any((robot + column - block) % 8 < size for column in range(3))
        scores.append(caught == (size == 1))
    return scores


def brains(count):
    return np.random.default_rng(3).integers(0, 256, (count, 5 * 27)).astype(np.float32)


@pytest.mark.parametrize(
    ("scorer", "sensors", "hidden"),
    [
        *((scorer, (0, 2), 4) for scorer in ("reference", "cpu", "xla")),
        pytest.param("kernel", (0, 2), 2, marks=KERNEL.marks),
        ("cpu", (0, 1, 2), 1),
        ("cpu", (0, 1, 2), 6),  # Too large a table to take apart.
    ],
)
@pytest.mark.optimised
def test_every_scorer_scores_as_the_gates_do(scorer, sensors, hidden):
    agent, genomes = agent_of(WORLD | {"task.sensors": sensors, "agent.hidden": hidden}), brains(24)
    expected = [plain_scores(genome, sensors, hidden) for genome in genomes]
    assert len(np.unique(expected, axis=0)) > 10
    np.testing.assert_array_equal(scores_by(scorer, agent, genomes, [Occlusion(9, 9)])[0], expected)


def test_a_clamped_node_is_read_as_its_constant():
    genome = next(
        each for each in brains(24) if np.mean(plain_scores(each, held={3: 1})) != np.mean(plain_scores(each))
    )
    robot = acpx.Robot.from_genome(genome, set=WORLD).clamp("h1", 1)
    assert robot.success == np.mean(plain_scores(genome, held={3: 1}))
    assert not robot.wiring().loc["h1"].any()
    with pytest.raises(acpx.InputError, match="0 or 1"):
        robot.clamp("h1", 0.5)


def test_pyphi_gets_each_states_successor_and_the_wiring():
    genome = np.zeros((27, 5))  # One gate: h1 and m0 become s1 AND h0. Its third arm reads s0, to no effect.
    genome[:, 3] = [255, 2, 1, 1, 2, 0, 0, 1, 4, 0, 0, *[0, 0, 0, 3] * 4]
    robot = acpx.Robot.from_genome(genome.ravel(), set=WORLD)
    network = robot.to_pyphi()
    assert network["tpm"].tolist() == [[0, 0, 0, on, 0, 0, on, 0] for state in range(256) for on in [state & 6 == 6]]
    assert np.argwhere(network["cm"]).tolist() == [[1, 3], [1, 6], [2, 3], [2, 6]]
    assert len(plots.wiring(robot.wiring(), Figure()).patches) == 8 + 4
    assert robot.equilibria([0, 1]).to_numpy().tolist() == [[0, 0, 0, 0, "stable", 0]]


def test_mutation_goes_at_its_rates():
    rates = {"point_rate": 0.02, "deletion_rate": 0.1, "duplication_rate": 0.03, "insertion_rate": 0.2}
    encoding = agent_of(WORLD | {f"agent.{name}": rate for name, rate in rates.items()}).encoding
    parent = brains(1).reshape(27, 5)
    parent[0] = [255, 0, 0, 255, 0]
    keys = jax.random.split(jax.random.key(0), 20_000)
    children = np.array(jax.jit(jax.vmap(encoding.mutate, (0, None)))(keys, parent.ravel())).reshape(-1, 27, 5)
    full = children[:, 0] >= 128
    likeness = (children[:, 1:, :, None] == parent[None, 1:, None, [0, 3]]).mean(axis=1)  # To each of its two gates.
    kept = full[:, 3] & (likeness[:, 3, 1] > 0.5)
    assert 1 - kept.mean() == pytest.approx(0.1, abs=0.007)
    assert 1 - likeness[kept, 3, 1].mean() == pytest.approx(0.02, abs=0.001)
    assert (full[:, :3] & (likeness[:, :3, 1] > 0.5)).any(axis=1).mean() == pytest.approx(0.9 * 0.03, abs=0.004)
    assert (full & (likeness.max(axis=2) < 0.5)).sum(axis=1).mean() == pytest.approx(0.2, abs=0.01)
    assert not encoding.init(keys[0]).any()


def test_roulette_chooses_in_proportion_to_a_power_of_the_total_score():
    roulette = optimiser_of({"search.algorithm": "roulette", "search.base": 2})
    for copies in (1, 200):  # Many genomes are searched in another way.
        fitness = jnp.tile(jnp.array([0.1, -jnp.inf, 0.3, 0.2]), copies)
        select = jax.vmap(lambda key, fitness=fitness: roulette.select(key, jnp.zeros((len(fitness), 10)), fitness))
        parents = np.ravel(jax.jit(select)(jax.random.split(jax.random.key(0), 4000 // copies))) % 4
        np.testing.assert_allclose(np.bincount(parents) / len(parents), [1 / 7, 0, 4 / 7, 2 / 7], atol=0.01)


def test_a_brain_too_large_for_a_table_is_refused():
    with pytest.raises(acpx.InputError, match="15 sensors"):
        acpx.evolve(task="ray_vision", controller="markov", quiet=True)
