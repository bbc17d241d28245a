"""Lines of descent, last populations, and one run on several cores."""

import ctypes
import sys
import threading
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from builders import arrays_in, evolve
from own_parts import Linear, Reach
from scipy.linalg import cython_lapack

import acpx
from acpx.running import cores

pytestmark = pytest.mark.usefixtures("no_report")


@dataclass(frozen=True)
class Diary(Linear):
    """A genome notes its own descent: each mutation adds 1 to the first gene, and draws the gene at that place."""

    def encoding(self, inputs, outputs):
        def mutate(key, genome):
            return genome.at[0].add(1).at[genome[0].astype(int) + 2].set(jax.random.normal(key))

        def init(key):
            return jnp.zeros(64).at[1].set(jax.random.normal(key))

        return acpx.Encoding(64, lambda genome: {"w": genome[1:].sum().reshape(1, 1)}, init=init, mutate=mutate)


def evolve_diaries(changes=None, **keywords):
    search = {"search.population": 8, "search.elites": 0, "search.crossover_rate": 0, "search.lineage": 4}
    settings = search | {"search.tournament": 2} | (changes or {})
    return evolve(**{"task": Reach(), "controller": Diary(), "generations": 50, "set": settings} | keywords)


def check_line(robot):
    """Each ancestor's genome is the start of its descendant's. A restart begins a new diary."""
    *ancestors, last = robot.lineage()
    born = last.generation - int(robot.genome[0])
    assert [each.generation for each in ancestors] == [n for n in range(born, last.generation) if n % 4 == 0]
    for each in ancestors:
        age = each.generation - born
        np.testing.assert_array_equal(each.genome, [age, *robot.genome[1 : age + 2], *[0] * (62 - age)])
    return born


def test_lineages_are_the_true_ancestors_and_survive_a_resume(tmp_path):
    whole = evolve_diaries(out=tmp_path / "whole")
    for generations in (7, 20, 50):
        evolve_diaries(out=tmp_path / "resumed", generations=generations)
    np.testing.assert_equal(*(arrays_in(tmp_path / name) for name in ("whole", "resumed")))
    study = acpx.load(tmp_path / "resumed", parts=[Reach, Diary])
    population, history = study.population(), whole.histories()["best"]
    assert [robot.genome[0] for robot in population] == [50] * 8
    assert {check_line(robot) for robot in [study.best(), *population]} == {0}
    assert study.best().lineage()[-1].generation == history.argmax() < 46  # So its own line may have died out.
    (arrays,) = arrays_in(tmp_path / "whole").values()
    assert len(arrays["lineage.genomes"]) < 2 * 13  # Of 8 in each of 13 generations.
    with pytest.raises(acpx.InputError, match=r"was evolved with search\.lineage = 4"):
        evolve_diaries({"search.lineage": 5}, out=tmp_path / "whole")


def test_in_a_batch_of_runs_a_line_begins_at_the_last_restart(monkeypatch):
    monkeypatch.setattr("acpx.api.launch.find_devices", lambda kind: jax.devices("cpu")[:2])
    study = evolve_diaries({"search.restart_after": 9}, repeats=3)
    robots = [robot for champion in study.robots() for robot in (champion, study.population(champion.name)[5])]
    assert len({check_line(robot) for robot in robots}) > 2


def test_keeping_a_lineage_changes_no_search():
    plain, kept = evolve(), evolve(set={"search.lineage": 3})
    np.testing.assert_array_equal(*([robot.genome for robot in study.population()] for study in (plain, kept)))
    assert kept.best().lineage()[0].success <= plain.population()[0].success == plain.best().success  # The elite.
    with pytest.raises(acpx.InputError, match="kept no line of descent"):
        plain.best().lineage()
    with pytest.raises(acpx.InputError, match="es does not say"):
        evolve(algorithm="es", set={"search.lineage": 3})


@pytest.mark.optimised
def test_a_run_in_pieces_is_the_same_on_any_number_of_cores(monkeypatch):
    settings = {"task.noise": 0.1, "search.population": 23, "agent.occlusion_spread": 1}

    def found():
        study = evolve(set=settings)
        return np.array([robot.genome for robot in study.population()]), study.histories()["mean"].to_numpy()

    def noting(score, *rest):
        return scored_in_pieces(lambda piece: threads.add(threading.get_ident()) or score(piece), *rest)

    whole, threads, scored_in_pieces = found(), set(), cores.scored_in_pieces
    monkeypatch.setattr(cores, "scored_in_pieces", noting)
    monkeypatch.setattr(cores, "LEAST_SHARED", 0)
    monkeypatch.setattr(cores, "LEAST_PIECE", 3000)
    for count in (3, 1):
        monkeypatch.setattr(cores, "_cores", lambda count=count: count)
        threads.clear()
        np.testing.assert_equal(found(), whole)
        assert len(threads) > 1 if count > 1 else len(threads) == 1


@dataclass(frozen=True)
class Rotate:
    """Each genome moves up a place, unchanged."""

    def init(self, key, genomes):
        return genomes

    def ask(self, state):
        return state

    def parents(self, key, state, scores):
        return jnp.roll(jnp.arange(len(state)), 1)

    def tell(self, key, state, scores):
        return state[self.parents(key, state, scores)]


def test_a_users_optimiser_may_name_the_parents():
    settings = {"search.population": 7, "search.lineage": 3}
    study = evolve(task=Reach(), controller=Linear(), algorithm=Rotate(), set=settings)
    lines = [[each.genome[0] for each in robot.lineage()] for robot in study.population()]
    assert np.shape(lines) == (7, 8) and len(np.unique(lines)) == 7 and not np.ptp(lines, axis=1).any()


@pytest.mark.skipif(sys.platform != "linux", reason="SciPy may have another LAPACK")
def test_lapack_has_one_thread_while_runs_are_under_way(monkeypatch):
    library, seen = ctypes.CDLL(cython_lapack.__file__), []
    before = library.scipy_openblas_get_num_threads()
    library.scipy_openblas_set_num_threads(2)
    monkeypatch.setattr(
        "acpx.running.evolution.work_through", lambda *_: seen.append(library.scipy_openblas_get_num_threads())
    )
    evolve()
    assert [*seen, library.scipy_openblas_get_num_threads()] == [1, 2]
    library.scipy_openblas_set_num_threads(before)
