"""Configs, sweeps, identities, and the refusal of bad input."""

import subprocess
import sys

import pytest
from builders import ROOT, run_of
from hypothesis import given, settings
from hypothesis import strategies as st

from acpx.api.request import request
from acpx.settings import registry
from acpx.settings.config import SHIPPED, parse_list, parse_value, read_config
from acpx.settings.errors import InputError
from acpx.settings.identity import baseline
from acpx.settings.registry import PIGEONS, ROBOTS
from acpx.settings.section import show


def runs_of(source, values=None, axes=None):
    return request(ROBOTS, source, {}, values, axes).runs


def test_identities_are_pinned():
    assert run_of({"agent.feedback": "always"}).name == "mlp-always-ot4-r0-fd314c62"
    assert (
        run_of({"agent.controller": "rnn", "agent.hidden": 8, "task.speed": 1, "seed": 3}).name
        == "rnn-none-ot4-r0-2aa7f970"
    )
    assert request(PIGEONS, None, {}, None, None).runs[0].name == "cpacm-09fa6fbf"


def test_no_default_has_left_the_frozen_baseline():
    """If one must, the same command will make new runs: say so in the changelog, and list the setting here."""
    studies = [{"agent.occlusion": 0}, {"search.algorithm": "es"}]
    runs = [*map(run_of, studies), *request(PIGEONS, None, {}, None, None).runs]
    defaults = {key: value for run in reversed(runs) for key, value in run.settings.items() if value is not None}
    assert defaults == {**baseline(), "seed": 0}


def test_under_a_changed_default_the_same_command_is_another_run(monkeypatch):
    before = run_of({})
    monkeypatch.setitem(registry.DEFAULT_PARTS, "search.algorithm", "lexicase")
    assert run_of({}).name != before.name == run_of({"search.algorithm": "ga"}).name


def test_a_setting_that_no_optimiser_of_the_study_has_is_pointed_out(caplog):
    runs_of(None, {"search.algorithm": "es", "search.mutation_sd": 1})
    assert "search.mutation_sd is ignored" in caplog.text


def test_an_identity_ignores_length_spelling_and_what_does_not_apply():
    plain = run_of({"agent.controller": "p"})
    same = {"agent.controller": "P", "agent.hidden": 9, "generations": 7, "task.reach": 4.5, "search.mutation_sd": 3}
    assert run_of(same).identity == plain.identity != run_of({"agent.controller": "p", "task.reach": 4}).identity


def test_a_study_is_its_axes_times_variants_times_repeats_without_twins():
    assert len(runs_of("paper")) == 450
    assert len(runs_of(None)) == 15
    assert len(runs_of("paper", axes={"agent.hidden": [2, 4]})) == 450 + 300  # p has no hidden layer.
    assert len(runs_of("paper", {"agent.occlusion": 3})) == 45
    assert len(runs_of("sensitivity")) == 6 * 225 - 2 * 75


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.toml")), ids=lambda path: path.stem)
def test_a_shipped_config_written_out_gives_the_same_runs(path, tmp_path):
    kind = PIGEONS if path.stem.startswith("pigeon") else ROBOTS
    first = request(kind, path.stem, {}, None, None)
    (tmp_path / "config.toml").write_text(first.config.to_toml())
    assert request(kind, tmp_path / "config.toml", {}, None, None).runs == first.runs


def test_the_strongest_search_differs_from_the_paper_in_search_alone():
    paper, strongest = read_config("paper"), read_config("strongest")
    assert paper.axes == strongest.axes
    assert paper.values == {key: value for key, value in strongest.values.items() if not key.startswith("search.")}
    assert {run.length * run.settings["search.population"] for run in runs_of("strongest")} == {2_000_000}


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    text = (SHIPPED / "paper.toml").read_text().replace("\n", "\r\n").replace('"mlp"', '"MLP"')
    (tmp_path / "paper.toml").write_bytes(text.encode("utf-8-sig"))
    assert runs_of(tmp_path / "paper.toml") == runs_of("paper")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.booleans() | st.tuples(st.integers()))
def test_a_value_reads_back_as_it_is_shown(value):
    assert parse_value(show(value)) == value


def test_lists_take_ranges_words_and_inner_lists():
    assert parse_list("key", "0-2, 7") == (0, 1, 2, 7)
    assert parse_list("key", "p,mlp") == ("p", "mlp")
    assert parse_list("key", "[1,3],[2]") == ((1, 3), (2,))
    assert parse_list("key", """"c,d", 'e,[', "f\\",", it's, o'clock""") == ("c,d", "e,[", 'f",', "it's", "o'clock")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("generations = 20.000", "write 20000"),
        ("generations = 20,000", "thousands with no comma"),
        ("generations = 20 000", "thousands with no comma"),
        ("generations = 1.000.000", "thousands with no comma"),
        ("search.mutation_sd = 0,5", "a decimal with a point"),
        ("agent.controller = \u201cmlp\u201d", "curly quotes"),
        ("agent.controller = mlp", "needs quotes"),
        ("agent.bias = True", "lower case"),
    ],
)
def test_a_slip_in_a_config_is_given_its_cause(line, cause, tmp_path):
    (tmp_path / "mine.toml").write_text(f"seed = 1\n{line}\nrepeats = 1\n", "utf-8")
    with pytest.raises(InputError, match=cause):
        runs_of(tmp_path / "mine.toml")


def test_a_number_that_can_only_mean_one_thing_is_read(tmp_path):
    (tmp_path / "mine.toml").write_text("generations = 2e4\nrepeats = 1.0\nsearch.mutation_sd = 1.500")
    (run,) = runs_of(tmp_path / "mine.toml")
    assert (run.length, run.settings["search.mutation_sd"]) == (20_000, 1.5)


def test_a_shipped_config_goes_by_its_path_in_a_checkout_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert read_config("configs/paper.toml").axes == read_config("paper").axes


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evolve --set agent.hiden=8", "Did you mean agent.hidden?"),
        ("evolve --controller mpl", "Did you mean mlp?"),
        ("evolve --feedback allways", "Did you mean always?"),
        ("evolve --set search.algorithm=evosax:CMAES", "Did you mean CMA_ES?"),
        ("evolve --set agent.hidden=2.5", "agent.hidden"),
        ("evolve --set agent.bias=3", "agent.bias"),
        ("evolve --set search.mutation_sd=nan", "search.mutation_sd"),
        ("evolve --occlusion 10", "agent.occlusion"),
        ("evolve --set agent.occlusion_start=8", "agent.occlusion_start"),
        ("evolve --set task.sensors=[0,20]", "task.sensors"),
        ("evolve --set task.sensors=[0]", "agent.normalise"),
        ("evolve --set task.catch=[2,4]", "both task.catch and task.avoid"),
        ("evolve --sweep agent.hidden=", "agent.hidden is empty"),
        ("evolve --controller p --sweep agent.hidden=2,4", "no run uses the axis agent.hidden"),
        ("evolve --sweep seed=0-999 --sweep task.speed=0-999", "the limit is 100,000"),
        ("evolve --set search.population=1000000 --set agent.hidden=1024 --controller rnn", "GB"),
        ("evolve papr", "Did you mean paper?"),
        ("evolve ./paper.toml", "there is no file ./paper.toml"),
        ("evolve paper.toml", "there is no file paper.toml"),
        ("evolve ./paper", "there is no file ./paper"),
        ("evolve pigeon", "Did you mean acpx pigeon pigeon?"),
        ("pigeon paper", "Did you mean acpx evolve paper?"),
        ("evolve --set generations=20.000", "write 20000"),
        ("evolve --set generations=20,000", "thousands with no comma"),
        ("evolve --sweep generations=20,000", "thousands with no comma"),
        ("evolve --set search.mutation_sd=0,5", "a decimal with a point"),
        ("evolve broken.toml", "broken.toml"),
        ("evolve --out broken.toml/results", "cannot write"),
        ("evolve --controller nowhere:Brain", "cannot import nowhere"),
        ("evolve --from nothing.npz", "search.from"),
        ("evolve --shard 3/2", "--shard"),
        ("evolve --slurm 0", "--slurm"),
        ("evolve --device tpu", "cpu or gpu"),
        ("pigeon --set box.transitions=[[1,2],[3,1]]", "names state 3"),
        ("pigeon --set box.change_at=5", "box.transitions_after"),
        ("pigeon --model ocrm --sweep learner.k1=1,2", "no run uses"),
        ("report nowhere", "not a results folder"),
        ("ceilings --set task.width=200", "the limit for ceilings"),
        ("ceilings --set task.noise=0.1", "task.noise"),
        ("ceilings sensitivity", "several worlds"),
    ],
)
def test_a_mistake_exits_2_before_any_work_and_names_its_cause(words, message, command, tmp_path):
    (tmp_path / "broken.toml").write_text("[agent\n")
    result = command(*words.split())
    assert result.exit_code == 2
    assert message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["broken.toml"]


def test_importing_refusing_and_loading_need_no_jax():
    code = f"""
import sys, acpx
try:
    acpx.evolve(controller="mpl")
except acpx.InputError:
    assert "numpy" not in sys.modules
    acpx.load({str(ROOT / "tests/fixtures/format-1/robots")!r}).table
    assert "jax" not in sys.modules
    print("checked")
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "checked\n"


def test_a_configs_settings_for_a_part_that_is_replaced_are_dropped_and_a_slip_is_not(caplog):
    asked = request(ROBOTS, "size-and-aperture", {"search.algorithm": "ga"}, None, None)
    assert "no search.std_init, so" in caplog.text
    assert "search.std_init" not in asked.config.values
    assert asked.runs[0].settings["search.population"] == 80
    with pytest.raises(InputError, match=r"search\.std_init is not a setting"):
        request(ROBOTS, "size-and-aperture", {"search.algorithm": "ga"}, {"search.std_init": 1}, None)
