"""The notebooks and the manual's examples run, and the manual has every setting."""

import re
import shlex

import matplotlib.pyplot as plt
import nbformat
import pytest
from builders import ROOT
from nbclient import NotebookClient

from acpx.models.pigeon.settings import resolve_pigeons
from acpx.settings.parts import Parts
from acpx.settings.registry import PARTS, TASK
from acpx.settings.robots import resolve_robots

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def shortened(code):
    return re.sub(r"generations=\d+", "generations=10", code)


@pytest.mark.parametrize("name", [path.stem for path in sorted((ROOT / "notebooks").glob("*.ipynb"))])
@pytest.mark.manual
def test_a_notebook_is_stored_without_outputs_and_draws_its_figures(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    for cell in notebook.cells:
        cell.source = shortened(cell.source)
    client = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}})
    client.comm_open_handlers.clear()  # Its imitation of a widget's output can hang (nbclient issue 312).
    client.execute()
    text = nbformat.writes(notebook)
    assert text.count("image/png") >= 3
    assert '"ename"' not in text  # A slider's errors are shown, and not raised.
    assert not list(tmp_path.iterdir())


@pytest.mark.manual
@pytest.mark.optimised
def test_the_python_of_the_tour_and_of_the_search_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for page in ("tour.md", "searching.md"):
        for code in blocks(ROOT / "docs" / page, "python"):
            exec(shortened(code), names)
    plt.close("all")
    assert 0.5 < names["robot"].success <= 1
    assert names["blind"].table["occlusion"].tolist() == [5, 5, 5]


def test_the_manuals_studies_are_valid(command):
    pages = [page for page in PAGES if page.name != "extending.md"]
    lines = [
        shlex.split(line, comments=True) for page in pages for code in blocks(page, "sh") for line in code.splitlines()
    ]
    studies = [words[1:] for words in lines if words[:2] in (["acpx", "evolve"], ["acpx", "pigeon"])]
    studies = [words for words in studies if "--from" not in words]  # It needs an earlier study's folder.
    assert len(studies) > 5
    for words in studies:
        assert command(*words, "--dry-run").exit_code == 0, words


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    known = resolve_robots({}, Parts()).known | resolve_pigeons({}, Parts()).known
    known |= {key for task in PARTS[TASK] for key in resolve_robots({TASK: task}, Parts()).known}
    assert {key for key in known if f"`{key}`" not in manual} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
