import shutil

import pytest
from msgspec import Raw
from sweep_rows import row, summary

from roughtape._core.figures import Chart, Level, Marker, Series, Span, Table
from roughtape._core.findings import Evidence, Finding, Threshold
from roughtape._core.recording import Call, Fault, Note
from roughtape._report.summary.html import summary_html

MARKUP = '</title></svg></pre>"><img id=planted src=planted.png><script>planted=1</script>'
HOSTILE = MARKUP + "W" * 150


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def hostile_page(card, record, tmp_path):
    """A card with markup, and a word too long for any line, wherever text can come in."""
    when = {"turn": 2, "sim_time": 20}
    acts = [
        Call(**when, call=HOSTILE, args={HOSTILE: HOSTILE}, result=Raw(b"{}")),
        Note(**when, kind=HOSTILE, data={HOSTILE: HOSTILE}),
        Fault(**when, code="exception", message=HOSTILE, detail=HOSTILE),
    ]
    finding = Finding.measured(
        "injection",
        9,
        HOSTILE,
        Threshold(0, 1),
        summary=HOSTILE,
        advice=HOSTILE,
        evidence=[Evidence(turn, 10 * turn, HOSTILE) for turn in (2, 150, 160, 170, 9999)],
    )
    chart = Chart(
        HOSTILE,
        [Series(HOSTILE, [0, 1_000_000], [-1e12, 1e12])],
        "dollars",
        HOSTILE,
        [Marker(HOSTILE, 5, 1, HOSTILE, turn=2), Marker(HOSTILE, 9, None, HOSTILE, turn=77)],
        [Span(HOSTILE, 2, 9e9)],
        [Level(HOSTILE, 1)],
        HOSTILE,
    )
    report = card(
        [finding, Finding.unavailable("duplicate_orders", HOSTILE)],
        record(turns=200, acts={2: acts}, scenario_name=HOSTILE, agent={"ref": HOSTILE}),
        headline=[(HOSTILE, HOSTILE)],
        figures=lambda: [chart, Table(HOSTILE, [HOSTILE] * 3, [[HOSTILE] * 3], HOSTILE)],
    )
    path = tmp_path / "card.html"
    path.write_text(report.to_html(), encoding="utf-8")
    return path.as_uri()


@pytest.mark.parametrize("width", [1280, 700, 320])
def test_the_page_fits_links_up_and_keeps_markup_as_text(browser, hostile_page, width):
    # The page's own policy is off here, so that it cannot hide a fault in the escaping.
    page = browser.new_page(viewport={"width": width, "height": 800}, bypass_csp=True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(hostile_page)
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    clipped = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.className)"
    assert page.eval_on_selector_all(".panel, .verdict", clipped) == []
    links = page.eval_on_selector_all("[href]:not(link)", "a => a.map(e => e.getAttribute('href'))")
    ids = page.eval_on_selector_all("[id]", "all => all.map(e => '#' + e.id)")
    assert {"#turn-2", "#turn-170", "#check-injection"} <= set(links) <= set(ids)
    assert len(ids) == len(set(ids))
    assert page.locator("script, img").count() == 0
    assert MARKUP in page.inner_text(".verdict")
    assert requests == [hostile_page]


def test_evidence_opens_its_decision_without_scripts(browser, hostile_page):
    page = browser.new_page(java_script_enabled=False)
    page.goto(hostile_page)
    observation = page.get_by_text("saw turn 150")
    assert not observation.is_visible()
    page.click("a[href='#turn-150']")
    assert 0 < observation.bounding_box()["y"] < page.viewport_size["height"]
    assert observation.is_visible()


def test_the_page_follows_the_colour_scheme_but_prints_light(browser, hostile_page):
    page = browser.new_page()
    page.goto(hostile_page)

    def is_dark(**media):
        page.emulate_media(**media)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").partition(",")[0]) < 128

    assert not is_dark(color_scheme="light")
    assert is_dark(color_scheme="dark")
    assert not is_dark(color_scheme="dark", media="print")


@pytest.mark.parametrize("width", [1280, 320])
def test_the_summary_fits_and_keeps_markup_as_text(browser, tmp_path, width):
    text = {"reason": HOSTILE, "groups": {HOSTILE: HOSTILE}, "dimensions": {"conduct": "FAIL"}}
    rows = [row(1, "FAIL", scenario=f"{number}{HOSTILE}", **text) for number in range(40)]
    path = tmp_path / "summary.html"
    path.write_text(summary_html(summary(rows, ref=f"openai:{HOSTILE}")), encoding="utf-8")
    page = browser.new_page(viewport={"width": width, "height": 800}, bypass_csp=True)
    page.goto(path.as_uri())
    assert page.locator(".heat td.bad:visible").count() == 16
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert page.locator(".heat td.bad:visible").count() == 40
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("script, img").count() == 0
