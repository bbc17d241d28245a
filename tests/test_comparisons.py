"""Comparisons: their statistics, which runs they set against each other, and that every run is drawn."""

import itertools

import numpy as np
import pandas as pd
import pytest
from builders import evolve
from matplotlib.figure import Figure
from scipy import stats

import acpx
from acpx import plots
from acpx.analysis.comparison import compare, holm, welch
from acpx.analysis.conditions import swept
from acpx.plots.report import what_varies
from acpx.plots.success import places_of

USUAL = {"controller": "mlp", "feedback": "none", "occlusion": 4, "variant": "default", "generations": 2}
USUAL |= {"agent.hidden": 4, "task.speed": 2, "search.population": 100, "search.weight_limit": "none"}


def summary_of(conditions, repeats=3):
    """Each run has a success of its own. As in a real study, `p` has no hidden layer, and like runs are one."""
    rows = [USUAL | own | {"repeat": repeat} for own in conditions for repeat in range(repeats)]
    table = pd.DataFrame([row | ({"agent.hidden": np.nan} if row["controller"] == "p" else {}) for row in rows])
    table = table.drop_duplicates([name for name in table if name != "variant"]).reset_index(drop=True)
    return table.assign(run=table.index.astype(str), success=np.random.default_rng(0).permutation(len(table)) - 7.5)


def crossed(**axes):
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def test_a_contrast_is_scipys_welch_test_with_hedges_g():
    ours, theirs = [4.0, 6, 8, np.nan], [1.0, 2, 3, 2, 2]
    found, test = welch(ours, theirs), stats.ttest_ind(ours[:3], theirs, equal_var=False)
    assert (found["low"], found["high"], found["p"]) == pytest.approx((*test.confidence_interval(), test.pvalue))
    assert (found["runs"], found["difference"]) == (3, 4)
    assert found["effect_size"] == pytest.approx(4 / np.sqrt((8 + 2) / 6) * (1 - 3 / 23))
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06])


def test_runs_without_spread_or_repeats_prove_little():
    assert welch([0.7] * 2, [0.5] * 2)["p"] == pytest.approx(1 / 3)
    assert welch([0.7] * 3, [0.7] * 5)["p"] == 1
    assert np.isnan(welch([0.7], [0.5, 0.6])["p"])


@pytest.mark.parametrize("kind", ["normal", "whole trials under a ceiling"])
def test_studies_without_an_effect_seldom_show_one(kind):
    """Of 1,500 studies, each with six contrasts to two baselines. Uncorrected, about a fifth would."""
    rng = np.random.default_rng(0)
    shape = (1500, 2, 4, 5)
    scores = rng.normal(size=shape) if kind == "normal" else np.minimum(rng.normal(72, 3, shape).round(), 73) / 80
    p = np.array([[welch(side, where[0])["p"] for where in study for side in where[1:]] for study in scores])
    assert np.mean([holm(row).min() < 0.05 for row in p]) < 0.06
    assert (p.min(axis=1) < 0.05).mean() > 0.08


def test_only_runs_that_are_otherwise_alike_are_compared():
    runs = summary_of(crossed(controller=["p", "mlp"], feedback=["none", "always"], **{"agent.hidden": [4, 8]}))
    means = runs.fillna(0).groupby(["controller", "feedback", "agent.hidden"])["success"].mean()
    table = compare(runs, "agent.feedback").fillna(0).set_index(["controller", "agent.hidden"])
    assert table["difference"].to_dict() == pytest.approx((means[:, "always"] - means[:, "none"]).to_dict())
    assert table["p"].tolist() == holm(table["p_uncorrected"].to_numpy()).tolist()
    assert len(compare(runs, "controller")) == 4  # p stands beside mlp of each size.
    turned = compare(runs, "hidden", baseline="8.0")
    assert turned["difference"].tolist() == (-compare(runs, "hidden")["difference"]).tolist()


def test_a_variant_is_compared_as_a_whole_along_the_axes():
    other = {"variant": "b", "task.speed": 1, "occlusion": 3}
    runs = summary_of([own | variant for own in crossed(feedback=["none", "always"]) for variant in ({}, other)])
    table = compare(runs, "variant")
    assert table["feedback"].tolist() == ["none", "always"]
    assert set(table["differs_in"]) == {"occlusion, task.speed"}
    for by, baseline, message in [
        ("speed", None, "also differ in feedback, occlusion"),
        ("controller", None, "do not differ in controller"),
        ("feedbak", None, "Did you mean feedback"),
        ("feedback", "alway", "Did you mean always"),
    ]:
        with pytest.raises(acpx.InputError, match=message):
            compare(runs, by, baseline)


def test_two_folders_give_a_table_and_a_figure(command, tmp_path, no_report):
    first = evolve(out="old", repeats=3)
    second = evolve(out="=new|", repeats=3, occlusion=9)
    printed = command("compare", "old", "=new|", "--by", "folder", "--baseline", "./old/", "--out", "paper/it").stdout
    (row,) = pd.read_csv("paper/it.csv").itertuples()
    assert (row.folder, row.baseline, row.differs_in) == ("'=new|", "old", "occlusion")
    assert row.difference == pytest.approx(0.5 - first.summary["success"].mean())
    assert f"{row.difference:+.3g}" in printed
    assert r"| =new\| | old |" in (tmp_path / "paper/it.md").read_text("utf-8")
    assert {path.suffix for path in tmp_path.glob("paper/it.*")} == {".csv", ".md", ".png", ".pdf"}
    assert (
        acpx.compare(first, second, evolve(repeats=2), by="occlusion")["baseline_runs"].item() == 3
    )  # Each counts once.
    (tmp_path / "paper/it.md").write_text("mine")
    assert command("compare", "old", "=new|", "--by", "folder", "--out", "paper/it").exit_code == 2
    assert "given twice" in command("compare", "old", "old", "--by", "folder").stderr


def some_study(rng):
    axes = {"controller": ["p", "mlp", "mine:Own"], "feedback": ["none", "always"], "occlusion": [0, 3, 9]}
    axes |= {"agent.hidden": [1, 4, 64], "task.speed": [1, 2], "search.weight_limit": ["none", 1, 30]}

    def keys(most):
        return map(str, rng.choice(list(axes), rng.integers(most + 1), replace=False))

    points = crossed(**{key: axes[key][-2:] for key in keys(2)})
    changes = [{key: axes[key][rng.integers(len(axes[key]))] for key in keys(2)} for _ in range(rng.integers(1, 4))]
    return summary_of(
        [at | own | {"variant": f"v{n}"} for n, own in enumerate(changes) for at in points], rng.integers(1, 3)
    )


def drawn(plot, *data, along=1):
    figure = Figure()
    plot(*data, ax=figure)
    marked = [each for ax in figure.axes for each in (*ax.lines, *ax.collections) if each.get_gid() == "runs"]
    points = [each.get_offsets() if hasattr(each, "get_offsets") else each.get_xydata() for each in marked]
    return {value for each in points for value in each[:, along]}


@pytest.mark.parametrize("seed", range(12))
def test_every_run_is_drawn_whatever_the_shape_of_the_study(seed):
    unrelated = [{"variant": "a"}, {"variant": "b", "task.speed": 1, "occlusion": 3}]
    runs = some_study(np.random.default_rng(seed)) if seed else summary_of(unrelated)
    for setting in dict.fromkeys([*what_varies(runs), *swept(runs)[:1], "occlusion"]):
        assert drawn(plots.success_by, runs, setting) == set(runs["success"][runs[setting].notna()]), setting
        assert drawn(plots.comparison, runs, setting, along=0) == set(runs["success"]), setting
    first = runs[runs["repeat"] == 0]
    figure, curves = Figure(), pd.DataFrame({"run": first["run"], "generation": 2, "best": first["success"]})
    plots.learning_curves(curves, runs, ax=figure)
    points = {tuple(point) for ax in figure.axes for line in ax.lines for point in line.get_xydata()}
    assert points == {(200, success) for success in first["success"]}


def test_a_numeric_sweep_is_spaced_by_its_values():
    assert places_of([1, 2, 10, "none"]) == ([1, 2, 10, 13], False)
    assert places_of([1, 10, 1000])[1]
    assert places_of(["a", "b"]) == ([0, 1], False)
