"""The conformance suite: each scorer, separately, against the plain simulators, for built-in parts and a user's."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from builders import CONDITIONS, agent_of, nine_conditions, run_of
from own_parts import Forage, Gated, forage_plainly
from plain import simulate

from acpx.core.controller import unpack
from acpx.core.rollout import Occlusion
from acpx.core.task import options, start_states
from acpx.running.assembly import occlusion_of
from acpx.scoring.compiler import cpu, hasty_jit, jit_for
from acpx.scoring.cpu import CPUScorer
from acpx.scoring.gpu import GPUScorer
from acpx.scoring.reference import in_float64, reference_scores

KEY = jax.random.key(0)
NEEDS_THE_KERNEL = pytest.mark.skipif(jax.__version_info__ < (0, 11), reason="the kernel needs jax 0.11")
CPU = pytest.param("cpu", marks=pytest.mark.optimised)
KERNEL = pytest.param("kernel", marks=[NEEDS_THE_KERNEL, pytest.mark.kernel])
OTHER_WORLDS = [
    {"agent.controller": "rnn", "agent.feedback": "always", "task.timing": "fall_first"},
    {"agent.controller": "p", "task.width": 13, "task.speed": 3, "task.catch": (1, 5), "task.reach": 2},
    {"agent.controller": "mlp", "agent.feedback": "during_occlusion", "agent.occlusion_start": 3},
    {"agent.controller": "rnn", "agent.activation": "sigmoid", "agent.bias": False, "agent.hidden": 20},
    {"agent.controller": "mlp", "agent.hidden": 70, "agent.feedback": "during_occlusion", "task.steps": 5},
    {"agent.controller": "p", "task.width": 6, "task.steps": 4, "task.catch": (1, 6), "task.avoid": (5,)},
    {
        "agent.controller": "rnn",
        "agent.normalise": False,
        **{"task.width": 16, "task.steps": 18, "task.sensors": (0, 2), "task.catch": (3, 6), "task.avoid": (4, 5)},
        **{"task.speed": 1, "task.reach": "overlap", "task.max_move": 1},
    },
]


def scores_by(name, agent, genomes, occlusions, **gpu_options):
    """Occlusions x genomes x trials."""

    def starts():
        return start_states(agent.task, KEY)

    if name == "reference":
        with in_float64():
            score = hasty_jit(
                jax.vmap(
                    lambda genome, blind: reference_scores(agent, agent.decode(genome), starts(), blind), (0, None)
                )
            )
            return np.array([score(genomes.astype(float), blind) for blind in occlusions])
    if name == "cpu":
        scorers = [CPUScorer.of(agent, range(*blind)) for blind in occlusions]
        compiled = {
            each: jit_for(cpu(), lambda genomes, blind, each=each: each(genomes, starts(), blind)) for each in scorers
        }
        return np.array([compiled[each](genomes, blind) for each, blind in zip(scorers, occlusions, strict=True)])
    scorer = GPUScorer(agent, in_kernel=name == "kernel", interpret=True, **gpu_options)
    each_runs = jax.vmap(starts, axis_size=len(occlusions)) if options(agent.task).random else starts
    score = jit_for(cpu(), lambda genomes, blind: scorer(genomes, each_runs(), blind))
    return np.asarray(score(np.stack([genomes] * len(occlusions)), Occlusion(*np.transpose(occlusions))))


def random_genomes(agent, count):
    return np.random.default_rng(0).uniform(-3, 3, (count, agent.encoding.genes)).astype(np.float32)


def check_falling(scorer, settings, genomes, times, **gpu_options):
    agent, worlds = agent_of(settings), [settings | {"agent.occlusion": time} for time in times]
    occlusions = [occlusion_of(run_of(world).spec, agent) for world in worlds]
    expected = [[simulate(unpack(genome, agent.shapes), world)[1] for genome in genomes] for world in worlds]
    wrong = scores_by(scorer, agent, genomes, occlusions, **gpu_options) != expected
    assert wrong.sum() <= (0 if scorer == "reference" else wrong.size // 2000)  # A move of nearly a half can tip.


@pytest.mark.parametrize("scorer", ["reference", CPU, "xla"])
@pytest.mark.parametrize(("controller", "feedback"), CONDITIONS)
def test_champions_and_random_robots_score_as_in_the_plain_simulator(controller, feedback, scorer):
    settings = {"agent.controller": controller, "agent.feedback": feedback}
    champions = [robot.genome for robot in nine_conditions().robots(controller=controller, feedback=feedback)]
    times = [0, 1, 4, 7, 8, 9] if feedback != "none" else [0, 4, 7]
    check_falling(scorer, settings, np.vstack([*champions, random_genomes(agent_of(settings), 2)]), times)


@pytest.mark.parametrize("scorer", ["reference", CPU, "xla"])
@pytest.mark.parametrize("settings", OTHER_WORLDS, ids=range(len(OTHER_WORLDS)))
def test_other_worlds_score_as_in_the_plain_simulator(settings, scorer):
    check_falling(scorer, settings, random_genomes(agent_of(settings), 5), [0, 2, 3])


@pytest.mark.kernel
@NEEDS_THE_KERNEL
@pytest.mark.parametrize(("controller", "feedback"), [("p", "during_occlusion"), ("rnn", "always")])
def test_the_kernel_scores_as_the_plain_simulator(controller, feedback):
    settings = {
        "agent.controller": controller,
        "agent.feedback": feedback,
        "task.width": 5,
        "task.reach": 1,
        "task.steps": 5,
    }
    check_falling("kernel", settings, random_genomes(agent_of(settings), 70), [0, 3])  # Two blocks, one part full.


@pytest.mark.parametrize("scorer", ["reference", CPU, "xla", KERNEL])
def test_a_users_parts_score_as_their_plain_twin(scorer):
    agent = agent_of({"task.name": Forage(), "agent.controller": Gated()})
    genomes, occlusions = random_genomes(agent, 21), [Occlusion(7, 7), Occlusion(4, 7), Occlusion(1, 3)]
    expected = [
        [forage_plainly(unpack(genome, agent.shapes), range(*blind)) for genome in genomes] for blind in occlusions
    ]
    assert len(np.unique(expected)) > 10
    np.testing.assert_array_equal(scores_by(scorer, agent, genomes, occlusions), expected)


@pytest.mark.parametrize("scorer", [CPU, "xla", KERNEL])
def test_every_scorer_draws_the_noise_that_the_reference_draws(scorer):
    world = {"agent.controller": "p", "task.width": 5, "task.reach": 1, "agent.occlusion": 2}
    agent, occlusions = agent_of(world | {"task.noise": 0.2}), [Occlusion(7, 9)]
    genomes = random_genomes(agent, 9)
    expected = scores_by("reference", agent, genomes, occlusions)
    assert (expected != scores_by("reference", agent_of(world), genomes, occlusions)).mean() > 0.1
    np.testing.assert_array_equal(scores_by(scorer, agent, genomes, occlusions), expected)


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({"task.width": 640}, 3),  # Its trials are a constant large enough to abort XLA.
        ({"task.width": 641, "agent.controller": "rnn", "agent.hidden": 1}, 2),
        ({"task.width": 10_000, "task.catch": tuple(range(1, 26)), "task.avoid": tuple(range(26, 51))}, 2),
        ({"task.steps": 10_000, "task.width": 4, "task.reach": 1}, 2),
        ({"agent.controller": "mlp", "agent.hidden": 1024}, 21),
        ({"task.width": 4, "task.avoid": (), "task.reach": 1}, 4099),
        ({"task.sensors": tuple(range(20)), "agent.feedback": "during_occlusion"}, 3),
    ],
    ids=["2560 trials", "2564 trials", "most trials", "most steps", "most units", "many genomes", "many sensors"],
)
@pytest.mark.optimised
def test_the_cpu_scores_rightly_up_to_the_limits(settings, count):
    agent = agent_of({"agent.controller": "p", **settings})
    genomes, occlusions = random_genomes(agent, count), [Occlusion(agent.task.steps - 4, agent.task.steps)]
    assert (
        scores_by("cpu", agent, genomes, occlusions) != scores_by("reference", agent, genomes, occlusions)
    ).mean() < 1e-3


def test_a_population_too_large_for_a_gpus_memory_is_scored_in_tiles():
    settings = {"agent.controller": "p", "agent.feedback": "always"}
    agent = agent_of(settings)
    scorer, genomes = GPUScorer(agent, False, tile_bytes=200_000), random_genomes(agent, 7)
    traced = jax.make_jaxpr(
        lambda: scorer(genomes[None], agent.task.trials(), Occlusion(jnp.array([5]), jnp.array([9])))
    )()
    assert [each.params["length"] > 1 for each in traced.eqns if each.primitive.name == "scan"] == [True]
    check_falling("xla", settings, genomes, [2, 5], tile_bytes=200_000)
