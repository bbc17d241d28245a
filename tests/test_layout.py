"""Imports go one way, and the core knows no paper."""

import re

import pytest
from builders import ROOT

LAYERS = ["settings", "core", "scoring", "search", "store", "running", "analysis", "plots", "models", "api", "cli"]
PUBLIC_NAMES = {"settings/registry.py", "__init__.py", "api/commands.py", "cli/app.py"}
SOURCES = {
    path.relative_to(ROOT / "acpx").as_posix(): path.read_text("utf-8") for path in (ROOT / "acpx").rglob("*.py")
}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_those_above_it(layer):
    source = "".join(text for name, text in SOURCES.items() if name.startswith(f"{layer}/"))
    imported = set(
        re.findall(
            r"^ {0,8}(?:from|import) acpx(?:\.| import )(\w+)",
            re.sub(r"if TYPE_CHECKING:\n( .*\n)+", "", source),
            re.MULTILINE,
        )
    )
    assert imported
    assert imported <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_only_the_registry_and_the_public_names_know_a_model():
    named = re.compile(
        r"falling.?object|FallingWorld|pigeon|ray.?vision|markov|ctrnn|gymnax|acpx\.models", re.IGNORECASE
    )
    outside = {
        name: text for name, text in SOURCES.items() if not name.startswith("models/") and name not in PUBLIC_NAMES
    }
    assert len(outside) > 50
    assert {name for name, text in outside.items() if named.search(text)} == {
        "store/first_release.py"
    }  # Its file names.


def test_no_model_imports_another():
    for name, text in SOURCES.items():
        if name.startswith("models/"):
            assert set(re.findall(r"acpx\.models\.(\w+)", text)) <= {name.split("/")[1].removesuffix(".py")}, name
