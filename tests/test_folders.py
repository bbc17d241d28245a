"""A results folder survives being stopped, extended, shared and damaged."""

import contextlib
import errno
import functools
import json
import shutil
import signal
import sys
import time

import numpy as np
import pandas as pd
import pytest
from builders import ROOT, arrays_in, evolve, start

import acpx
from acpx.store.folder import Folder
from acpx.store.record import DamagedFile, read_record

pytestmark = pytest.mark.usefixtures("no_report")
FIXTURES = ROOT / "tests" / "fixtures"
QUICK = ["--controller", "p", "--feedback", "none"]


def times_of(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "runs").iterdir()}


def test_a_folder_holds_what_the_manual_says(tmp_path):
    study = evolve(controller="rnn", feedback="always", out=tmp_path)
    (arrays,) = arrays_in(tmp_path).values()
    shapes = {name: array.shape for name, array in arrays.items() if not name.startswith("search.")}
    assert shapes == {
        **{"hidden_weights": (4, 4), "hidden_bias": (4,), "recurrent_weights": (4, 4)},
        **{"output_weights": (5, 4), "output_bias": (5,), "history_best": (20,), "history_mean": (20,), "meta": ()},
    }
    assert {"format", "settings", "versions", "devices"} <= json.loads(arrays["meta"].item()).keys()
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert (
        ",".join(summary.columns[:9]) == "run,controller,feedback,occlusion,repeat,variant,generations,success,fitness"
    )
    assert summary["task.sensors"].item() == "[0, 1, 2, 3]"
    pd.testing.assert_frame_equal(summary, study.summary)


def test_python_writes_nothing_until_it_is_asked_to(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = evolve()
    assert not list(tmp_path.iterdir())
    study.save("saved")
    evolve(config="saved/config.toml", generations=50, out="saved")
    study.save("saved")  # The shorter run must not replace the longer.
    evolve(generations=50, out="whole")
    np.testing.assert_equal(arrays_in("saved"), arrays_in("whole"))


def test_more_extends_a_folder_and_fewer_drops_nothing(tmp_path):
    evolve(out=tmp_path)
    first = times_of(tmp_path)
    evolve(out=tmp_path, repeats=2, occlusion=[4, 5])
    assert len(second := times_of(tmp_path)) == 4
    assert first.items() <= second.items()
    assert evolve(out=tmp_path, generations=5).summary["generations"].tolist() == [20]
    assert times_of(tmp_path) == second
    assert len(pd.read_csv(tmp_path / "summary.csv")) == 4
    assert sorted(path.name for path in tmp_path.glob("*.toml")) == ["config-1.toml", "config-2.toml", "config.toml"]


@pytest.mark.optimised
def test_a_run_is_the_same_alone_and_in_a_sweep(tmp_path):
    evolve(out=tmp_path / "alone")
    evolve(out=tmp_path / "sweep", occlusion=range(6), repeats=2)
    ((name, alone),) = arrays_in(tmp_path / "alone").items()
    np.testing.assert_equal(arrays_in(tmp_path / "sweep")[name], alone)


def test_runs_of_different_length_or_settings_are_not_pooled(tmp_path):
    evolve(out=tmp_path, repeats=3)
    evolve(out=tmp_path, generations=30)
    evolve(out=tmp_path, seed=1)
    assert sorted(acpx.load(tmp_path).table["repeats"]) == [1, 1, 2]


def test_a_damaged_file_is_named_set_aside_and_redone(tmp_path, caplog):
    evolve(out=tmp_path)
    before, (path,) = arrays_in(tmp_path), (tmp_path / "runs").iterdir()
    path.write_bytes(half := path.read_bytes()[:2000])
    assert not acpx.load(tmp_path).finished
    evolve(out=tmp_path)
    assert f"{path} is damaged" in caplog.text
    assert [aside.read_bytes() for aside in path.parent.glob("*.damaged")] == [half]
    np.testing.assert_equal(arrays_in(tmp_path), before)


def test_a_flipped_byte_in_one_run_costs_only_that_run(command, tmp_path, caplog):
    bad, good = evolve(out=tmp_path, repeats=2).summary["run"]
    data = bytearray((path := tmp_path / "runs" / f"{bad}.npz").read_bytes())
    data[data.index(arrays_in(tmp_path)[bad]["history_mean"].tobytes())] ^= 1
    path.write_bytes(data)
    study = acpx.load(tmp_path)
    assert f"{path} is damaged" in caplog.text
    assert {robot.name for robot in study.robots()} == set(study.histories()["run"]) == {good}
    for words in ("report", "evaluate"):
        result = command(words, tmp_path)
        assert result.exit_code == 0
        assert f"{path} is damaged" in result.stderr
    assert pd.read_csv(tmp_path / "summary.csv")["run"].tolist() == [good]


def test_no_flipped_bit_in_a_files_index_goes_unseen(tmp_path):
    sound = next((FIXTURES / "format-1" / "robots" / "runs").glob("p-*"))
    data, arrays = sound.read_bytes(), read_record(sound).arrays
    for place in range(len(data) - 250, len(data)):
        (path := tmp_path / "run.npz").write_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
        with contextlib.suppress(DamagedFile):
            np.testing.assert_equal(read_record(path).arrays, arrays)


@pytest.mark.parametrize("text", ["[1,2]", "null", '{"p-12345678": "many"}', "{", "\xff"])
def test_a_malformed_asked_json_stops_nothing(text, tmp_path):
    evolve(out=tmp_path)
    (tmp_path / "asked.json").write_text(text, "latin-1")
    assert acpx.load(tmp_path).status == "1 run"
    assert evolve(out=tmp_path).finished
    assert (tmp_path / "asked-1.damaged").read_text("latin-1") == text


def test_labels_follow_the_latest_config_and_no_run_is_redone(tmp_path):
    config, out = tmp_path / "mine.toml", tmp_path / "out"
    config.write_text("variants.one.seed = 1\nvariants.two.seed = 2")
    evolve(config=config, out=out, repeats=2)
    before = arrays_in(out)
    config.write_text("variants.two.seed = 1\nvariants.one.seed = 2")
    assert evolve(config=config, out=out, generations=5).table["variant"].tolist() == ["two", "one"]
    assert pd.read_csv(out / "summary.csv")["variant"].tolist() == ["two", "two", "one", "one"]
    for name, arrays in arrays_in(out).items():
        np.testing.assert_equal(arrays | {"meta": None}, before[name] | {"meta": None})


@pytest.mark.parametrize(
    ("run", "seeds"),
    [
        (functools.partial(evolve, set={"agent.occlusion": 4}), [121868, 128594]),
        (functools.partial(acpx.pigeon, model="ocrm", pigeons=2, steps=12, quiet=True), [27230, 167356]),
    ],
)
def test_runs_whose_short_names_collide_are_kept_apart(run, seeds, tmp_path):
    def names(study):
        return dict(zip(study.summary["seed"], study.summary["run"], strict=True))

    alone = [run(seed=seed) for seed in seeds]
    (short,) = {name for study in alone for name in study.summary["run"]}
    assert len(run(sweep={"seed": seeds})) == 2
    for seed in reversed(seeds):
        run(seed=seed, out=tmp_path / "commands")
    for study in reversed(alone):
        study.save(tmp_path / "saved")
    for out in tmp_path.iterdir():
        first = names(acpx.load(out))
        assert first[seeds[1]] == short != first[seeds[0]]
        assert names(run(sweep={"seed": seeds}, out=out)) == first
        assert len(times_of(out)) == 2


def test_a_large_box_is_not_in_every_pigeons_row(tmp_path):
    boxes = [[[state] * 3] * 64 for state in (1, 2)]
    study = acpx.pigeon(model="ocrm", pigeons=20, steps=2, sweep={"box.transitions": boxes}, out=tmp_path, quiet=True)
    assert (tmp_path / "summary.csv").stat().st_size < 40 * 200
    assert len(study.table) == 2
    assert (study.flock(transitions=boxes[0]).states[:, 1] == 1).all()


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    name = evolve(out=tmp_path).best().name
    np.savez(tmp_path / "runs" / name, meta=json.dumps({"format": 99}))
    for attempt in (lambda: acpx.load(tmp_path), lambda: evolve(out=tmp_path)):
        with pytest.raises(acpx.InputError, match=r"format 99.*upgrade"):
            attempt()
    assert list(arrays_in(tmp_path)[name]) == ["meta"]


def test_a_full_disk_leaves_the_last_save_whole(command, tmp_path, monkeypatch):
    evolve(out=tmp_path)
    before = arrays_in(tmp_path)

    def fill_the_disk(file, **arrays):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    result = command("evolve", *QUICK, "--repeats", 1, "--generations", 40, "--out", tmp_path)
    assert result.exit_code == 1
    assert "No space left" in result.stderr
    np.testing.assert_equal(arrays_in(tmp_path), before)
    assert len(times_of(tmp_path)) == 1
    assert acpx.load(tmp_path).status.startswith("Unfinished: 0 of 1")


def test_a_run_that_is_being_worked_on_cannot_be_claimed(tmp_path):
    evolve(out=tmp_path)
    (record,) = Folder(tmp_path).records()
    with Folder(tmp_path).claim(record.run) as first, Folder(tmp_path).claim(record.run) as second:
        assert (first, second) == (True, False)


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.optimised
def test_stopped_killed_and_shared_a_study_equals_an_unbroken_one(tmp_path):
    runs = tmp_path / "broken" / "runs"
    words = ["evolve", *QUICK, "--repeats", 16, "--generations", 2000, "--out", runs.parent]
    for stop in (signal.SIGINT, signal.SIGKILL):
        saved, process = len(list(runs.glob("*.npz"))), start(*words)
        while len(list(runs.glob("*.npz"))) == saved and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
        message = process.communicate()[1]
        assert stop == signal.SIGKILL or "the same command again" in message
    together = start(*words)
    evolve(repeats=16, generations=2000, out=runs.parent)
    together.communicate()
    assert together.returncode == 0
    evolve(repeats=16, generations=2000, out=tmp_path / "whole")
    np.testing.assert_equal(arrays_in(runs.parent), arrays_in(tmp_path / "whole"))


@pytest.mark.skipif(sys.platform == "win32", reason="submitit needs signals")
@pytest.mark.optimised
def test_shards_jobs_and_a_plain_run_give_the_same_summary(tmp_path):
    evolve(repeats=3, out=tmp_path / "plain")
    evolve(repeats=3, out=tmp_path / "shards", shard="2/2")
    assert acpx.load(tmp_path / "shards").status.startswith("Unfinished: 1 of 3")
    evolve(repeats=3, out=tmp_path / "shards", shard="1/2")
    assert len(evolve(repeats=3, out=tmp_path / "jobs", slurm=2, set={"slurm.local": True})) == 3
    assert len({(tmp_path / name / "summary.csv").read_text() for name in ("plain", "shards", "jobs")}) == 1


def test_robots_and_pigeons_do_not_share_a_folder(tmp_path):
    evolve(out=tmp_path)
    with pytest.raises(acpx.InputError, match="holds robots"):
        acpx.pigeon(out=tmp_path)


@pytest.mark.parametrize("kind", ["robots", "pigeons"])
def test_a_folder_of_format_1_opens_whole(kind):
    folder = FIXTURES / "format-1" / kind
    study, stored = acpx.load(folder), pd.read_csv(folder / "summary.csv")
    pd.testing.assert_frame_equal(study.summary[stored.columns], stored, check_dtype=False)
    for name, arrays in arrays_in(folder).items():
        found = study.named(name).weights if kind == "robots" else study.flock(run=name)
        np.testing.assert_equal(dict(found), {key: arrays[key] for key in found})
        assert kind == "pigeons" or study.named(name).evaluate() == study.named(name).success


@pytest.mark.parametrize(("kind", "done"), [("robots", 40), ("searches", 20)], ids=["ga", "noise, restarts and evosax"])
@pytest.mark.optimised
def test_a_folder_of_format_1_can_be_extended(kind, done, tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1" / kind, tmp_path / "copy")
    before = arrays_in(folder)
    acpx.evolve(folder / "config.toml", generations=60, out=folder, quiet=True)
    after = arrays_in(folder)
    assert after.keys() == before.keys()
    for name, arrays in after.items():
        assert len(arrays["history_best"]) == 60
        np.testing.assert_array_equal(arrays["history_best"][:done], before[name]["history_best"])
