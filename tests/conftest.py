import gc
import os

import jax
import matplotlib
import pytest
from haste import set_haste
from typer.testing import CliRunner

from acpx.cli.app import app

matplotlib.use("Agg")
gc.set_threshold(50_000, 50)  # JAX keeps a great many objects, and each full collection sifts them all.


def configure_jax(**settings):
    """Here, and in the commands and notebooks that the tests start."""
    for name, value in settings.items():
        jax.config.update(name, value)
        os.environ[name.upper()] = str(value)


configure_jax(jax_num_cpu_devices=4)


@pytest.fixture(autouse=True, scope="session")
def own_caches(tmp_path_factory):
    """They start empty. Compiling is most of the wait, so the processes of one test run share their programs."""
    os.environ["ACPX_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    configure_jax(jax_compilation_cache_dir=str(shared / "compiled"), jax_persistent_cache_min_compile_time_secs=0.02)


def pytest_collection_modifyitems(items):
    """The optimised come first and together, since a change of haste loses the compiled programs."""
    items.sort(key=lambda item: not item.get_closest_marker("optimised"))


def pytest_sessionfinish():
    gc.freeze()  # Pytest and Python would each sift JAX's objects again before they exit.


@pytest.fixture(autouse=True)
def hasty_unless_marked(request):
    set_haste(not request.node.get_closest_marker("optimised"))


@pytest.fixture(autouse=True)
def rank_promotion_is_an_error(request):
    """Except in evosax and gymnax, which rely on it."""
    theirs = "evosax" in request.node.name or "gymnax" in request.node.name
    jax.config.update("jax_numpy_rank_promotion", "allow" if theirs else "raise")


@pytest.fixture
def no_report(monkeypatch):
    """For tests of what is stored, which need not wait for figures."""
    monkeypatch.setattr("acpx.api.study.Study._write_report", lambda *_: None)
    monkeypatch.setattr("acpx.models.pigeon.study.PigeonStudy._write_report", lambda *_: None)


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `acpx ...` in this process, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
