"""Right answers on public data sets, and agreement with other programs."""

import csv
import gzip

import pytest
from samples import SHARED, data_file, expected_rows, mined, needs_real_data, real_store, store_of

from idpi_store import Store

pytestmark = needs_real_data


def baskets_of(name):
    if name == "groceries":
        with data_file(name).open() as file:
            return [[item.strip() for item in row] for row in csv.reader(file)]
    with gzip.open(data_file(name), "rt") as file:
        return [line.split() for line in file]


def test_checks():
    for row in expected_rows("checks.csv"):
        verdict = real_store(row["data"]).check(row["items"].split("|"))
        assert verdict.support == int(row["support"])
        assert verdict.log10_p == pytest.approx(float(row["log10_p"]), rel=1e-9, abs=1e-12)
        assert verdict.productive == (row["productive"] == "true")
        assert verdict.non_redundant == (row["non_redundant"] == "true")


def test_mfci_counts():
    for row in expected_rows("mfci-counts.csv"):
        store, threshold = real_store(row["data"]), float(row["threshold"])
        sizes = store.mine(threshold)["size"]
        found = len(store.pairs(threshold)), len(sizes), max(sizes)
        assert found == (int(row["pairs"]), int(row["maximal"]), int(row["longest"])), row


@pytest.mark.parametrize(
    ("name", "threshold"), [("groceries", 10), ("mushroom", 100), ("retail", 50)]
)
def test_mfci_lists(name, threshold):
    found = {"|".join(r.items): (r.support, r.fcv) for r in real_store(name).mine(threshold)}
    rows = expected_rows(f"mfci-{name}-{threshold}.csv")
    assert found == {r["items"]: (int(r["support"]), pytest.approx(float(r["fcv"]))) for r in rows}


@pytest.mark.parametrize("name", ["chess", "mushroom", "retail"])
@pytest.mark.parametrize("by", ["leverage", "lift"])
def test_top_agrees_with_opus_miner(name, by):
    found, rows = real_store(name).top(100, by=by), expected_rows(f"top-{name}-{by}-100.csv")
    assert found[by] == pytest.approx([float(row["value"]) for row in rows], rel=1e-6, abs=1e-6)
    cut = found[by][-1] * (1 + 1e-6) + 1e-6
    assert {
        ("|".join(r.items), r.support, r.self_sufficient) for r in found if getattr(r, by) > cut
    } == {
        (row["items"], int(row["support"]), row["self_sufficient"] == "true")
        for row in rows
        if float(row["value"]) > cut
    }


@pytest.mark.parametrize(("name", "least"), [("retail", 30), ("mushroom", 1500), ("chess", 2400)])
@pytest.mark.parametrize("kind", ["all", "closed", "maximal", "generators"])
def test_frequent_agrees_with_pyfim(name, least, kind):
    fim = pytest.importorskip("fim")
    store = real_store(name)
    theirs = fim.fpgrowth(
        baskets_of(name), target=kind[0].replace("a", "s"), supp=-least, report="a"
    )
    ours = store.frequent(least, kind=kind)
    # pyfim leaves out an itemset that is in every transaction.
    n = store.info().n_transactions
    assert {frozenset(r.items): r.support for r in ours if r.support < n} == {
        frozenset(items): support for items, support in theirs
    }


def test_all_rules_agree_with_mlxtend():
    patterns = pytest.importorskip("mlxtend.frequent_patterns")
    import pandas as pd

    table = pd.DataFrame(
        [dict.fromkeys(basket, True) for basket in baskets_of("groceries")]
    ).notna()
    itemsets = patterns.fpgrowth(table, 39.5 / len(table), use_colnames=True)
    theirs = patterns.association_rules(itemsets, min_threshold=0.20001)
    ours = real_store("groceries").rules(all=True, min_support=40, min_confidence=0.20001)
    assert {
        (frozenset(r.antecedent), frozenset(r.consequent)): (r.lift, r.conviction) for r in ours
    } == {
        (r.antecedents, r.consequents): pytest.approx((r.lift, r.conviction))
        for r in theirs.itertuples()
    }


def test_groceries_with_a_kit():
    kit = [f"part {i:02}" for i in range(25)]
    found = store_of(baskets_of("groceries") + [kit] * 12).mine(10)
    assert len(found) == 35
    assert kit in found["items"]


def test_movielens_finds_the_trilogy_by_name():
    store, folder = Store(), SHARED / "data" / "movielens"
    store.add(
        folder / "ratings.csv", transaction="userId", item="movieId", labels=folder / "movies.csv"
    )
    found = store.mine(25)
    (trilogy,) = [row for row in found if row.size == 3]
    assert (len(found), trilogy.support, round(trilogy.fcv, 5)) == (7, 154, 31.22205)
    assert all(label.startswith("Lord of the Rings") for label in trilogy.labels)


def test_retail_in_thirty_nights(tmp_path):
    baskets, path = baskets_of("retail"), tmp_path / "s.db"
    size = -(-len(baskets) // 30)
    for night in range(30):
        with Store(path) as store:
            store.add(baskets[night * size : (night + 1) * size])
            if night == 0:
                store.mine(20)
                store.check(["39", "48"], save="pair")
    with Store(path) as store:
        assert mined(store.mine()) == mined(real_store("retail").mine(20))
        assert store.sql("SELECT support FROM checks")["support"] == [29142]
        assert store.verify().ok
