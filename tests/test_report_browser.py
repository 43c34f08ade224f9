"""The report, driven in headless Chromium and Firefox."""

import csv
import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from samples import dated_shop, store_of

from idpi_store import Store

HOSTILE = [
    "</script><script>document.title = 'broken'</script>",
    '<img src="x" onerror="document.title = 1">',
    "<!-- $data ${script} &amp; \\u003c #a?b=%2C+",
    "__proto__",
]
TITLES = [
    "GREEN REGENCY TEACUP AND SAUCER",
    "Matrix, The (1999)",
    "PINK  POLKADOT CUP",
    "Crème brûlée",
    "50'S berries",
    "HANGING HEART",
    "Rocky II (1979)",
    "Rocky (2006)",
]


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, downloads):
    names = {"chromium": ["chromium"], "firefox": ["firefox-esr", "firefox"]}[request.param]
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        stop = pytest.fail if os.environ.get("IDPI_REQUIRE_BROWSER") else pytest.skip
        stop(f"There is no {request.param} on PATH.")
    options = {"args": ["--disable-gpu"]} if "chromium" in names else {"channel": "moz-firefox"}
    with sync_playwright() as playwright:
        launched = getattr(playwright, request.param).launch(
            executable_path=path, downloads_path=downloads, **options
        )
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A page that must log nothing and load nothing but the report."""
    faults = []
    with browser.new_context() as context:
        tab = context.new_page()
        tab.set_default_timeout(20_000)
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda r: re.match("file:|blob:", r.url) or faults.append(r.url))
        yield tab
    assert faults == []


@pytest.fixture
def visit(page, tmp_path):
    def go(store, address="", **options):
        store.report(tmp_path / "report.html", **options)
        page.goto((tmp_path / "report.html").as_uri() + address)

    return go


@pytest.fixture
def shop():
    return dated_shop()


def listed(page, name):
    """Return the items in each row of a list, turning its pages."""
    script = """name => {
        const found = [], list = document.getElementById(`list-${name}`);
        const [previous, next] = list.querySelectorAll(".pager button");
        while (!list.hidden && previous.ariaDisabled === "false") previous.click();
        while (!list.hidden) {
            for (const row of list.querySelectorAll(":scope > ol > li")) {
                const names = row.querySelector(".names").querySelectorAll(".item");
                found.push([...names].map(item => item.textContent));
            }
            if (next.ariaDisabled === "true") break;
            next.click();
        }
        return found;
    }"""
    return page.evaluate(script, name)


def type_threshold(page, text):
    page.locator("#threshold").press("Control+a")
    page.keyboard.type(text)


@pytest.fixture
def downloaded(page, downloads):
    def rows(section):
        # Playwright is not told of Firefox's downloads.
        page.locator(section).get_by_text("Download CSV").click()
        for _ in range(400):
            files = list(downloads.iterdir())
            if len(files) == 1 and files[0].suffix in ("", ".csv") and files[0].stat().st_size:
                text = files[0].read_text(encoding="utf-8-sig")
                files[0].unlink()
                return list(csv.DictReader(text.splitlines()))
            page.wait_for_timeout(50)
        pytest.fail("Nothing was downloaded.")

    return rows


def test_it_opens_on_the_findings_and_leads_to_an_item_and_its_group(page, visit, shop, downloaded):
    shop.mine(10)
    shop.add([["kite", "string"]] * 40)
    visit(shop)
    headings = ["Groups that go together", "Pairs that avoid each other", "Notable changes"]
    expect(page.locator("h2:visible")).to_have_text(headings)
    groups = shop.groups()
    assert listed(page, "groups") == groups["items"]
    assert listed(page, "apart") == shop.apart()["items"] != []
    expect(page.locator("#list-news li")).to_contain_text(
        ["40 baskets in all. The update added 40."]
    )
    tea = shop.groups(with_items="tea")[0]
    page.locator("#list-apart").get_by_role("link", name="tea").click()
    assert page.url.endswith("#item?name=tea")
    assert [listed(page, name) for name in ("groups", "pairs", "apart")] == [
        [["honey", "tea"]],
        [["honey"]],
        [["coffee"]],
    ]
    says = f"Together in {tea.support} baskets, {tea.lift:.1f} times as often as expected."
    expect(page.locator("#list-groups .says")).to_have_text(says)
    page.locator("#list-groups .title").click()
    months = [month for month in shop.check(["honey", "tea"], per="month") if month.per]
    rows = [row for row in downloaded("#trend") if row["share"]]
    assert [(row["month"], int(row["support"])) for row in rows] == [
        (m.per, m.support) for m in months
    ]
    expect(page.locator("#trend")).to_contain_text(
        f"Commonest in {max(months, key=lambda m: m.share).per}"
    )
    page.get_by_role("link", name="Graph").click()
    drawn = page.locator("#list-graph li")
    for at, core in enumerate(groups["items"]):
        expect(drawn.nth(at).locator(".family a")).to_have_text(core)
        expect(drawn.nth(at).locator("line")).to_have_count(len(core) * (len(core) - 1) // 2)
    colours = drawn.evaluate_all("rows => rows.map(row => getComputedStyle(row).backgroundColor)")
    assert len(set(colours)) == len(groups)


def test_a_comparison_is_on_the_opening_view(page, visit, shop):
    visit(shop, where="shop=north", against="shop=south")
    for by in ("tie", "share"):
        found = shop.compare("shop=north", "shop=south", by=by)
        assert listed(page, f"by_{by}") == found["items"]
    expect(page.locator("h2:visible").first).to_contain_text("Comparison")
    last = found[-1]
    says = f"in {100 * max(last.share, last.other_share):.3g}% of baskets, against "
    expect(page.locator("#list-by_share .says").last).to_contain_text(says)


def test_an_infinite_tie_has_the_longer_bar_and_downloads(page, visit, downloaded):
    store = Store()
    store.add([["gin", "tonic"], ["tea", "jam"], ["tea"], ["jam"], ["egg", "ham"]] * 60, batch="a")
    store.add([["gin", "tonic"], ["gin", "tea"], ["tonic", "jam"], ["egg", "ham"]] * 60, batch="b")
    visit(store, "#findings?search=gin,tonic", where="batch=a", adjust="none")
    bars = page.locator("#list-by_tie .bars div div")
    assert bars.evaluate_all("bars => bars.map(bar => bar.style.width)") == ["100%", "50%"]
    assert downloaded("#list-by_tie")[0]["tie where batch=a"] == "inf"


@pytest.mark.parametrize(
    ("measure", "saved", "lowest"), [("likelihood-ratio", 8, 0.8), ("leverage", 0.002, 0.0005)]
)
def test_the_slider_shows_what_mine_finds(page, visit, shop, measure, saved, lowest):
    shop.mine(saved, measure=measure)
    visit(shop, "#itemsets", threshold=lowest)
    expect(page.locator("#threshold")).to_have_value(str(saved))
    seen = set()
    for position in range(0, 201, 40):
        page.locator("#slider").fill(str(position))
        threshold = float(page.locator("#threshold").input_value())
        found = shop.mine(threshold, measure=measure)["items"]
        assert listed(page, "itemsets") == found
        expect(page.locator("#n-itemsets")).to_contain_text(f"{len(found):,} maximal")
        n_pairs = len(shop.pairs(threshold, measure=measure))
        expect(page.locator("#n-pairs")).to_contain_text(f"{n_pairs:,} correlated")
        seen.add(len(found))
    assert len(seen) > 2


def test_the_number_box_is_exact_and_finds_a_score_as_it_is_shown(page, visit, shop):
    visit(shop, "#itemsets", threshold=0.02)
    for fcv in shop.sql("SELECT DISTINCT fcv FROM itemsets WHERE size > 2 LIMIT 2")["fcv"]:
        for threshold in (fcv, fcv * (1 + 1e-12)):
            type_threshold(page, repr(threshold))
            assert listed(page, "itemsets") == shop.mine(threshold)["items"]
    type_threshold(page, "0.01")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("This page starts at 0.02.")
    assert len(listed(page, "itemsets")) > 15
    rows = page.locator("#list-itemsets li")
    shown = zip(
        rows.locator(".names").all_text_contents(),
        rows.locator(".score").all_text_contents(),
        strict=True,
    )
    for names, score in list(shown)[:4]:
        type_threshold(page, score)
        expect(rows.filter(has=page.locator("mark")).locator(".names")).to_contain_text([names])


def test_the_address_holds_the_view(page, visit, shop):
    shop.mine(5.5)
    visit(shop)
    page.locator("#search").press_sequentially("gin, tonic")
    page.get_by_role("link", name="Itemsets").click()
    page.get_by_role("button", name="Why?").first.click()
    type_threshold(page, "500")
    selected = "selected=gin&selected=lemons&selected=tonic"
    assert page.url.endswith(f"#itemsets?search=gin,+tonic&{selected}&threshold=500")
    page.reload()
    expect(page.locator("#threshold")).to_have_value("500")
    expect(page.locator("#search")).to_have_value("gin, tonic")
    expect(page.locator("#pinned")).to_contain_text(
        "score is below this threshold:gin, lemons, tonic"
    )
    page.evaluate("history.back()")
    expect(page.locator("#threshold")).to_have_value("5.5")
    expect(page.locator("#slider")).to_have_value("0")
    expect(page.locator("#list-itemsets > ol .selected")).to_be_visible()
    page.evaluate("history.go(-3)")
    expect(page.locator("#search")).to_have_value("")
    assert listed(page, "groups") == shop.groups()["items"]
    for address in ("#nowhere?%", "#itemsets?threshold=x&sort=y&itemsets-page=-4&selected=z"):
        page.evaluate("address => location.hash = address", address)
    expect(page.locator("#threshold")).to_be_visible()
    assert listed(page, "itemsets") == shop.mine()["items"]


def test_keys_move_the_selection_whose_bars_and_sentence_agree(page, visit, shop):
    visit(shop, "#itemsets", threshold=1)
    page.get_by_role("button", name="Why?").first.focus()
    for key, found in zip(
        ["Enter", "ArrowDown", "ArrowDown", "ArrowDown"], shop.mine(1), strict=False
    ):
        page.keyboard.press(key)
        expect(page.locator(".selected .item")).to_have_text(found.items)
        says = page.locator(".selected .says").inner_text()
        explanation = shop.check(found.items, correction="layered").explanation
        explanation = explanation.replace("transaction", "basket")
        assert says.split(" is ", 1)[1] == re.sub(
            r"{([^,}]+)}", r"\1", explanation.split(" is ", 1)[1]
        )
        figures = [
            each.split()[0] for each in page.locator(".selected .bars span").all_inner_texts()
        ]
        assert len(figures) == 3
        assert all(f" {figure} " in says for figure in figures)
    page.keyboard.press("End")
    expect(page.locator(".selected .item")).to_have_text(shop.mine(1)[-1].items)


def test_search_forgives_order_spacing_punctuation_case_and_number(page, visit):
    store = store_of([["1", "2"]] * 30 + [["3", "gin"]] * 30 + [[name] for name in "45678"] * 20)
    store.add(labels=dict(zip("12345678", TITLES, strict=True)))
    visit(store)
    for text, title, marks in [
        ("Regency teacups", 0, ["REGENCY", "TEACUP"]),
        ("tea-cups, regency", 0, ["REGENCY", "TEA", "CUP"]),
        ("The Matrix", 1, ["Matrix"]),
        ("pink polka dot cup", 2, ["PINK", "POLKA", "DOT", "CUP"]),
        ("pinkpolkadot", 2, ["PINK  POLKADOT"]),
        ("CREME BRULEE", 3, ["Crème", "brûlée"]),
        ("50s berry", 4, ["50'S", "berries"]),
        ("the rocky 2", 6, ["Rocky", "II"]),
        ("angi", 5, ["ANGI"]),
    ]:
        page.locator("#search").fill(text)
        assert listed(page, "matches") == [[TITLES[title]]]
        assert page.locator("#list-matches mark").all_text_contents() == marks
    split = "No one item matches, so this is taken as 2 items"
    for text, outcome in [
        ("gin", "1 item matches: in 1 group, and in 1 pair that goes together."),
        ("matrix teacup", f"{split}: in 1 group together, and in 1 pair that goes together."),
        ("matrix, gin", f"{split}: in no group together."),
        ("hearts", "1 item matches: in no group."),
        ("matrix 3", "No such item: none of the 9 items here matches “matrix 3”."),
        ("zebra", "No such item: none of the 9 items here matches “zebra”."),
    ]:
        page.locator("#search").fill(text)
        expect(page.locator("#outcome")).to_have_text(outcome)


def test_lists_download_whole_and_safe_for_spreadsheets(page, visit, downloaded):
    names = [["=1+1", 'a;@b "c"']] + [[f"left {at}", f"right {at}"] for at in range(10, 30)]
    store = store_of(names * 30)
    visit(store)
    rows, groups = downloaded("#list-groups"), store.groups()
    assert [row["items"] for row in rows[1:]] == list(map(" | ".join, groups["items"][1:]))
    assert (rows[0]["items"], rows[0]["support"]) == ('\'=1+1 | a\\u003b@b "c"', "30")
    page.get_by_role("link", name="Itemsets").click()
    assert [float(row["fcv"]) for row in downloaded("#list-itemsets")] == store.mine()["fcv"]


def test_names_can_be_selected_and_copied(page, visit, shop):
    visit(shop)
    first, last = (page.locator("#list-groups .core bdi").nth(at).bounding_box() for at in (0, 1))
    page.mouse.move(first["x"] - 12, first["y"] + 8)
    page.mouse.down()
    page.mouse.move(last["x"] + last["width"], last["y"] + 8, steps=4)
    page.mouse.up()
    assert "#" not in page.url
    page.keyboard.press("Control+c")
    page.evaluate("document.body.prepend(document.createElement('textarea'))")
    page.locator("textarea").press("Control+v")
    expect(page.locator("textarea")).to_have_value("basil, parmesan")


def test_on_a_phone_all_fits_and_can_be_pressed(page, visit, shop):
    shop.add(labels={"gin": "GIN" * 30, "tonic": "A VERY LONG NAME OF A TONIC WATER, IN A BOTTLE"})
    page.set_viewport_size({"width": 360, "height": 640})
    visit(shop, where="shop=north", threshold=0.1)
    faults = """() => [...document.querySelectorAll("html, body *")].filter(node => {
        const { width, height } = node.getBoundingClientRect();
        if (!node.checkVisibility()) return false;
        if (node.matches("a,button,input,summary") && Math.min(width, height) < 43.9) return true;
        const scrolls = /auto|scroll/.test(getComputedStyle(node).overflow);
        return scrolls || node.getBoundingClientRect().right > innerWidth;
    }).map(node => node.outerHTML.slice(0, 80))"""
    for address in ("#findings", "#graph", "#item?name=gin", "#group?of=gin", "#itemsets"):
        page.evaluate("address => location.hash = address", address)
        expect(page.locator("body")).to_have_class(f"{address[1:].split('?')[0]}-view")
        assert page.evaluate(faults) == []
    page.locator("#list-itemsets li").nth(9).locator(".item").first.click()
    expect(page.locator(".selected .says")).to_be_in_viewport(ratio=1)
    assert page.evaluate(faults) == []


@pytest.mark.parametrize("as_labels", [False, True])
def test_hostile_names_stay_text(page, visit, tmp_path, as_labels):
    names = ["a", "b", "c", "d"] if as_labels else HOSTILE
    shown = HOSTILE if as_labels else sorted(HOSTILE)
    with Store(tmp_path / "<b>shop.db") as store:
        store.add([[f"other {at}" for at in range(4)]] * 60)
        store.mine(3)
        store.add(
            [names] * 20, labels=dict(zip(names, HOSTILE, strict=True)) if as_labels else None
        )
        visit(store)
    assert shown in listed(page, "groups")
    assert shown in listed(page, "news")
    assert page.title().startswith("<b>shop.db")
    for name in shown:
        page.locator("#list-groups").get_by_role("link", name=name, exact=True).click()
        page.reload()
        expect(page.locator("#subject h2")).to_have_text(name)
    page.get_by_role("link", name="Itemsets that hold it").click()
    assert listed(page, "itemsets") == [shown]
    page.get_by_role("button", name="Why?").click()
    assert (page.locator("img, h1 b").count(), page.locator("script").count()) == (0, 2)


def test_truncation_follows_the_threshold(page, visit, shop):
    shop.mine(5, max_size=2)
    visit(shop, "#itemsets")
    counts = []
    for threshold in (5, max(shop.mine()["fcv"])):
        type_threshold(page, repr(threshold))
        counts.append(sum(shop.mine(threshold, max_size=2)[:15]["truncated"]))
        expect(page.locator("#list-itemsets li").filter(has_text="truncated")).to_have_count(
            counts[-1]
        )
    assert counts[0] > counts[1]


def test_a_store_with_nothing_correlated_says_so(page, visit):
    visit(store_of([["tea"], ["milk"]]), threshold=0)
    expect(page.locator("#list-groups")).to_contain_text("No items go together")
    page.get_by_role("link", name="Itemsets").click()
    expect(page.locator("#list-itemsets")).to_contain_text("No itemset qualifies")
