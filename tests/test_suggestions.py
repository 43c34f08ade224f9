"""`suggest` against its definition in docs/methods.md, and its figures against counting."""

import gc
import json
import random
from collections import Counter

import brute
import numpy as np
import pytest
from samples import SHARED, needs_real_data, random_baskets, store_of
from test_cli import idpi

from idpi_store import Store
from idpi_store.errors import TimeLimitError, UnknownItemError, UsageError
from idpi_store.mining import suggest as suggesting

SHOP = (
    [["flour", "sugar", "eggs"]] * 30 + [["tea", "milk"]] * 20 + [["bread"]] * 60 + [["tea"]] * 10
)


def skewed_baskets(seed, n=400, n_items=160):
    """Return baskets over so many items that most are rare, and many supports are equal."""
    rng, items = random.Random(seed), [f"i{i}" for i in range(n_items)]
    weights = [1 / (i + 2) for i in range(n_items)]
    sizes = rng.choices([0, 1, 2, 4, 8, 60], [1, 10, 10, 10, 10, 1], k=n)
    return [sorted(set(rng.choices(items, weights, k=size))) for size in sizes]


def defined_parts(baskets, n_regressed):
    """Return the items by rank, and a function from a basket to what each adds to each score."""
    supports = Counter(item for basket in baskets for item in basket)
    items = sorted(supports, key=lambda item: (-supports[item], item))
    ones = np.array([[item in basket for item in items] for basket in baskets if basket], float)
    sizes, shares = ones.sum(axis=1, keepdims=True), ones.sum(axis=0) / len(baskets)
    regression, head = np.zeros((len(items), len(items))), ones[:, :n_regressed]
    gram = head.T @ (head / np.sqrt(sizes))
    for target in range(len(gram)):
        rest = np.delete(np.arange(len(gram)), target)
        ridged = gram[np.ix_(rest, rest)] + 7 * np.eye(len(rest))
        fit = np.linalg.solve(ridged, gram[rest, target])
        regression[rest, target] = np.where(gram[rest, target] > 0, fit, fit.clip(max=0))
    # Weights are rounded up to 22 bits, which settles near ties for the last rule.
    weights, rules = ones.T @ (ones * np.ceil(2**22 / sizes)) / 2**22, np.zeros_like(regression)
    for i, line in enumerate(weights):
        others = [j for j in np.argsort(-line.astype("f4"), kind="stable") if j != i and line[j]]
        for j in others[:32]:
            rules[i, j] = line[j] / (line[i] + 1) * (shares[i] / shares[j]) ** 0.25
            rules[i, j] += (shares[i] * shares[j]) ** 0.5 / 2

    def parts(basket):
        held = sorted(map(items.index, basket))
        within = np.maximum.outer(held, range(len(items))) < n_regressed
        values = rules[held] * 2 / np.where(within, len(held), len(held) ** 0.5)
        strongest = np.arange(len(held))[:, None] == values.argmax(axis=0)
        lines = regression[held] + values * strongest
        return {items[i]: dict(zip(items, lines[at], strict=True)) for at, i in enumerate(held)}

    return items, parts


def rows_by_basket(results, n):
    rows = [[] for _ in range(n)]
    for record in results.records():
        rows[record.pop("basket")].append(record)
    return rows


@pytest.fixture(params=[2000, 25])
def n_regressed(request, monkeypatch):
    """With few items in the regression, small data reaches what large catalogues do."""
    monkeypatch.setattr(suggesting, "_REGRESSED", request.param)
    return request.param


@pytest.mark.parametrize("seed", range(3))
def test_scores_order_and_reasons_follow_the_definition(seed, n_regressed):
    baskets = skewed_baskets(seed)
    items, parts_of = defined_parts(baskets, n_regressed)
    asked = [basket for basket in baskets[:40] if basket] + [[item] for item in items[::10]]
    found = store_of(baskets).suggest_many(asked, k=1000)
    for basket, rows in zip(asked, rows_by_basket(found, len(asked)), strict=True):
        parts = parts_of(basket)
        assert sorted(row["item"] for row in rows) == sorted(set(items) - set(basket))
        assert rows == sorted(rows, key=lambda row: (-row["score"], items.index(row["item"])))
        for row in rows:
            added = {held: parts[held][row["item"]] for held in basket}
            assert row["score"] == pytest.approx(max(sum(added.values()), 0), abs=1e-4)
            if row["score"] > 0:
                [reason] = row["antecedent"]
                assert added[reason] == pytest.approx(max(added.values()), abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_every_figure_can_be_counted(seed, n_regressed):
    baskets = (skewed_baskets if seed % 2 else random_baskets)(seed)
    data = brute.Data(baskets)
    asked = [*baskets[:15], *([item] for item in data.items[::7]), [], data.items]
    found = store_of(baskets).suggest_many(asked, k=150)
    assert len(found) > 0
    for row in found:
        basket = asked[row.basket]
        both, given = data.support((*row.antecedent, row.item)), data.support(tuple(row.antecedent))
        assert set(row.antecedent) <= set(basket) - {row.item}
        assert (row.support, row.antecedent_support, row.confidence) == (both, given, both / given)
        assert row.lift == pytest.approx(both * data.n / given / data.support((row.item,)))
        assert both > 0
        if len(basket) == 1 and data.support((*basket, row.item)):
            assert row.antecedent == basket


def test_an_answer_depends_on_neither_company_nor_the_order_of_loading(n_regressed):
    baskets, rng = skewed_baskets(7), random.Random(7)
    asked, other = baskets[:60] * 40, Store()
    shuffled = [rng.sample(basket, len(basket)) for basket in rng.sample(baskets, len(baskets))]
    for batch in (shuffled[:350], shuffled[350:]):
        other.add(batch)
        other.suggest(batch[0])
    many = rows_by_basket(store_of(baskets).suggest_many(asked), len(asked))
    assert many == many[:60] * 40
    for basket, rows in zip(asked[:60], many, strict=False):
        assert list(other.suggest(basket[::-1] * 2).records()) == rows
        assert list(other.suggest(basket, k=3).records()) == rows[:3]


def test_without_only_strikes_items_from_the_list(n_regressed):
    baskets = skewed_baskets(8)
    store = store_of(baskets)
    for basket in baskets[:30]:
        whole = store.suggest(basket, k=1000).records()
        kept = [row for row in whole if row["item"] != "i0" and row["item"][:2] != "i1"]
        assert list(store.suggest(basket, without=["i0", "i1*"]).records()) == kept[:10]
    assert len(store.suggest(["i0"], without="i*")) == 0


def test_a_selection_answers_as_a_store_of_its_own():
    baskets, store = skewed_baskets(9), store_of([["postage", "i0"]] * 50)
    store.add(baskets)
    found = store.suggest_many(baskets[:30], where="batch=batch-2", without="postage")
    assert list(found.records()) == list(store_of(baskets).suggest_many(baskets[:30]).records())


def test_a_basket_never_seen():
    found = store_of(SHOP).suggest(["flour", "tea", "caviar"], allow_unknown=True)
    assert found["item"] == ["eggs", "sugar", "milk", "bread"]
    assert found["antecedent"] == [["flour"], ["flour"], ["tea"], []]
    assert found.notes == ["Unknown, and left out: {caviar}."]
    assert "basket" not in found.fields


def test_unknown_items_leave_the_other_baskets_in_place():
    store, strange = store_of([*SHOP, [7, "tea"]]), [f"x{i}" for i in range(12)]
    found = store.suggest_many([["x0", "TEA"], strange, (7,), {"flour"}], k=1, allow_unknown=True)
    assert found["item"] == ["milk", "bread", "tea", "eggs"]
    assert found["basket"] == [0, 1, 2, 3]
    assert found.notes[0].endswith("x9} and 2 others.")
    with pytest.raises(UnknownItemError, match=r'Basket 2: No item "mlik".*"milk"'):
        store.suggest_many([["tea"], ["tea", "mlik"]])


def test_bad_input_and_nothing_to_suggest():
    store = store_of(SHOP)
    with pytest.raises(UsageError, match="each basket as a list"):
        store.suggest_many(["tea", "milk"])
    with pytest.raises(UnknownItemError):
        store.suggest(["tea"], without="postage")
    with pytest.raises(UsageError, match="from 1 up"):
        store.suggest(["tea"], k=0)
    with pytest.raises(TimeLimitError):
        store.suggest(["tea"], time_limit=1e-9)
    assert len(store.suggest_many([])) == 0
    assert len(store_of([["tea"]]).suggest("tea")) == len(store_of([[]]).suggest([])) == 0


def test_the_fit_goes_with_the_data():
    store = store_of(SHOP)
    assert store.suggest("tea")[0].item == "milk"
    gc.collect()
    n_kept = len(suggesting._models)
    store.add([["tea", "lemon"]] * 50)
    assert store.suggest("tea")[0].item == "lemon"
    store.close()
    gc.collect()
    assert len(suggesting._models) == n_kept - 1


def test_a_file_of_baskets(tmp_path):
    path, file = tmp_path / "shop.db", tmp_path / "baskets.txt"
    store_of(SHOP, path).close()
    file.write_text("tea\n\nflour,eggs\nmilk\n")
    words = "suggest", path, "--baskets", file, "-k", 1
    rows = json.loads(idpi(*words, "--without", "te*", "--format", "json").stdout)
    assert [(r["basket"], r["item"]) for r in rows] == [(0, "milk"), (1, "sugar"), (2, "bread")]
    assert len(json.loads(idpi(*words, "--limit", 9, "--format", "json").stdout)) == 3
    assert "either" in idpi(*words, "tea", status=2).stderr
    assert "either" in idpi("suggest", path, status=2).stderr
    file.write_text("tea\n\ncaviar\n")
    with pytest.raises(UnknownItemError, match="line 3"):
        Store(path).suggest_many(file)


@needs_real_data
def test_coffee_shows_its_share_of_the_baskets_with_tea():
    store = Store()
    store.add(SHARED / "data" / "BreadBasket_DMS.csv", transaction="Transaction", item="Item")
    best = store.suggest("Tea")[0]
    assert (best.item, best.antecedent, round(best.confidence, 3)) == ("Coffee", ["Tea"], 0.35)


@needs_real_data
def test_neither_postage_nor_a_best_seller_is_on_most_product_pages():
    store = Store()
    store.add(SHARED / "data" / "online_retail.csv.gz", transaction="InvoiceNo", item="StockCode")
    items = store.items()["item"]
    pages = Counter(store.suggest_many([item] for item in items)["item"])
    assert pages["DOT"] + pages["POST"] < 0.15 * len(items)
    assert max(pages.values()) < 0.2 * len(items)


@pytest.mark.parametrize("text", ["tea;jam\nA|B\nx\n", "tea\tjam\nA|B\nx\n"])
def test_a_file_of_mostly_single_items_keeps_its_separator_and_its_names(text, tmp_path):
    store = Store()
    store.add([["tea", "jam", "milk"], ["A|B", "x"]] * 5)
    (path := tmp_path / "baskets.txt").write_text(text)
    expected = store.suggest_many([["tea", "jam"], ["A|B"], ["x"]])
    assert list(store.suggest_many(path)) == list(expected)


def test_nothing_to_suggest_prints_nothing_and_keeps_its_types(capfd):
    store = Store()
    store.add([[], []])
    found = store.suggest("a", allow_unknown=True).to_polars()
    assert (len(found), str(found["item"].dtype), capfd.readouterr().out) == (0, "String", "")
