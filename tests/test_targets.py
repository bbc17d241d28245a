"""`search.target` ends a run, and changes nothing else about it."""

import numpy as np
import pandas as pd
import pytest
from builders import ANY_ROBOT, MEMORYLESS, NORMALISED, agent_of, arrays_in, evolve, run_of

import acpx
from acpx.analysis.conditions import conditions

LONG = {"generations": 300, "repeats": 3}


def aiming(target, **keywords):
    return evolve(**LONG | keywords | {"set": {"search.target": target, **keywords.get("set", {})}})


def reachable():
    """The three runs' histories, and the highest success that they all reach."""
    whole = evolve(**LONG).histories()
    return whole, round(80 * whole.groupby("run")["best"].max().min()) / 80


def test_a_run_ends_in_the_generation_that_first_reaches_the_target():
    whole, target = reachable()
    aimed, first = aiming(target), whole[whole["best"] > target - 0.001].groupby("run")["generation"].min()
    summary = aimed.summary.set_index("run")
    assert len(first) == 3
    assert 1 < first.min() < first.max() < 300
    assert summary["reached_in"].to_dict() == first.to_dict()
    assert summary["evaluations"].to_dict() == (100 * first).to_dict()
    expected = whole[whole["generation"] <= whole["run"].map(first)].reset_index(drop=True)
    pd.testing.assert_frame_equal(aimed.histories(), expected)
    assert aimed.finished
    assert aimed.table[["repeats", "reached", "evaluations"]].values.tolist() == [[3, 3, 100 * first.median()]]


def test_runs_that_miss_the_target_count_against_the_median():
    summary = aiming(2.0, generations=5, repeats=5).summary
    assert summary["evaluations"].isna().all()
    for taken, median in (([300, None, 100, None, 200], 300), ([300, None, 100, None, None], None)):
        table = conditions(summary.assign(evaluations=pd.array(taken, "Int64")))
        assert table["evaluations"].astype(object).replace({pd.NA: None}).item() == median


@pytest.mark.parametrize("settings", [{}, {"task.noise": 0.01, "search.restart_after": 40}])
def test_raising_or_dropping_the_target_goes_on_exactly(settings, tmp_path, no_report):
    for target in (0.65, 0.7, None):
        study = aiming(target, set=settings, out=tmp_path / "raised")
    evolve(**LONG, set=settings, out=tmp_path / "whole")
    np.testing.assert_equal(arrays_in(tmp_path / "raised"), arrays_in(tmp_path / "whole"))
    assert "evaluations" not in study.summary
    with pytest.raises(acpx.InputError, match=r"already gone past search\.target = 0\.6"):
        aiming(0.6, set=settings, out=tmp_path / "raised")


def test_repeats_stay_one_condition_when_the_study_is_lengthened(tmp_path):
    taken = aiming(target := reachable()[1]).summary["reached_in"]
    for generations in (taken.min(), taken.median()):
        study = aiming(target, generations=int(generations), out=tmp_path)
    evolve(occlusion=2, out=tmp_path)
    table = acpx.load(tmp_path).table.query("occlusion == 4")
    assert table[["repeats", "reached", "generations"]].values.tolist() == [[3, 2, taken.median()]]
    assert study.finished
    assert "half had got there" in (tmp_path / "report.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("settings", "correct"),
    [
        ({"agent.controller": "mlp"}, MEMORYLESS[7]),
        ({"agent.controller": "rnn"}, NORMALISED[7]),
        ({"agent.controller": "p", "agent.feedback": "during_occlusion"}, NORMALISED[7]),
        ({"agent.controller": "p", "agent.feedback": "always"}, ANY_ROBOT[7]),
        ({"agent.controller": "rnn", "agent.normalise": False}, ANY_ROBOT[7]),
        ({"agent.controller": "p", "agent.feedback": "during_occlusion", "agent.occlusion": 0}, MEMORYLESS[0]),
        ({"task.width": 100}, 80),
    ],
)
def test_the_ceiling_is_the_lowest_that_binds_the_robot(settings, correct):
    settings = {"agent.occlusion": 7, **settings}
    assert agent_of(settings).task.ceiling(run_of(settings).spec) == correct / 80


def test_a_run_ends_at_its_ceiling_and_goes_on_where_none_is_proven(caplog):
    summary = aiming("Ceiling", occlusion=[4, 9], repeats=1, generations=5).summary
    assert summary["reached_in"].fillna(0).tolist() == [0, 1]  # Blind throughout, every robot is at the ceiling.
    noisy = aiming("ceiling", occlusion=9, generations=20, set={"task.noise": 0.01, "search.restart_after": 40})
    assert len(noisy.histories()) == 3 * 20
    assert "can prove none" in caplog.text


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"set": {"search.target": "best"}}, 'number or "ceiling"'),
        ({"set": {"search.target": "0,9"}}, "decimal with a point"),
        ({"sweep": {"search.target": [0.6, 0.7]}}, "search.target cannot be an axis"),
    ],
)
def test_a_target_that_makes_no_sense_is_refused(keywords, cause):
    with pytest.raises(acpx.InputError, match=cause):
        evolve(**keywords)
