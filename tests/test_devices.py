"""The GPU's batched path, on simulated CPU devices; and, where its compiler is installed, compiled for an H100."""

import importlib.util
import re
from dataclasses import replace
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from builders import agent_of, arrays_in, evolve
from own_parts import Forage, Gated, Guess
from plain import simulate

import acpx
from acpx.running.batch import chunk_of, first_searches
from acpx.scoring import choice
from acpx.scoring.gpu import GPUScorer, why_not_this_card
from benchmarks import kernels
from benchmarks.programs import batches_of

pytestmark = pytest.mark.usefixtures("no_report")
needs_the_compiler = pytest.mark.skipif(not importlib.util.find_spec("jax_cuda13_plugin"), reason="needs acpx[compile]")


@pytest.fixture
def use_four_devices(monkeypatch):
    return lambda: monkeypatch.setattr("acpx.api.launch.find_devices", lambda kind: jax.devices("cpu")[:4])


@pytest.mark.optimised
def test_five_runs_on_four_devices_give_champions_that_the_plain_simulator_confirms(use_four_devices, capsys):
    use_four_devices()
    conditions = {"controller": "rnn", "feedback": "during_occlusion", "occlusion": [0, 2, 4, 7, 9]}
    study = evolve(**conditions, generations=70, set={"search.population": 10}, quiet=False)
    assert re.match(r"5 runs on 4 x cpu, scored as scalars in XLA \(the kernel", capsys.readouterr().err)
    for robot in study.robots():
        best = study.histories(run=robot.name)["best"]
        assert len(best) == 70
        assert simulate(robot.weights, robot.settings)[1].mean() == robot.success == pytest.approx(best.iloc[-1])


@pytest.mark.parametrize(
    "settings",
    [{"search.target": 0.7}, {"task.noise": 0.05, "search.restart_after": 6, "search.algorithm": "lexicase"}],
    ids=["a target", "noise and restarts"],
)
@pytest.mark.optimised
def test_a_batch_takes_up_runs_from_a_cpu_each_at_its_own_generation(settings, tmp_path, use_four_devices):
    whole = {"sweep": {"search.mutation_sd": [1, 3]}, "occlusion": [1, 4], "generations": 45, "set": settings}
    evolve(**whole, out=tmp_path / "cpu")
    evolve(occlusion=1, generations=3, set=settings, out=tmp_path / "mixed")
    evolve(occlusion=4, generations=44, set=settings, out=tmp_path / "mixed")
    use_four_devices()
    evolve(**whole, out=tmp_path / "mixed")
    for name, arrays in arrays_in(tmp_path / "cpu").items():
        for key in ("history_best", "search.champion_fitness", "search.restarts"):
            np.testing.assert_allclose(arrays_in(tmp_path / "mixed")[name][key], arrays[key], atol=1e-6)


def test_a_users_random_task_with_keys_in_its_state_runs_in_a_batch(use_four_devices):
    use_four_devices()
    assert evolve(task=Guess(), repeats=2).summary["success"].tolist() == pytest.approx([0.5, 0.5], abs=0.04)


@pytest.mark.parametrize("algorithm", ["ga", "lexicase", "es"])
def test_a_batch_lowers_for_cuda_with_no_product_in_reduced_precision(algorithm):
    settings = {
        "agent.controller": "rnn",
        "agent.hidden": 80,
        "agent.feedback": "always",
        "search.algorithm": algorithm,
    }
    (batch,) = batches_of(None, settings, jax.devices("cpu")[:2])
    arguments = chunk_of(batch, 10), first_searches(batch)
    text = jax.jit(batch[0].program.run_stack).trace(*arguments).lower(lowering_platforms=("cuda",)).as_text()
    products = [line for line in text.splitlines() if "dot_general" in line and "bf16" not in line]
    assert len(products) == 3
    assert all("HIGHEST" in line for line in products)
    assert ("stablehlo.sort" in text) == (algorithm == "es")


def test_the_kernel_is_for_the_cards_that_it_is_known_to_compile_for(monkeypatch):
    monkeypatch.setattr(jax, "__version_info__", (0, 11, 2))
    assert why_not_this_card(SimpleNamespace(compute_capability="9.0")) is None
    assert "this is 7.5" in why_not_this_card(SimpleNamespace(compute_capability="7.5"))
    monkeypatch.setattr(jax, "__version_info__", (0, 10, 2))
    assert "jax 0.11" in why_not_this_card(SimpleNamespace(compute_capability="9.0"))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda scores: scores, None),
        (lambda scores: scores[..., ::-1], "agreed with"),
        (lambda scores: 1 / 0, "failed"),
    ],
    ids=["sound", "wrong", "broken"],
)
def test_a_kernel_that_fails_or_disagrees_is_not_used_and_acpx_says_so(
    spoil, reason, monkeypatch, use_four_devices, caplog
):
    real = GPUScorer.__call__

    def kernel(scorer, *arguments):
        scores = real(replace(scorer, in_kernel=False), *arguments)
        return spoil(scores) if scorer.in_kernel else scores

    use_four_devices()
    monkeypatch.setattr(GPUScorer, "__call__", kernel)
    monkeypatch.setattr(choice, "why_not_this_card", lambda device: None)
    world = {"task.reach": {None: 1, "agreed with": 2, "failed": 3}[reason]}  # So that each is compiled afresh.
    study = evolve(set=world)
    assert study.best().success == pytest.approx(study.histories()["best"].max())
    assert (f"Falling back to scalars in XLA: the kernel {reason}" in caplog.text) == bool(reason)
    agent = agent_of({"agent.controller": "p", **world})
    assert choice.checked_scorer(agent, jax.devices("cpu")[0]).scorer.in_kernel == (reason is None)


@pytest.mark.kernel
@needs_the_compiler
@pytest.mark.parametrize("number", range(9))
def test_each_of_the_papers_programs_is_one_scoring_kernel_among_few_on_an_h100(number):
    found = kernels.compile_for_h100(kernels.h100_batches("paper", {})[number])
    assert (found["scoring"], found["spilled bytes"], found["loops"]) == (1, 0, 0)
    assert found["kernels"] <= 20


@pytest.mark.kernel
@needs_the_compiler
@pytest.mark.parametrize("settings", [{}, {"search.algorithm": "lexicase"}], ids=["as shipped", "lexicase"])
def test_the_strongest_search_has_no_sort_and_no_inner_loop_on_an_h100(settings):
    (batch,) = kernels.h100_batches("strongest", {"agent.controller": "rnn", "agent.feedback": "always", **settings})
    found = kernels.compile_for_h100(batch)
    assert (found["scoring"], found["sorts"], found["loops"]) == (1, 0, 0)


@pytest.mark.kernel
@needs_the_compiler
@pytest.mark.parametrize(
    ("settings", "scoring"),
    [
        ({"task.noise": 0.1}, 2),
        ({"task.name": Forage(), "agent.controller": Gated()}, 1),
        ({"task.name": "gymnax:CartPole-v1"}, 2),
    ],
    ids=["noise", "own parts", "gymnax"],
)
def test_other_parts_compile_to_the_kernel_too(settings, scoring):
    """In a random task, the second scores the challenger."""
    assert kernels.compile_for_h100(kernels.h100_batches(None, settings)[0])["scoring"] == scoring


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="there is a GPU")
def test_asking_for_a_gpu_that_is_not_there_says_how_to_install_one():
    with pytest.raises(acpx.InputError, match=r"acpx\[cuda\]"):
        evolve(device="gpu")
