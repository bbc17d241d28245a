"""acpx changes and deletes no file that it did not write."""

import shutil

import numpy as np
import pytest
from builders import ROOT, evolve

import acpx

QUICK = ["--controller", "p", "--feedback", "none", "--repeats", 1, "--generations", 20]


@pytest.fixture(autouse=True)
def quick_figures(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **__: file.write(b"Matplotlib"))


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return files


def found(folder, names):
    return {name: (folder / name).read_text() for name in names}


@pytest.mark.parametrize("name", ["report.md", "summary.csv", "asked.json"])
def test_a_file_in_the_way_is_refused_before_anything_is_written(name, command, tmp_path):
    mine = put(tmp_path, {name: '{"mine": 1}'})
    for words in (["evolve", *QUICK], ["pigeon"]):
        result = command(*words, "--out", ".")
        assert result.exit_code == 2
        assert f"{name} was not written by acpx" in result.stderr
    with pytest.raises(acpx.InputError, match=name):
        evolve().save(tmp_path)
    assert found(tmp_path, [path.name for path in tmp_path.iterdir()]) == mine


def test_a_folder_named_runs_does_not_make_a_report_acpxs(command, tmp_path):
    mine = put(tmp_path, {"report.md": "# Evolved robots\nMine.", "runs/mine.npz": "mine"})
    assert command("report", ".").exit_code == 2
    assert found(tmp_path, mine) == mine


def test_a_study_goes_in_among_the_users_files(command, tmp_path):
    names = ["figures/success.pdf", "figures/mine.png", "config-1.toml", "runs/mine.npz", "runs/.writable"]
    mine = put(tmp_path, {"config.toml": "seed = 3\n", ".report.md.draft": "mine"} | dict.fromkeys(names, "mine"))
    for _ in range(2):
        assert command("evolve", "config.toml", *QUICK, "--occlusion", 7, "--out", ".").exit_code == 0
    assert found(tmp_path, mine) == mine
    assert "(figures/success-1.png)" in (tmp_path / "report.md").read_text("utf-8")
    assert [path.name for path in tmp_path.glob("*.toml") if "occlusion = 7" in path.read_text()] == ["config-2.toml"]


def test_edits_are_never_lost(command, tmp_path):
    evolve(out=tmp_path, sweep={"seed": [0, 1]})
    longer = (tmp_path / "config.toml").read_text().replace("generations = 20", "generations = 30  # longer")
    mine = put(tmp_path, {"config.toml": longer, "figures/success-by-seed.pdf": "touched up", "report.md": "notes"})
    for words in (["report", "."], ["evolve", "config.toml", "--out", "."]):
        assert "report.md has been changed since" in command(*words).stderr
    assert found(tmp_path, mine) == mine
    (tmp_path / "report.md").rename("notes.md")
    del mine["report.md"]
    assert command("evolve", "config.toml", "--out", ".").exit_code == 0
    assert acpx.load(tmp_path).summary["generations"].tolist() == [30, 30]
    assert found(tmp_path, mine) == mine
    assert not (tmp_path / "figures" / "success-by-seed.png").exists()


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(("words", "pattern"), [("replay", "replays/*/*.gif"), ("evaluate", "evaluations/*/*.csv")])
def test_an_export_replaces_only_itself(words, pattern, command, tmp_path, monkeypatch):
    monkeypatch.setattr("acpx.plots.behaviour.MOST_FRAMES", 2)
    evolve(out=tmp_path)
    assert [command(words, ".").exit_code for _ in range(2)] == [0, 0]
    (path,) = tmp_path.glob(pattern)
    path.write_text("mine")
    assert command(words, ".").exit_code == 2
    assert path.read_text() == "mine"


@pytest.mark.usefixtures("no_report")
def test_an_archive_of_the_users_keeps_its_name_and_contents(tmp_path):
    start = tmp_path / "first" / "runs" / f"{evolve(out=tmp_path / 'first').best().name}.npz"
    name = evolve(start=start, out=tmp_path).best().name
    for path in (tmp_path / "runs" / f"{name}.npz", *tmp_path.glob("start-*.npz")):
        np.savez(path, mine=1)
        with pytest.raises(acpx.InputError, match=path.name):
            evolve(start=start, out=tmp_path)
        assert np.load(path).files == ["mine"]
        path.unlink()


def test_a_folder_of_the_first_release_is_acpxs_but_for_what_was_added(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1/robots", tmp_path / "copy")
    report = "# Evolved robots\n\n![a](figures/success-old.png) My notes ![b](figures/mine.png)\n"
    mine = put(folder, {"figures/mine.png": "Matplotlib", "figures/success-mine.png": "Matplotlib"})
    put(folder, {"report.md": report, "figures/success-old.png": "Matplotlib"})
    acpx.load(folder).report()
    assert found(folder, mine) == mine
    assert not (folder / "figures" / "success-old.png").exists()
    assert (folder / "report-1.md").read_text() == report != (folder / "report.md").read_text("utf-8")
