"""The report, driven in headless Chromium."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

from idpi_store import Store

HOSTILE = [
    "</script><script>document.title = 'broken'</script>",
    '<img src="x" onerror="document.title = 1">',
    "<!-- $data ${script} &amp; \\u003c",
    "__proto__",
]


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    if chromium is None:
        stop = pytest.fail if os.environ.get("IDPI_REQUIRE_BROWSER") else pytest.skip
        stop("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A page that must log nothing and load nothing but the report."""
    faults: list[object] = []
    with browser.new_context(offline=True) as context:
        tab = context.new_page()
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda r: None if r.is_navigation_request() else faults.append(r.url))
        yield tab
    assert faults == []


@pytest.fixture
def shop() -> Store:
    store = Store()
    store.demo()
    return store


def visit(page: Page, store: Store, folder: Path, **options: Any) -> None:
    store.report(folder / "report.html", **options)
    page.goto((folder / "report.html").as_uri())


def listed(page: Page, table: str = "itemsets") -> list[list[str]]:
    """Return the itemsets of a table, turning its pages."""
    script = """table => {
        const found = [], next = document.querySelector(`#${table}-pager button:last-child`);
        while (true) {
            for (const row of document.querySelectorAll(`#${table} tbody tr`)) {
                found.push([...row.querySelectorAll(".item")].map(item => item.textContent));
            }
            if (next.hidden || next.ariaDisabled === "true") return found;
            next.click();
        }
    }"""
    return list(page.evaluate(script, table))


@pytest.mark.parametrize(
    ("measure", "saved", "lowest"), [("likelihood-ratio", 8, 0.8), ("leverage", 0.002, 0.0005)]
)
def test_the_slider_shows_what_mine_finds(
    page: Page, shop: Store, tmp_path: Path, measure: str, saved: float, lowest: float
) -> None:
    shop.mine(saved, measure=measure)
    visit(page, shop, tmp_path, threshold=lowest)
    expect(page.locator("#threshold")).to_have_value(str(saved))
    seen = set()
    for position in range(0, 201, 20):
        page.locator("#slider").fill(str(position))
        threshold = float(page.locator("#threshold").input_value())
        found = shop.mine(threshold, measure=measure)["items"]
        assert listed(page) == found
        expect(page.locator("#n-itemsets")).to_have_text(f"{len(found):,}")
        n_pairs = len(shop.pairs(threshold, measure=measure))
        expect(page.locator("#n-pairs")).to_have_text(f"{n_pairs:,}")
        seen.add(len(found))
    assert len(seen) > 3


def test_the_number_box_is_exact_at_the_ends_of_intervals(
    page: Page, shop: Store, tmp_path: Path
) -> None:
    visit(page, shop, tmp_path, threshold=5)
    for fcv in shop.sql("SELECT DISTINCT fcv FROM itemsets WHERE size > 2 LIMIT 4")["fcv"]:
        for threshold in (fcv, fcv * (1 + 1e-12)):
            page.locator("#threshold").fill(repr(threshold))
            assert listed(page) == shop.mine(threshold)["items"]
    page.locator("#threshold").fill("1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("This report starts at 5.")
    assert listed(page) == shop.mine(5)["items"]


def test_it_works_by_keyboard(page: Page, shop: Store, tmp_path: Path) -> None:
    found = shop.mine(5, check=True)
    visit(page, shop, tmp_path)

    def press(*keys: str) -> None:
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Tab", "Tab", "ArrowRight")
    assert float(page.locator("#threshold").input_value()) > 5
    press("Home", *["Tab"] * 5, "ArrowDown")
    expect(page.locator("#detail .members bdi")).to_have_text(found[1].items)
    expect(page.locator("#detail .observed strong")).to_have_text(f"{found[1].support:,}")
    verdict = "Productive." if found[1].productive else "Not productive."
    expect(page.locator("#detail")).to_contain_text(verdict)
    item = page.locator("#graph button").first.inner_text()
    press("Tab", "Enter")
    assert listed(page) == shop.mine(with_items=[item])["items"]


def test_search_needs_every_term(page: Page, shop: Store, tmp_path: Path) -> None:
    visit(page, shop, tmp_path, threshold=0.8)
    page.locator("#search").fill('TONI, "gin"')
    assert listed(page) == shop.mine(with_items=["gin", "tonic"])["items"] != []
    page.locator("#search").fill('"toni"')
    assert listed(page) == []


@pytest.mark.parametrize("as_labels", [False, True])
def test_hostile_names_stay_text(page: Page, tmp_path: Path, as_labels: bool) -> None:
    names = ["a", "b", "c", "d"] if as_labels else HOSTILE
    shown = HOSTILE if as_labels else sorted(HOSTILE)
    with Store(tmp_path / "<b>shop.db") as store:
        store.add([["other"]] * 60)
        store.mine(3)
        store.add(
            [names] * 20, labels=dict(zip(names, HOSTILE, strict=True)) if as_labels else None
        )
        visit(page, store, tmp_path)
    assert listed(page) == listed(page, "changes") == [shown]
    assert sorted(page.locator("#graph button").all_text_contents()) == sorted(HOSTILE)
    assert page.title().startswith("<b>shop.db")
    assert (page.locator("img, b").count(), page.locator("script").count()) == (0, 2)
    for button in range(len(HOSTILE)):
        page.locator("#graph button").nth(min(button, 1)).click()
        assert listed(page) == [shown]


def test_truncation_follows_the_threshold(page: Page, shop: Store, tmp_path: Path) -> None:
    shop.mine(5, max_size=2)
    visit(page, shop, tmp_path)
    counts = []
    for threshold in (5, max(shop.mine()["fcv"])):
        page.locator("#threshold").fill(repr(threshold))
        counts.append(sum(shop.mine(threshold, max_size=2)[:15]["truncated"]))
        expect(page.locator("#itemsets .tag")).to_have_count(counts[-1])
    assert counts[0] > counts[1]


def test_a_store_with_nothing_correlated_says_so(page: Page, tmp_path: Path) -> None:
    store = Store()
    store.add([["tea"], ["milk"]])
    visit(page, store, tmp_path, threshold=0)
    expect(page.locator("#itemsets-pager")).to_contain_text("No itemset qualifies")
