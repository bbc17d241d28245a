"""The explorer in a real browser, and the gallery."""

import os
import shutil

import numpy as np
import pytest
from builders import evolve
from own_parts import Forage, Gated, altered
from plain import simulate

import acpx

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    if os.environ.get("ACPX_NEEDS_BROWSER"):
        assert CHROMIUM, "there is no chromium on PATH"
    else:
        pytest.importorskip("playwright")
        if not CHROMIUM:
            pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser):
    """It must raise no error, and ask for nothing but its own file."""
    page, errors, requests = browser.new_page(viewport={"width": 1200, "height": 800}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert errors == []
    assert len(requests) == 1


def shows(page, selector, text):
    page.locator(selector).filter(has_text=text).wait_for(timeout=20_000)


def colour_at(page, x, y):
    """Of the world, at shares of its width and height."""
    script = """([x, y]) => { const world = document.getElementById("world");
        return [...world.getContext("2d").getImageData(x * world.width, y * world.height, 1, 1).data].slice(0, 3) }"""
    return page.evaluate(script, [x, y])


def test_a_trial_is_picked_played_and_set_beside_a_lesioned_twin(page, command, tmp_path, no_report):
    study = evolve(feedback="during_occlusion", repeats=2, out=tmp_path)
    assert command("explore", tmp_path).exit_code == 0
    page.goto((tmp_path / "explorer.html").as_uri())
    shows(page, "#outcome", f"trials {study.best().success:.4g}")
    page.select_option("#run", "1")
    robot = study.named(page.locator("#run option:checked").inner_text().split()[0])
    replay = robot.replay()
    page.click('[data-trial="30"]')
    shows(page, "#caption", f"Trial 30: {replay.caption(30)}")
    page.fill("#moment", "3")
    shows(page, "#clock", "step 4 of 9")
    column = (replay.object_position[30, 3] + 0.5) / 20  # The object is at height 7, in a sky from -1 to 11.
    assert colour_at(page, column, 4 / 12) == [0x56, 0xB4, 0xE9] != colour_at(page, (column + 0.5) % 1, 4 / 12)
    page.fill("#moment", "7")
    shows(page, "#clock", "step 8 of 9, occluded")
    assert page.is_visible("#guesses")
    page.click("#play")
    shows(page, "#clock", "end")
    twin = robot.lesion("sensor", 0)
    page.select_option("#twin", label=f"without sensor 0 ({float(f'{twin.success:.4g}')})")
    shows(page, "#outcome", "intact")
    worse = page.locator("#grid button", has_text="▼").evaluate_all("all => all.map(each => +each.dataset.trial)")
    assert sorted(worse) == np.flatnonzero(twin.replay().score < replay.score).tolist() != []
    page.screenshot(path=tmp_path / "explorer.png")


def test_any_task_is_shown_in_a_notebooks_frame_and_its_names_stay_text(page, tmp_path):
    task = altered(Forage, sensor_names=(MARKUP, "b", "c"))
    genome = np.random.default_rng(0).uniform(-2, 2, 48)
    robot = acpx.Robot.from_genome(genome, task=task, controller=Gated(), feedback="none", occlusion=0)
    robot.name = MARKUP
    (tmp_path / "notebook.html").write_text(robot.explore()._repr_html_(), "utf-8")
    page.goto((tmp_path / "notebook.html").as_uri())
    frame = page.frame_locator("iframe")
    frame.locator('[data-trial="1"]').click()
    shows(frame, "#caption", f"Trial 1: score {robot.replay().score[1]:.4g}")
    shows(frame, "#clock", f"step 1 of {robot.replay().steps_taken(1)}")
    assert frame.locator("#title").inner_text() == MARKUP
    assert f"without sensor 0: {MARKUP}" in frame.locator("#twin").text_content()
    assert frame.locator("img").count() == 0
    assert frame.locator("#traces").is_visible()
    assert not frame.locator("#world").is_visible()


def test_a_long_trials_signals_reach_the_page_to_three_digits(page, tmp_path):
    weights = {"output_weights": [[-2.3, -1, 1.7, 2]], "output_bias": [0.4]}
    robot = acpx.Robot(weights, "p", set={"task.steps": 200, "task.width": 7})
    page.add_init_script("written = []; CanvasRenderingContext2D.prototype.fillText = text => written.push(text)")
    page.goto(robot.explore().save(tmp_path / "long.html").as_uri())
    page.click('[data-trial="5"]')
    shows(page, "#caption", "Trial 5")
    page.evaluate("written = []")
    page.fill("#moment", "40")
    shows(page, "#clock", "step 81 of 200")
    written = page.evaluate("written")
    page.set_viewport_size({"width": 120, "height": 400})
    page.evaluate("onresize()")  # With no room to draw in, it must still return.
    assert float(written[written.index("move") - 1]) == pytest.approx(robot.replay().motors[5, 80, 0], abs=0.011)


def test_the_gallerys_robots_are_as_good_as_it_says():
    gallery = acpx.gallery()
    assert list(gallery) == ["mlp", "mlp-blind-5", "rnn", "markov", "ctrnn"]
    correct = {name: simulate(gallery[name].weights, gallery[name].settings)[1].sum() for name in list(gallery)[:3]}
    assert correct == {"mlp": 76, "mlp-blind-5": 76, "rnn": 80}
    assert gallery["markov"].success == 126 / 128
    assert gallery["ctrnn"].success > 0.999
    assert gallery["mlp"].success == correct["mlp"] / 80
