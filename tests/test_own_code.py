"""A part is what it computes: changed code never gives the old answer, and no number is of another world."""

import shutil
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from builders import ROOT, arrays_in, evolve
from own_parts import Forage, Gated, Linear, Reach, altered

import acpx

pytestmark = pytest.mark.usefixtures("no_report")
GOAL = 1.0


class ReadsAGlobal(Reach):
    def goal(self):
        return GOAL


def reaching(goal):
    class Made(Reach):
        def goal(self):
            return goal

    return Made()


def end_of(robot):
    return robot.replay().states["state"][0, -1]


def test_a_changed_global_changes_the_answer_and_stops_a_resume(tmp_path, monkeypatch, caplog):
    assert end_of(evolve(task=ReadsAGlobal(), out=tmp_path).best()) == pytest.approx(1, abs=0.05)
    monkeypatch.setattr(sys.modules[__name__], "GOAL", -2.0)
    assert end_of(evolve(task=ReadsAGlobal()).best()) == pytest.approx(-2, abs=0.05)
    before = arrays_in(tmp_path)
    for attempt in (
        lambda: evolve(task=ReadsAGlobal(), out=tmp_path),
        lambda: evolve(task=ReadsAGlobal()).save(tmp_path),
    ):
        with pytest.raises(acpx.InputError, match="ReadsAGlobal has been edited"):
            attempt()
    np.testing.assert_equal(arrays_in(tmp_path), before)
    acpx.load(tmp_path, parts=[ReadsAGlobal]).best().replay()
    assert "now acts otherwise" in caplog.text


def test_two_tasks_made_by_one_function_are_two_runs():
    tasks = [reaching(1.0), reaching(-2.0)]
    assert sorted(map(end_of, evolve(task=tasks).robots())) == pytest.approx([-2, 1], abs=0.05)


def test_parts_that_compute_the_same_keep_their_own_names_lesions_and_clamps():
    def robot(weight):
        def changed(_, weights, *__):
            return {"w": jnp.full_like(weights["w"], weight)}

        task = altered(Reach, motor_names=[f"motor {weight}"])
        controller = altered(Linear, clamped=changed, without_unit=changed, hidden=1)
        return acpx.Robot({"w": [[1.0]]}, controller, task=task, feedback="none", occlusion=0)

    for weight in (0.25, -0.5):
        own = robot(weight)
        expected = own.with_weights(w=[[weight]]).success
        assert own.clamp("s0", 0).success == own.lesion("unit", 0).success == expected
        assert own.replay().motor_names == [f"motor {weight}"]


def test_tasks_that_compute_the_same_keep_their_own_names_under_a_built_in_controller():
    for name in ("left", "right"):
        task = altered(Reach, motor_names=[name])
        robot = acpx.Robot.from_genome([1, 0], controller="p", task=task, feedback="none", occlusion=0)
        assert robot.replay().motor_names == [name]


def test_the_same_computation_written_otherwise_goes_on_and_a_small_change_does_not(tmp_path):
    def study(gain, generations):
        brain = altered(Linear, step=lambda _, weights, memory, inputs: (memory, gain(weights["w"] @ inputs)))
        return evolve(task=Reach(), controller=brain, generations=generations, out=tmp_path)

    study(lambda drive: 2 * drive, 5)
    assert study(lambda drive: drive + drive, 9).summary["generations"].item() == 9
    with pytest.raises(acpx.InputError, match=r"agent\.controller = \S+Altered has been edited"):
        study(lambda drive: 2.001 * drive, 12)


def test_a_change_late_in_a_long_trial_or_in_an_optimiser_stops_a_resume(tmp_path):
    def task(late):
        return altered(
            Reach,
            steps=300,
            trials=lambda _: jnp.zeros((2, 2)),
            score=lambda _, state: state[0],
            step=lambda _, state, motors: state + jnp.stack([jnp.where(state[1] > late, 1, motors[0]), 1]),
        )

    def climber(size):
        methods = {"init": lambda _, key, genomes: genomes, "ask": lambda _, state: state}
        return altered(
            object, **methods, tell=lambda _, key, state, scores: state + size * jax.random.normal(key, state.shape)
        )

    evolve(task=task(250), algorithm=climber(0.3), generations=2, out=tmp_path)
    for changed, key in (((260, 0.3), "task.name"), ((250, 0.31), "search.algorithm")):
        with pytest.raises(acpx.InputError, match=rf"^{key} = \S+ has been edited"):
            evolve(task=task(changed[0]), algorithm=climber(changed[1]), out=tmp_path)


def test_a_run_stored_with_a_source_hash_goes_on_if_its_champion_still_gets_its_score(tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1/own", tmp_path / "own")
    monkeypatch.chdir(folder)
    source, before = (folder / "chase.py").read_text(), arrays_in(folder)
    for edited in (source.replace("0.2 *", "0.3 *"), f"# A comment.\n{source}"):
        (folder / "chase.py").write_text(edited)
        monkeypatch.delitem(sys.modules, "chase", raising=False)
        if "0.3 *" in edited:
            with pytest.raises(acpx.InputError, match="chase:Chase has been edited"):
                acpx.evolve("config.toml", generations=40, out=folder, quiet=True)
    study = acpx.evolve("config.toml", generations=40, out=folder, quiet=True)
    assert (list(study.summary["run"]), study.summary["generations"].item()) == (list(before), 40)


def test_a_random_number_in_a_score_is_the_same_for_the_search_the_success_and_the_replay():
    study = evolve(task=altered(Reach, goal=lambda _: jax.random.normal(jax.random.key(0))), generations=60)
    robot = study.best()
    assert end_of(robot) == pytest.approx(float(jax.random.normal(jax.random.key(0))), abs=0.02)
    assert (
        robot.success
        == pytest.approx(study.histories()["best"].max(), abs=1e-6)
        == pytest.approx(robot.replay().score.mean(), abs=1e-6)
    )
    assert "warning" not in study.summary


def test_a_number_drawn_while_tracing_is_drawn_once():
    rng = np.random.default_rng(0)
    study = evolve(task=altered(Reach, goal=lambda _: rng.normal()), generations=60)
    assert study.best().success == pytest.approx(study.histories()["best"].max(), abs=1e-6)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            {"task": altered(Reach, score=lambda _, state: jnp.stack([state, state]))},
            r"score\(state\) should have the shape \(\)",
        ),
        (
            {"task": altered(Reach, done=lambda _, state: jnp.stack([state > 0]))},
            r"done\(state\) should have the shape",
        ),
        ({"task": altered(Reach, fitness=lambda _, scores: scores)}, r"fitness\(scores\) should have the shape"),
        ({"task": altered(Reach, trials=lambda _: (jnp.zeros(2), jnp.zeros(3)))}, "stack its arrays alike"),
        ({"task": altered(Reach, steps=2.5)}, "steps should be a whole number"),
        (
            {"task": altered(acpx.FallingObjects, readings=lambda self: acpx.FallingObjects.readings(self)[:-1])},
            "does not list",
        ),
        ({"controller": altered(Linear, step=lambda _, w, memory, x: (memory, x))}, "outputs should have the shape"),
        (
            {
                "algorithm": altered(
                    object, init=lambda _, key, g: 2 * g, ask=lambda _, g: g, tell=lambda _, key, g, s: g
                )
            },
            "the first ask",
        ),
    ],
    ids=range(8),
)
def test_evolve_refuses_a_part_that_breaks_its_protocol_and_writes_nothing(parts, message, tmp_path):
    with pytest.raises(acpx.InputError, match=message):
        evolve(**parts, out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("score", "warning"),
    [
        (lambda _, state: jnp.nan * state, "no genome ever got a finite score"),
        (lambda _, state: 1e9 * jnp.abs(jnp.abs(state) + 1e-9 - jnp.abs(state)), "float64 gives it 1"),
    ],
    ids=["never scored", "rounding"],
)
def test_a_success_that_cannot_be_trusted_is_marked_in_the_table_and_the_report(score, warning, tmp_path, monkeypatch):
    monkeypatch.undo()
    task = altered(Reach, score=score, step=lambda _, state, motors: 2 + jnp.tanh(motors[0]))
    study = evolve(task=task, generations=3, out=tmp_path)
    assert warning in study.summary["warning"].item()
    assert study.table["warnings"].item() == 1
    assert warning in (tmp_path / "report.md").read_text("utf-8")


@pytest.mark.parametrize("algorithm", ["ga", "lexicase", "dalex", "es", "evosax:SimpleGA"])
def test_any_optimiser_maximises_a_tasks_own_fitness_in_negative_units(algorithm):
    """The mean is best at -1, and the worst trial at 1."""
    task = altered(
        Reach,
        trials=lambda _: jnp.array([1.0, 1, 1, -3]),
        goal=lambda _: 0.0,
        fitness=lambda _, scores: scores.min() - 5,
    )
    steps = {"search.step_sd": 0.3} if algorithm == "dalex" else {}  # It mutates every child.
    study = evolve(task=task, algorithm=algorithm, generations=80, set=steps)
    assert end_of(study.best()) == pytest.approx(2, abs=0.05)
    assert study.summary[["success", "fitness"]].values[0] == pytest.approx(-7, abs=0.05)
    assert study.histories()["mean"].iloc[-1] > study.histories()["mean"].iloc[0]


def test_a_replay_keeps_the_names_of_the_states_fields_and_an_ended_trial_stands_still():
    replay = evolve(task=Forage(), controller=Gated(), generations=3).best().replay()
    assert replay.states["food"].shape == (5, 8, 3)
    assert replay.ended.any() and (replay.states["food"] >= 0).all()
    assert not np.diff(replay.states["eaten"])[replay.ended].any()
    assert len(replay.table) == (~replay.ended).sum()
    assert {"states_food_2", "states_eaten"} <= set(replay.table)


def mirrored(_, inputs, outputs):
    """Two genes in [1, 2] and [-1, 0], whose sum is every weight."""
    return acpx.Encoding(
        2, lambda genome: {"w": jnp.full((outputs, inputs), genome.sum())}, np.array([1, -1]), np.array([2, 0])
    )


@pytest.mark.parametrize("algorithm", ["ga", "es", "evosax:CMA_ES"])
def test_genomes_stay_within_their_ranges_and_map_to_weights(algorithm):
    parts = {"task": reaching(9.0), "controller": altered(Linear, encoding=mirrored)}
    robot = evolve(**parts, algorithm=algorithm).best()
    assert (robot.genome.tolist(), robot.weights["w"].tolist(), robot.success) == ([2, 0], [[2]], -7)
    assert acpx.Robot.from_genome([1.5, -1], **parts).success == -8.5
    with pytest.raises(acpx.InputError, match="a row of 2 genes"):
        acpx.Robot.from_genome([1], **parts)


def test_a_controller_may_own_its_first_genomes_and_its_mutation():
    def encoding(self, inputs, outputs):
        return acpx.Encoding(
            1, lambda genome: {"w": genome[None]}, init=lambda key: jnp.zeros(1), mutate=lambda key, genome: genome + 1
        )

    assert evolve(task=reaching(50.0), controller=altered(Linear, encoding=encoding), generations=8).best().genome == 7


def test_a_weight_limit_holds_for_any_controller():
    assert evolve(task=reaching(9.0), set={"search.weight_limit": 0.5}).best().genome.tolist() == [0.5, 0.5]


def test_a_built_in_object_its_name_and_an_empty_subclass_are_one_experiment():
    class Empty(acpx.FallingObjects):
        """Nothing new."""

    tasks = ["falling_objects", acpx.FallingObjects(speed=2, catch=[2]), Empty()]
    assert {evolve(task=task).best().name for task in tasks} == {evolve().best().name}
    robot = evolve(task=altered(acpx.FallingObjects, wanted=lambda _, state: state.size == 4)).best()
    assert (robot.settings["agent.normalise"], robot.settings["agent.occlusion"]) == (True, 4)
    assert (robot.replay().wanted == (robot.replay().size == 4)).all()
