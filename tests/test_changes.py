"""`changes`: the values before and after, what a row is related to, and what is notable."""

import random

import brute
import polars as pl
import pytest
from samples import near_kit, random_baskets, store_of
from typer.testing import CliRunner

from idpi_store import Store
from idpi_store.cli.main import app


def values(baskets, measure, items):
    data = brute.Data(baskets)
    if not all(data.support((item,)) for item in items):
        return 0, None
    fcv = min(data.correlation(measure, subset) for subset in brute.subsets(items, 2))
    return data.support(tuple(items)), pytest.approx(fcv, rel=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_the_values_before_and_after_equal_brute_force(seed):
    measure, threshold = [("likelihood-ratio", 2), ("leverage", 0.02), ("bcpnn", 0.3)][seed % 3]
    first, second = random_baskets(seed, 130), random_baskets(seed + 100, 64, n_items=9)
    store, n_rows = store_of(first), 0
    store.mine(threshold, measure=measure)
    for update, before, after in [
        (lambda: store.add(second, batch="second"), first, first + second),
        (lambda: store.drop(batch="batch-1"), first + second, second),
    ]:
        update()
        rows = list(store.changes())
        for row in rows:
            assert (row.previous_support, row.previous_fcv) == values(before, measure, row.items)
            assert (row.support, row.fcv) == values(after, measure, row.items)
            others = [set(x.items) for x in rows if (x.change == "new") != (row.change == "new")]
            kin = [each for each in others if each < set(row.items) or each > set(row.items)]
            assert set(row.related) in (kin or [set()])
        n_rows += len(rows)
    assert n_rows
    assert store.verify().ok


def background(n, seed=0):
    rng = random.Random(seed)
    return [rng.sample([f"x{at}" for at in range(40)], 3) for _ in range(n)]


def changed(store):
    return {"".join(r.items): (r.change, "".join(r.related), r.notable) for r in store.changes()}


def test_a_step_across_the_threshold_is_not_notable():
    store = store_of(background(1000) + [["a", "b"]] * 20 + [["a"], ["b"]] * 30)
    store.mine(store.mine(5, max_size=2)[0].fcv - 0.01, save=True)
    assert "No notable change. 1 itemset crossed" in store.add([["a"]]).notes[0]
    assert changed(store) == {"ab": ("lost", "", False)}
    store.add([["a", "b"]] * 2 + background(20))
    assert changed(store) == {"ab": ("new", "", False)}


def test_more_of_the_same_data_is_not_notable():
    data = background(1000) + [["a", "b"]] * 20 + [["a"], ["b"]] * 30
    store = store_of(data)
    store.mine(15)
    store.add(data)
    assert changed(store) == {"ab": ("new", "", False)}


def test_a_bundle_that_comes_grows_breaks_and_goes(tmp_path):
    store = store_of(background(2000), tmp_path / "shop.db")
    store.mine(10)
    notes = store.add(background(50) + [["a", "b"]] * 10).notes
    assert notes[0] == "1 notable change: new {a, b}."
    assert changed(store) == {"ab": ("new", "", True)}
    store.add([["a", "b", "c"]] * 20, batch="with c")
    assert changed(store) == {"abc": ("new", "ab", True), "ab": ("absorbed", "abc", False)}
    printed = CliRunner().invoke(app, ["changes", str(store.path)]).stdout
    assert printed.startswith("1 notable change. 1 other itemset crossed")
    assert "0 to 20" in printed
    assert "10 to 30" not in printed
    printed = CliRunner().invoke(app, ["changes", str(store.path), "--limit", "2"]).stdout
    assert printed.index("0 to 20") < printed.index("10 to 30")
    assert printed.count("gained c") == 2
    assert "notable  change" in printed
    printed = CliRunner().invoke(app, ["changes", str(store.path), "--limit", "1"]).stdout
    assert "notable  change" not in printed
    store.drop(batch="with c")
    assert changed(store) == {"abc": ("lost", "ab", True), "ab": ("new", "abc", False)}
    assert store.sql("SELECT items FROM changes WHERE notable")["items"] == ['["a","b","c"]']
    store.add([["a"], ["b"]] * 200)
    assert changed(store) == {"ab": ("lost", "", True)}


def test_a_bundle_is_not_missed_because_the_threshold_fell_past_it():
    def night(baskets, day):
        rows = [(f"{day} {at}", item, day) for at, basket in enumerate(baskets) for item in basket]
        return pl.DataFrame(rows, ["id", "item", "day"], orient="row")

    store, columns = Store(), {"transaction": "id", "item": "item", "date": "day"}
    store.add(night(near_kit(10), "2024-01-01"), **columns, keep_days=2)
    store.add(night(background(2000), "2024-01-02"), **columns)
    before = store.mine(max_itemsets=300).details["threshold"]
    store.add(night([["a", "b"]] * 6 + background(30), "2024-01-03"), **columns)
    (bundle,) = (row for row in store.changes() if row.change == "new")
    assert (bundle.items, bundle.notable) == (["a", "b"], True)
    assert bundle.threshold == store.mine().details["threshold"] < bundle.fcv < before


def test_a_long_kit_has_its_values_too():
    kit, store = [f"part {at}" for at in range(40)], store_of(background(500))
    store.mine(10)
    store.add([kit] * 12)
    (new,) = store.changes()
    assert (new.previous_support, new.support, new.fcv) == (0, 12, store.mine()[0].fcv)
    store.add([[*kit, "box"]] * 30)
    grown, absorbed = store.changes()
    assert (absorbed.previous_fcv, absorbed.support) == (new.fcv, 42)
    assert grown.fcv == store.mine()[0].fcv
