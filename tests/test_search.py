"""The optimisers and the generation loop."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from builders import ANY_ROBOT, MEMORYLESS, NORMALISED, arrays_in, evolve, nine_conditions, optimiser_of
from own_parts import altered

import acpx
from acpx.api.request import request
from acpx.core.random import normal, random_words, uniform
from acpx.running import compiled
from acpx.scoring.compiler import hasty_jit
from acpx.search.generation import Searcher, crowned
from acpx.search.genetic import GeneticAlgorithm
from acpx.search.lexicase import Draws, Lexicase, by_products, by_sifting
from acpx.search.loop import run_chunk
from acpx.search.space import GeneSpace
from acpx.settings.registry import ROBOTS

KEY = jax.random.key(0)
ALGORITHMS = ["ga", "lexicase", "dalex", "es", "evosax:CMA_ES", "evosax:SimpleGA"]


def optimiser_named(name):
    return optimiser_of({"search.algorithm": name})


def space_of(genes, init_range=0.1):
    return GeneSpace.of(acpx.Encoding(genes, None), init_range)


def search(optimiser, genomes, score, generations=12, restart_after=None):
    searcher = Searcher(optimiser, space_of(genes := genomes.shape[1]), restart_after, trials=genes)

    def step(key, search):
        search, best, metrics = searcher.tell(key, search, score(searcher.ask(search)))
        return crowned(search, best), metrics

    end, history = hasty_jit(lambda genomes: run_chunk(step, KEY, searcher.init(KEY, genomes), generations))(genomes)
    return end, np.transpose(history)[:generations]


def breeding(**settings):
    return hasty_jit(
        lambda key, state, scores: GeneticAlgorithm(**settings).tell(
            key, state, scores, space_of(state.shape[1]), scores.mean(axis=1)
        )
    )


def nearness_to_one(genomes):
    return 1 / (1 + jnp.abs(genomes - 1))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_an_optimum_in_the_first_generation_is_the_champion(name):
    end, _ = search(optimiser_named(name), jax.random.normal(KEY, (20, 5)).at[7].set(1), nearness_to_one)
    np.testing.assert_array_equal(end.champion, np.ones(5))


@pytest.mark.parametrize("name", ALGORITHMS[:4])
@pytest.mark.parametrize("wild", [np.nan, np.inf])
def test_a_score_that_is_not_finite_never_wins(name, wild):
    def score(genomes):  # What would be best has one. The rest are far below 0.
        return (nearness_to_one(genomes) - 1000).at[:, 0].add(jnp.where(genomes[:, 0] > 0, wild, 0))

    end, history = search(optimiser_named(name), jax.random.normal(KEY, (20, 5)).at[7].set(1), score)
    assert end.champion[0] <= 0
    assert (optimiser_named(name).ask(end.optimiser)[:, 0] <= 0).mean() > 0.25
    assert np.isfinite(history).all()


@pytest.mark.parametrize(
    ("name", "population"), [("ga", 2), ("ga", 3), ("ga", 101), ("lexicase", 3), ("dalex", 3), ("es", 3)]
)
def test_odd_and_tiny_populations_improve(name, population):
    optimiser = optimiser_named(name)
    end, history = search(optimiser, jax.random.normal(KEY, (population, 5)) - 3, nearness_to_one, 200)
    chex.assert_shape(optimiser.ask(end.optimiser), (population, 5))
    assert end.champion_fitness == history[:, 0].max() > 0.55  # It starts at 0.2, and a blind walk stays below 0.5.
    assert history[-20:, 0].mean() > 0.5


@pytest.mark.parametrize(("rate", "sd"), [(0.1, 3.0), (0.0001, 0.5), (1.0, 0.01)])
def test_mutation_has_the_rate_and_spread_asked_for(rate, sd):
    tell = breeding(mutation_rate=rate, mutation_sd=sd)
    elite, *children = np.asarray(tell(KEY, jnp.zeros((2001, 2000)), jnp.zeros((2001, 1))))
    changes = np.array(children)[np.array(children) != 0]
    assert not elite.any()
    assert len(changes) / 4e6 == pytest.approx(rate, rel=0.15 if rate < 0.01 else 0.01)
    assert scipy.stats.kstest(changes[:50_000] / sd, "norm").pvalue > 0.001


def test_crossover_mixes_two_parents_evenly_at_its_rate():
    parents = jnp.repeat(jnp.arange(2000.0)[:, None], 200, axis=1)
    tell = breeding(mutation_rate=0, crossover_rate=0.3)
    children = np.asarray(tell(KEY, parents, jnp.zeros((2000, 1))))
    crossed = children[np.ptp(children, axis=1) > 0]
    assert len(crossed) / 2000 == pytest.approx(0.3, abs=0.03)
    assert {len(set(child)) for child in crossed} == {2}
    assert (crossed == crossed.max(axis=1, keepdims=True)).mean() == pytest.approx(0.5, abs=0.01)


def test_a_tournament_of_three_picks_the_mean_rank_three_quarters():
    parents = hasty_jit(GeneticAlgorithm().select)(KEY, jnp.zeros((5000, 1)), jnp.linspace(0, 1, 5000))
    assert parents.mean() / 5000 == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize(("elites", "kept"), [(1, [3]), (3, [3, 1, 4])])
def test_the_newer_of_equals_is_the_elite(elites, kept):
    tell = breeding(elites=elites, mutation_rate=1)
    genomes = tell(KEY, jnp.arange(5.0)[:, None], jnp.array([[0.2], [0.9], [0.1], [0.9], [0.2]]))
    assert genomes[:elites, 0].tolist() == kept


def test_lexicase_picks_parents_as_often_as_arithmetic_says():
    # Of the six orders of the trials, A wins the two that start with the last; B and its twin share the four others.
    scores = jnp.zeros((70, 3)).at[0].set(jnp.array([0, 0, 1])).at[jnp.array([33, 69]), :2].set(1).at[5, 0].set(1)
    parents = hasty_jit(jax.vmap(Lexicase().select, (0, None, None)))(jax.random.split(KEY, 300), scores, None)
    shares = np.bincount(parents.ravel(), minlength=70) / parents.size
    np.testing.assert_allclose(shares[[0, 33, 69]], 1 / 3, atol=0.015)
    assert shares[[0, 33, 69]].sum() == pytest.approx(1)


def test_a_search_that_stalls_begins_afresh_and_keeps_its_champion():
    end, history = search(GeneticAlgorithm(), jnp.ones((10, 5)), nearness_to_one, 6, restart_after=3)
    assert (history[:, 0] == 1).tolist() == [True] * 4 + [False] * 2
    assert history[4, 0] < 1 / 1.9
    assert (end.champion_fitness, end.restarts) == (1, 1)


def test_a_search_whose_genomes_stop_being_finite_begins_afresh_and_the_run_says_so(tmp_path):
    exploding = altered(
        object,
        init=lambda _, key, genomes: genomes,
        ask=lambda _, state: state,
        tell=lambda _, key, state, scores: 1e15 * state,
    )
    study = evolve(algorithm=exploding, generations=10, out=tmp_path)
    assert study.summary["breakdowns"].item() == 3  # Each third generation would overflow.
    assert study.histories()["best"].iloc[-1] > 0.5
    assert "stopped being finite" in (tmp_path / "report.md").read_text("utf-8")


def test_a_noisy_champion_survives_restarts_and_longer_runs(tmp_path, no_report):
    settings, found = {"task.noise": 0.01, "search.restart_after": 40}, []
    for generations in range(60, 260, 7):
        study = evolve(set=settings, generations=generations, out=tmp_path / "broken")
        (arrays,) = arrays_in(tmp_path / "broken").values()
        found.append((arrays["search.champion_fitness"], study.best().success))
    chosen, scored = np.transpose(found)
    assert study.summary["restarts"].item() >= 2
    assert (np.diff(chosen) >= 0).all()
    assert np.diff(scored).min() > -0.01
    evolve(set=settings, generations=generations, out=tmp_path / "whole")
    np.testing.assert_equal(arrays_in(tmp_path / "broken"), arrays_in(tmp_path / "whole"))


def test_the_checkpoint_does_not_wait_for_the_champions_score(tmp_path, monkeypatch, no_report):
    settings = {"task.noise": 0.01, "search.restart_after": 40}
    with monkeypatch.context() as patch:
        patch.setattr("acpx.running.checkpoint.success_of", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            evolve(set=settings, out=tmp_path / "stopped")
    stopped = acpx.load(tmp_path / "stopped")
    assert (stopped.finished, stopped.summary["generations"].item()) == (False, 20)
    for name in ("stopped", "whole"):
        assert evolve(set=settings, out=tmp_path / name).finished
    np.testing.assert_equal(arrays_in(tmp_path / "stopped"), arrays_in(tmp_path / "whole"))


@pytest.mark.parametrize(("genomes", "trials", "wanted"), [(100, 80, 100), (37, 41, 74), (5, 1, 10)])
def test_lexicase_chooses_the_same_parents_on_a_gpu_as_on_a_cpu(genomes, trials, wanted):
    rng, orders = np.random.default_rng(0), -(-wanted // trials)
    passes = (rng.random(trials) < 0.7) ^ (rng.random((genomes, trials)) < 0.02)  # So that late trials matter too.
    draws = Draws(
        *(random_words(KEY, shape, n) for n, shape in enumerate([(orders, trials), (orders * trials,), (wanted,)]))
    )
    np.testing.assert_array_equal(hasty_jit(by_products)(passes, draws), hasty_jit(by_sifting)(passes, draws))


def test_compiled_programs_are_let_go():
    first = compiled.once("first", object)
    assert compiled.once("first", object) is first
    for number in range(compiled.MOST_KEPT):
        compiled.once(number, object)
    assert compiled.once("first", object) is not first


@pytest.mark.parametrize(
    ("name", "knobs", "spread"),
    [
        ("SimpleGA", {"mutation_sd": 0.01}, 0.01),
        ("Open_ES", {"noise_sd": 0.2, "learning_rate": 1}, 0.2),
        ("CMA_ES", {"std_init": 2.5, "elite_ratio": 0.25}, 2.5),
    ],
    ids=lambda value: f"evosax {value}",
)
def test_evosaxs_knobs_reach_it(name, knobs, spread):
    optimiser = optimiser_of(
        {"search.algorithm": f"evosax:{name}"} | {f"search.{key}": value for key, value in knobs.items()}
    )
    end, _ = search(optimiser, jnp.zeros((400, 5)), nearness_to_one, 1)
    assert optimiser.ask(end.optimiser).std() == pytest.approx(spread, rel=0.1)
    if name == "Open_ES":  # At its own defaults, it moves a thousandth as far.
        assert optimiser.ask(
            search(optimiser, jnp.zeros((400, 5)), nearness_to_one, 2)[0].optimiser
        ).mean() == pytest.approx(1, abs=0.05)


def test_random_words_are_uniform_and_unrelated():
    draws = [random_words(jax.random.fold_in(KEY, g), (50_000,), stream) for g in (0, 1) for stream in (0, 1)]
    values = np.array([uniform(words) for words in draws])
    assert scipy.stats.kstest(values.ravel(), "uniform").pvalue > 0.001
    assert scipy.stats.kstest(np.asarray(normal(draws[0])), "norm").pvalue > 0.001
    correlations = np.corrcoef([*values[:, 1:], values[0, :-1]])
    assert np.abs(correlations - np.eye(5)).max() < 0.02


def test_no_run_beats_its_ceiling_and_the_best_score_never_falls():
    study = nine_conditions()
    for run in study.summary.itertuples():
        memoryless = run.controller != "rnn" and run.feedback == "none"
        ceiling = MEMORYLESS if memoryless else ANY_ROBOT if run.feedback == "always" else NORMALISED
        assert 40 < round(80 * run.success) <= ceiling[run.occlusion]
        assert run.fitness == round(160 * run.success - 80)
    assert study.histories().groupby("run")["best"].is_monotonic_increasing.all()


def test_full_occlusion_scores_chance():
    study = evolve(controller=["p", "rnn"], feedback=["none", "always"], occlusion=9)
    assert set(study.summary["success"]) == set(study.histories()["best"]) == {0.5}


@pytest.mark.parametrize("name", ALGORITHMS)
def test_resuming_is_exact_and_the_champion_is_the_best_ever_scored(name, tmp_path, no_report):
    for generations in (1, 7, 30):
        evolve(algorithm=name, generations=generations, out=tmp_path / "broken")
    study = evolve(algorithm=name, generations=30, out=tmp_path / "whole")
    np.testing.assert_equal(arrays_in(tmp_path / "broken"), arrays_in(tmp_path / "whole"))
    assert study.best().success == pytest.approx(study.histories()["best"].max())


@pytest.mark.optimised
def test_nothing_compiles_after_the_first_chunk():
    evolve(generations=1)
    compilations = []

    def listen(event, *_, **__):
        compilations.extend([event] * event.endswith("backend_compile_duration"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        evolve(generations=3000, occlusion=[0, 3], seed=5, sweep={"search.mutation_sd": [0.5, 1]})
        assert not compilations
        jax.jit(lambda: 1)()
        assert compilations
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


def test_each_setting_reaches_the_search_that_it_belongs_to():
    given = {"elites": 3, "tournament": 5, "crossover_rate": 0.2, "mutation_rate": 0.3, "mutation_sd": 0.7}
    assert dict(optimiser_of({f"search.{name}": v for name, v in given.items()})) == given
    (still,) = evolve(set={"search.mutation_sd": 1e-30, "search.crossover_rate": 0}).histories()["best"].unique()
    assert still > 0.5
    study = evolve(generations=1, set={"search.init_range": 0.01, "search.population": 7})
    assert 0.005 < max(np.abs(array).max() for array in study.best().weights.values()) <= 0.01
    assert len({run.identity for run in request(ROBOTS, None, {}, None, {"seed": [0, 1]}).runs}) == 30


def test_in_a_random_task_success_is_not_the_luckiest_score():
    study = evolve(set={"task.noise": 0.5}, generations=100)  # The sensors say nothing.
    assert study.histories()["best"].max() > 0.65
    assert study.best().success == pytest.approx(0.5, abs=0.015)
    assert study.best().evaluate() == study.best().success
