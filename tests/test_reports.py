"""The commands from end to end, their reports, and the plots."""

import re
import shutil

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from builders import MEMORYLESS, ROOT, evolve, nine_conditions, start
from PIL import Image

import acpx
from acpx import plots


def figures_in(folder):
    """Those that the report shows. Each must be there as PNG and PDF, and no other."""
    shown = re.findall(r"\(figures/(.+)\.png\)", (folder / "report.md").read_text("utf-8"))
    assert {path.name for path in (folder / "figures").iterdir()} == {f"{s}.{e}" for s in shown for e in ("png", "pdf")}
    return shown


def test_the_script_evolves_and_says_what_it_used_found_and_wrote(tmp_path):
    words = ["--controller", "p", "--feedback", "none", "--generations", 10, "--repeats", 1, "--device", "cpu"]
    out, errors = start(*words, cwd=tmp_path, script="evolve.py").communicate()
    assert "1 run on the CPU" in errors
    assert "best success" in errors
    assert re.search(r"mean success +sd", out)
    assert "report.md" in out
    assert figures_in(tmp_path / "results" / "default") == ["success", "learning-curves"]
    report = (tmp_path / "results" / "default" / "report.md").read_text("utf-8")
    assert f"| 4 | 80 | 80 | 80 | {MEMORYLESS[4]} |" in report
    assert "van Dartel" not in report  # One condition takes up none of their questions.


def test_a_dry_run_lists_the_runs_and_writes_nothing(command, tmp_path):
    assert len(command("evolve", "paper", "--occlusion", "0-2,9", "--dry-run").stdout.splitlines()) == 180
    assert len(command("pigeon", "--sweep", "learner.k1=1,2", "--dry-run").stdout.splitlines()) == 4
    assert not list(tmp_path.iterdir())


def test_a_study_is_reported_replayed_and_evaluated(command, tmp_path):
    nine_conditions().save(tmp_path)
    report = (tmp_path / "report.md").read_text("utf-8")
    assert "| 8b | mlp gains from feedback |" in report
    assert re.search(r"## .*", report)[0] == "## What made a difference"
    assert "varies **controller** (p, mlp, rnn); **feedback** (none, during_occlusion, always); **occlusion**" in report
    assert command("replay", tmp_path, "--run", "rnn-always-ot4", "--trial", 3, "--analyse").exit_code == 0
    (replay,) = (tmp_path / "replays").iterdir()
    assert len(pd.read_csv(replay / "steps.csv")) == 720
    with Image.open(replay / "trial-3.gif") as animation:
        assert animation.n_frames == 10
    drawn = {"trial-3", "outcomes", "weights", "network", "lesions", "representation", "transitions"}
    assert {path.stem for path in replay.glob("*.pdf")} == drawn
    assert command("replay", tmp_path, "--trial", 80).exit_code == 2
    assert "test.agent.occlusion" in command("evaluate", tmp_path, "--sweep", "agent.occlusion=1,9").stdout
    (evaluation,) = tmp_path.glob("evaluations/*/evaluation.csv")
    assert len(pd.read_csv(evaluation)) == 36


def test_a_variants_name_stays_text(command, tmp_path):
    name = "=1+1 | <b>$x_$</b> ../../up"
    (tmp_path / "mine.toml").write_text(f'[variants.default]\n[variants."{name}"]\nseed = 1\n')
    folder = evolve(config="mine.toml", out="out").folder
    assert set(pd.read_csv(folder / "summary.csv")["variant"]) == {"default", f"'{name}"}
    assert set(acpx.load(folder).summary["variant"]) == {"default", name}
    assert r"=1+1 \| \<b\>\$x\_\$\</b\> ../../up" in (folder / "report.md").read_text("utf-8")
    assert figures_in(folder)[:3] == ["success-by-variant", "learning-curves", "success-default"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.toml", "out"]


def test_an_unfinished_study_is_reported_as_such_and_old_figures_go(command, tmp_path):
    evolve(out=tmp_path, sweep={"seed": [0, 1]})
    assert "success-by-seed" in figures_in(tmp_path)
    min((tmp_path / "runs").iterdir()).unlink()
    assert "Unfinished: 1 of 2" in command("report", tmp_path).stderr
    assert "Unfinished: 1 of 2" in (tmp_path / "report.md").read_text("utf-8")
    assert figures_in(tmp_path) == ["success", "learning-curves"]
    shutil.rmtree(tmp_path / "runs")
    (tmp_path / "runs").mkdir()
    assert "Unfinished: 0 of 2" in command("report", tmp_path).stderr


def test_a_failed_report_never_fails_a_study(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("acpx.api.study.Study._write_report", lambda *_: 1 / 0)
    assert evolve(out=tmp_path).finished
    assert "the report failed" in caplog.text
    assert (tmp_path / "summary.csv").exists()


def test_the_pigeon_command_draws_the_papers_figures_and_tests_its_claims(command, tmp_path):
    assert "cpacm" in command("pigeon", "--pigeons", 20, "--steps", 60, "--out", tmp_path).stdout
    assert len(figures_in(tmp_path)) == 7
    compared = command("compare", tmp_path, "--by", "model", "--baseline", "ocrm").stdout
    assert re.findall(r"(\w+) +ocrm +20 v 20", compared) == ["cpacm", "constant"]
    assert len(re.findall(r"\| (holds|does not hold|cannot tell) \|", (tmp_path / "report.md").read_text("utf-8"))) == 8


def test_figure_3_has_the_papers_line_styles_and_the_studys_means():
    study = nine_conditions()
    axes = plots.success_by_occlusion(study.summary, acpx.ceilings())
    assert [ax.get_title() for ax in axes] == ["p", "mlp", "rnn"]
    none, during, always = axes[1].lines[:3]
    assert [line.get_linestyle() for line in (none, during, always)] == ["-", ":", "--"]
    assert list(always.get_ydata()) == [robot.success for robot in study.robots(controller="mlp", feedback="always")]
    with pytest.raises(acpx.InputError, match="differ in seed"):
        plots.success_by_occlusion(evolve(sweep={"seed": [0, 1]}).summary)
    plt.close("all")


def test_each_plot_returns_the_axes_that_it_was_given():
    study, pigeons = evolve(), acpx.load(ROOT / "tests/fixtures/format-1/pigeons")
    robot, flocks = study.best(), {"cpacm": pigeons.flock("cpacm")}
    calls = [
        (1, plots.success_by_occlusion, study.summary),
        (1, plots.success_by, study.summary, "task.speed"),
        (1, plots.learning_curves, study.histories(), study.summary),
        (1, plots.comparison, study.summary, "feedback"),
        (1, plots.trial, robot.replay()),
        (1, plots.outcomes, robot.replay()),
        (2, plots.transitions, robot.replay().transitions()),
        (2, plots.weights, robot.weights),
        (1, plots.network, robot.weights),
        (1, plots.representation, robot.representation()),
        (1, plots.button_probabilities, flocks),
        (2, plots.states_and_actions, flocks),
        (1, plots.entropy, flocks),
        (1, plots.final_red_by, pigeons.summary, "seed"),
        (1, plots.skinner_box, [[1, 2], [2, 2]]),
    ]
    for count, plot, *data in calls:
        figure, axes = plt.subplots(count)
        drawn = plot(*data, ax=axes)
        assert drawn is axes if count == 1 else list(drawn) == list(axes)
        assert figure.axes[0].has_data()
        assert plt.get_fignums() == [figure.number]
        plt.close(figure)
    assert "<table" in study._repr_html_()
    assert robot.name in robot._repr_html_()
