"""Searches that start from a robot, a study, a run file or a folder."""

import shutil

import numpy as np
import pytest
from builders import ROOT, evolve
from own_parts import altered

import acpx

KEEPING = altered(
    object, init=lambda _, key, genomes: genomes, ask=lambda _, state: state, tell=lambda _, key, state, scores: state
)
"""An optimiser whose last population is its first."""


def genomes_of(study, run):
    return np.array([robot.genome for robot in study.population(run)])


def test_a_champion_and_its_run_file_start_the_same_search(tmp_path, no_report):
    first = evolve(generations=200, out=tmp_path / "first").best()
    source = tmp_path / "first" / "runs" / f"{first.name}.npz"
    second = evolve(generations=1, start=source, out=tmp_path / "second").best()
    assert second.success == first.success > evolve(generations=1).best().success
    assert evolve(generations=1, start=first).best().name == second.name != first.name
    with pytest.raises(ValueError, match="saved weights"):
        evolve(controller="mlp", start=source)
    source.unlink()
    assert evolve(config=tmp_path / "second" / "config.toml", generations=1).best().name == second.name


def test_an_edited_robot_joins_the_first_generation(tmp_path, no_report):
    robot = evolve().best().with_weights(output_bias=7.5)
    study = evolve(start=robot, algorithm=KEEPING, generations=1)
    np.testing.assert_array_equal(genomes_of(study, None)[0], robot.genome)
    study.save(tmp_path)
    assert evolve(config=tmp_path / "config.toml", algorithm=KEEPING, generations=1).best().name == study.best().name


@pytest.mark.parametrize("algorithm", ["ga", KEEPING])
def test_each_repeat_starts_from_its_own_last_population_in_its_own_condition(algorithm):
    first = evolve(repeats=2, occlusion=[2, 3], algorithm=algorithm, set={"search.init_range": 3})
    second = evolve(start=first, repeats=2, occlusion=[3, 2], algorithm=KEEPING, generations=1)
    for before, after in zip(first.summary["run"], second.summary["run"], strict=True):
        assert before[:-8] == after[:-8]
        np.testing.assert_array_equal(genomes_of(second, after), genomes_of(first, before))
    assert second.table["repeats"].tolist() == [2, 2]


def test_a_champion_that_a_restart_has_lost_comes_along_into_a_population_of_another_size():
    first = evolve(generations=3000, set={"search.restart_after": 40})
    last = genomes_of(first, None)
    assert first.best().genome.tolist() not in last.tolist()
    for population in (10, 150):
        second = evolve(start=first, algorithm=KEEPING, generations=1, set={"search.population": population})
        expected = [first.best().genome, *last[:99]][:population]
        np.testing.assert_array_equal(genomes_of(second, None)[:100], expected)


def test_a_folder_starts_what_its_study_does_and_is_not_needed_again(command, tmp_path, no_report):
    small = ["evolve", "--controller", "p", "--feedback", "none", "--repeats", 2, "--generations", 20]
    command(*small, "--out", "one")
    assert "give another with --out" in command(*small, "--occlusion", 6, "--from", "one", "--out", "one").stderr
    assert command(*small, "--occlusion", 6, "--from", "one", "--out", "two").exit_code == 0
    names = acpx.load("two").summary["run"].tolist()
    assert evolve(start=evolve(repeats=2), repeats=2, occlusion=6).summary["run"].tolist() == names
    shutil.rmtree("one")
    assert acpx.evolve("two/config.toml", quiet=True).summary["run"].tolist() == names


def test_a_folder_of_the_first_format_is_a_start_too():
    folder = ROOT / "tests" / "fixtures" / "format-1" / "robots"
    before = acpx.load(folder).best(controller="p")
    assert evolve(start=folder, feedback="always", generations=1).best().success >= before.success


@pytest.mark.parametrize(
    ("source", "keywords", "cause"),
    [
        ({}, {"repeats": 2}, "no repeat 1"),
        ({"occlusion": [2, 3]}, {"occlusion": 5}, "differ in agent.occlusion, and none has 5"),
        ({"sweep": {"search.tournament": [2, 3]}}, {"algorithm": "es"}, "several .* differ in search.tournament"),
        ({}, {"feedback": "always"}, "saved weights"),
    ],
)
def test_a_run_without_one_population_of_its_own_is_refused(source, keywords, cause):
    with pytest.raises(acpx.InputError, match=cause):
        evolve(start=evolve(**source), **keywords)


def test_an_unfinished_study_and_other_things_are_no_start(tmp_path, no_report):
    evolve(repeats=2, shard="1/2", out=tmp_path)
    for start, cause in ((tmp_path, "must be finished"), (3, "not int"), (tmp_path / "runs", "no such run file")):
        with pytest.raises(acpx.InputError, match=cause):
            evolve(start=start)
