"""The pages in a headless Chromium, which must raise no error and make no request."""

import dataclasses
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import rad
from rad.report.exhibits import Exhibit, shown_in
from rad.report.packing import packed
from rad.report.staging import drawing_of
from tests.worlds import mover, pack_of, scene_with

HOSTILE = "</script><img src=x onerror=alert(1)> $\\frac$ {{7*7}} é"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    page, complaints = browser.new_page(offline=True), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.on("request", lambda each: each.is_navigation_request() or complaints.append(each.url))
    yield lambda file: page.goto(file.as_uri()) and page
    page.close()
    assert [each for each in complaints if not str(each).startswith("data:")] == []


def painted(page):
    return page.eval_on_selector_all("#player canvas", "all => all.map(each => each.toDataURL())")


def test_open_a_clip_and_move_the_slider(visit, evaluated):
    page = visit(evaluated / "report.html")
    rows = page.locator("#list tbody tr")
    expect(rows).to_have_count(22)
    expect(rows.first).to_contain_text("collision")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")

    page.fill("#filter", "collision")
    rows.last.click()
    expect(page.locator(".label")).to_have_text(["imitation", "trained"])
    expect(page.locator(".verdict").first).to_contain_text("collision at")
    page.fill("#time", "0")
    start = painted(page)
    page.fill("#time", "20")
    expect(page.locator("#clock")).to_have_text("2.0 s")
    assert [a != b for a, b in zip(start, painted(page), strict=True)] == [True] * 8
    page.locator("#marks button").first.click()
    expect(page.locator("#ttc-now")).to_contain_text("imitation 0.0")
    page.fill("#time", "78")
    page.focus("#play")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#clock")).to_have_text("7.7 s")
    page.click("#play")
    expect(page.locator("#clock")).to_have_text("8.0 s")

    page.click("#close")
    page.fill("#filter", "")
    for first in ("0", "21"):
        page.click("th[data-key=number]")
        expect(rows.first.locator("td").first).to_have_text(first)


def test_the_page_unpacks_what_was_packed(visit, evaluated):
    drawing = drawing_of(Exhibit.of(*shown_in(evaluated)[0]), 1)
    script = """async text => {
        const { takes: [take], angle } = await unpack(text);
        const { points, span } = take.layers[1];
        return [points, span, take.camera, take.ttc, angle].map(values => [...values]);
    }"""
    found = visit(evaluated / "report.html").evaluate(script, packed(drawing))
    take = drawing.takes[0]
    wanted = take.layers[1].points, take.layers[1].span, take.camera, take.ttc, drawing.angle
    for ours, theirs in zip(wanted, found, strict=True):
        assert np.abs(ours.ravel() - theirs).max() < 0.026


def test_names_stay_text(visit, tmp_path):
    scenes = [
        dataclasses.replace(
            scene_with(mover(0, 0, 10), name=f"{HOSTILE}{n}"), family=f"{HOSTILE}{n}"
        )
        for n in range(2)
    ]
    pack, out = pack_of(tmp_path, *scenes), tmp_path / "<b>out"
    rad.evaluate(out=out, suite=pack, policy="stand-still")
    page = visit(out / "report.html")
    expect(page.locator("#section-2 td").first).to_have_text(f"{HOSTILE}0")
    page.locator("#list tbody tr").first.click()
    expect(page.locator("#clip-facts")).to_contain_text(HOSTILE)

    page = visit(rad.replay(run=out, clip=pack.clip_ids[1], out=tmp_path / "one.html"))
    expect(page.locator("#clip-title")).to_contain_text(f"{HOSTILE}1")
    expect(page.locator(".caption")).to_contain_text("only plan")
    assert rad.replay(run=out, clip=0, out=tmp_path / "one.png").exists()
