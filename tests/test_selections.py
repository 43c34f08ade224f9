"""A selection or a level answers as a store of only that data does."""

import json
import random
from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from samples import execute, random_baskets, store_of
from typer.testing import CliRunner

from idpi_store import Store, StoreError, UnknownItemError, UsageError
from idpi_store.cli.main import app
from idpi_store.datasets import strata

AISLES = {"a": "ab", "b": "ab", "c": "c", "d": "c", "e": "f", "zz": "unsold"}
"""Item f has no category, and shares its name with one."""
COLUMNS = {"transaction": "id", "item": "item", "date": "at", "attribute": ["Shop", "age"]}


class Order(NamedTuple):
    items: set
    at: datetime | None
    shop: str | None
    age: int | None
    batch: str = ""


def frame(orders):
    rows = [(key, item, *order[1:4]) for key, order in orders.items() for item in sorted(order[0])]
    schema = {"id": str, "item": str, "at": pl.Datetime, "Shop": str, "age": int}
    return pl.DataFrame(rows, schema, orient="row")


def random_orders(seed, n, first_day=0, n_days=60, prefix="o"):
    rng = random.Random(seed)
    return {
        f"{prefix}{at}": Order(
            set(basket) or {"h"},
            datetime(2020, 12, 10) + timedelta(first_day + rng.random() * n_days // (1 / 24) / 24),
            rng.choice(["north", "south", "Old Town", None]),
            rng.choice([9, 10, 35, 100]),
        )
        for at, basket in enumerate(random_baskets(seed, n))
    }


def shop(seed=1, n=400, path=None):
    store, orders = Store(path), random_orders(seed, n)
    store.add(frame(orders), **COLUMNS, categories={"aisle": AISLES})
    return store, orders


def conditions(orders):
    """Return conditions, each with a function of an order and its size that says the same."""
    newest = max(order.at for order in orders.values()).date()
    one = orders[min(orders)]
    week = "{}-W{:02}".format(*one.at.isocalendar())
    return [
        (["shop=NORTH"], lambda o, _: o.shop == "north"),
        (["Shop=north", "shop = old town"], lambda o, _: o.shop in ("north", "Old Town")),
        (["shop!=north", "shop!="], lambda o, _: o.shop not in ("north", None)),
        (["shop="], lambda o, _: o.shop is None),
        (["shop=n..p"], lambda o, _: o.shop in ("north", "Old Town")),
        (["age=10..99", "shop!=south"], lambda o, _: o.age in (10, 35) and o.shop != "south"),
        (["age=..9.5", "age=35.0"], lambda o, _: o.age in (9, 35)),
        ([f"batch={one.batch}"], lambda o, _: o.batch == one.batch),
        (["size=2..3"], lambda _, size: size in (2, 3)),
        (["size=3..", "hour=22..5"], lambda o, size: size >= 3 and not 5 < o.at.hour < 22),
        ([f"date={one.at:%F}"], lambda o, _: o.at.date() == one.at.date()),
        ([f"date=..{one.at:%F}"], lambda o, _: o.at.date() <= one.at.date()),
        ([f"year={one.at.year}"], lambda o, _: o.at.year == one.at.year),
        ([f"month={one.at:%Y-%m}"], lambda o, _: f"{o.at:%Y-%m}" == f"{one.at:%Y-%m}"),
        ([f"week={week}"], lambda o, _: o.at.isocalendar()[:2] == one.at.isocalendar()[:2]),
        (["weekday=Saturday..mon"], lambda o, _: o.at.weekday() in (5, 6, 0)),
        (["days_ago=0..6"], lambda o, _: (newest - o.at.date()).days <= 6),
        ([], lambda *_: True),
    ]


def answers(store, present, by_size, **options):
    first, without = present[:2], {"without": present[-1]}
    results = [
        store.items(**options),
        store.check_many([first, present[-3:]], subsets=True, **options),
        store.mine(1, check=True, **options),
        store.mine(**options),
        store.pairs(0.5, **options),
        store.groups(**options),
        store.top(5, **options),
        store.rules(min_support=2, **options),
        store.frequent(3, kind="closed", **options),
        store.apart(adjust="size", **options),
        store.estimate([1, 5], **options),
        store.suggest(first, **options),
    ]
    # Leaving an item out would change what a condition on size selects.
    if not by_size:
        results += [store.mine(1, **without, **options), store.groups(**without, **options)]
    return [list(each.records()) for each in results]


@pytest.mark.parametrize("seed", range(6))
def test_every_selection_equals_a_store_of_its_own_after_any_history(seed, tmp_path):
    rng, store, orders = random.Random(seed), Store(tmp_path / "shop.db"), {}
    store.add(categories={"aisle": AISLES})
    for night in range(5):
        batch = random_orders(10 * seed + night, 500, 10 * night, 20, prefix=f"{night}-")
        mode = rng.choice(["merge", "replace"])
        for key in rng.sample(sorted(orders), min(len(orders), 30)):
            new = rng.choice(list(batch.values()))
            batch[key] = new._replace(shop=orders[key].shop or new.shop, age=orders[key].age)
        store.add(frame(batch), **COLUMNS, batch=f"night {night}", on_existing=mode)
        for key, new in batch.items():
            if key in orders and mode == "merge":
                old = orders[key]
                new = new._replace(items=old.items | new.items, at=max(old.at, new.at))
                orders[key] = new._replace(batch=old.batch)
            else:
                orders.pop(key, None)
                orders[key] = new._replace(batch=f"night {night}")
        store.drop(transaction=(gone := rng.sample(sorted(orders), 20)))
        orders = {key: order for key, order in orders.items() if key not in gone}
        if night == 4:
            store.drop(before="2020-12-15")
            orders = {
                key: each for key, each in orders.items() if each.at >= datetime(2020, 12, 15)
            }
        if night == 1:
            store.mine(3, max_size=2)
            store.groups()
        for where, meets in rng.sample(conditions(orders), 3):
            level = rng.choice([None, "Aisle"])
            recoded = {
                key: sorted({AISLES.get(item, item) if level else item for item in order.items})
                for key, order in orders.items()
            }
            chosen = {
                key: items for key, items in recoded.items() if meets(orders[key], len(items))
            }
            present, options = (
                sorted(set().union(*chosen.values())),
                {"where": where, "level": level},
            )
            assert store.to_sparse(**options).transaction_ids == list(chosen)
            listed = store.transactions(present[:1], **options)
            holders = {key: items for key, items in chosen.items() if present[0] in items}
            assert dict(zip(listed["transaction_id"], listed["items"], strict=True)) == holders
            if where or level:
                info, by_size = store.info(), "size" in "".join(where)
                expected = answers(store_of(list(chosen.values())), present, by_size)
                found = answers(store, present, by_size, **options)
                # The store of its own has by then saved its first `mine`, which a bare one shows.
                expected[3] = list(store_of(list(chosen.values())).mine().records())
                assert found == expected
                assert store.info() == info
    assert store.verify().ok


def test_every_kind_of_condition_on_a_store_that_is_read_in_part(tmp_path):
    store, orders = shop(n=3000, path=tmp_path / "shop.db")
    orders = {key: order._replace(batch="batch-1") for key, order in orders.items()}
    for where, meets in conditions(orders):
        with Store(store.path) as fresh:
            found = fresh.to_sparse(where=where)
        chosen = {key: each for key, each in orders.items() if meets(each, len(each.items))}
        assert found.transaction_ids == list(chosen)
        lists = [{found.items[at] for at in np.flatnonzero(row)} for row in found.matrix.toarray()]
        assert lists == [each.items for each in chosen.values()]


def test_ranges_of_attributes_run_in_natural_order():
    bands, stores = (
        ["0-4", "5-9", "10-17", "65+", "100+", "unknown"],
        ["S1", "S2", "s3", "S10", "S11", "T1"],
    )
    ages, amounts = (
        ["5", "30", "65", "80+", "90+", "n/a"],
        ["-1", "1e-7", "0.5", "2", "1e20", "none"],
    )
    columns = {"band": bands, "store": stores, "age": ages, "amount": amounts}
    rows, store = pl.DataFrame({"id": list("uvwxyz"), "item": list("abcdef"), **columns}), Store()
    store.add(rows.reverse(), transaction="id", item="item", attribute=list(columns))
    assert {key: store.info().key_values[key] for key in columns} == columns
    for where, items in {
        "band=5-9..65+": "bcd",
        "band=65+..": "de",
        "store=S2..S10": "bcd",
        "age=65..": "cde",
        "amount=0..1": "bc",
        "amount=1..": "de",
    }.items():
        assert "".join(store.items(where=where)["item"]) == items
    with pytest.raises(UsageError, match='such as "0-4" that are not numbers'):
        store.items(where="band=18..")


def test_dates_without_times_have_no_hour():
    store = Store()
    store.add(frame({"1": Order({"a"}, datetime(2020, 1, 1), "x", 1)}), **COLUMNS)
    assert "hour" not in store.info().key_values
    with pytest.raises(UsageError, match="needs times"):
        store.items(where="hour=9..17")


def test_size_counts_the_items_that_are_not_left_out():
    store = store_of([["a", "b", "bag"]] * 3 + [["a", "c"]] * 2 + [["b", "bag"]])
    found = store.frequent(1, where="size=2", without="bag", max_size=1)
    assert dict(zip(map(tuple, found["items"]), found["support"], strict=True)) == {
        ("a",): 5,
        ("b",): 3,
        ("c",): 2,
    }


def test_a_selection_follows_a_change_of_dates_or_categories_alone():
    store = Store()
    store.add(frame({"1": Order({"a"}, datetime(2020, 1, 1), "x", 1)}), **COLUMNS)
    store.add(frame({"2": Order({"b"}, datetime(2020, 2, 1), "x", 1)}), **COLUMNS)
    assert store.items(where="month=2020-02")["item"] == ["b"]
    later = frame({"1": Order({"a"}, datetime(2020, 2, 2), "x", 1)})
    store.add(later, **COLUMNS, on_existing="merge")
    assert store.items(where="month=2020-02")["item"] == ["a", "b"]
    for category in "food", "drink":
        store.add(categories={"kind": {"a": category}})
        assert store.items(level="kind")["item"] == ["b", category]


def test_dates_before_1970_and_undated_transactions():
    store, moments = (
        Store(),
        [datetime(1969, 12, 31, 23), datetime(1970, 1, 1), datetime(2200, 3, 1)],
    )
    store.add(frame({str(at): Order({"a", "b"}, at, None, 1) for at in moments}), **COLUMNS)
    store.add([["a", "b"]])
    assert store.check(["a", "b"], per="date")["per"] == [*(f"{at:%F}" for at in moments), None]
    assert store.info().key_values["week"] == ["1970-W01", "2200-W09"]
    assert store.items(where="year=")["support"] == [1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "town=north"}, 'No key "town".* Shop, age, batch, size, date'),
        ({"where": "shop=nort"}, 'No Shop "nort".*mean "north".*north, Old Town, south'),
        ({"where": "month=2031-01"}, "Its values are 2020-12, 2021-01, 2021-02"),
        ({"where": "date=1/1/2021..2/1/2021"}, 'No date "1/1/2021"'),
        ({"where": "weekday=t"}, 'No weekday "t"'),
        ({"where": "age=35..10"}, "runs backwards. Write 10..35"),
        ({"where": ["age=10..", "age=..35"]}, "every age. For what lies between, write age=10..35"),
        ({"where": "hour=9..5"}, "Hours run from 0 to 23"),
        ({"where": "hour=25..30"}, 'No hour "25"'),
        ({"where": "days_ago=-7..0"}, 'No days_ago "-7"'),
        ({"where": "date=2021-W01"}, r"are 2020-12-10, 2020-12-11, \.\.\., 2021-02-07 \(60"),
        ({"where": "shop=north,south"}, "repeat the condition"),
        ({"where": "age>=35"}, "KEY=LOW..HIGH, not 'age>=35'"),
        ({"where": {"shop": "north"}}, "A condition is KEY=VALUE"),
        ({"level": "shelf"}, 'No level "shelf".*aisle'),
        ({"where": "shop=north", "save": True}, "`save` cannot go with `where`"),
        ({"adjust": "town", "check": True}, 'No key "town"'),
        ({"where": f"date={10**30}-01-01.."}, 'No date "1000'),
        ({"where": f"size={10**400}"}, 'No size "1000'),
        ({"adjust": "age=18,65", "check": True}, "Bands are ranges"),
        ({"adjust": "age=..9,10", "check": True}, "Bands are ranges"),
        ({"adjust": "age=35..10", "check": True}, "runs backwards"),
        ({"adjust": "size=1..2,3..", "check": True}, "takes no bands"),
    ],
)
def test_what_is_unknown_is_refused_with_what_there_is(options, message):
    with pytest.raises(UsageError, match=message):
        shop()[0].mine(1, **options)


def test_items_outside_a_selection_or_below_a_level():
    store, _ = shop()
    store.add(frame({"x": Order({"a", "rare"}, datetime(2021, 1, 1), "south", 9)}), **COLUMNS)
    with pytest.raises(UnknownItemError, match=r"where Shop=north\. It occurs only in other"):
        store.check(["a", "rare"], where="shop=north")
    assert store.check(["a", "rare"], where="shop=north", allow_unknown=True).support == 0
    for search in store.mine, store.groups, store.top:
        assert (
            search(where="shop=north", without="rare")["items"]
            == search(where="shop=north")["items"]
        )
        with pytest.raises(UnknownItemError, match='That item is in the aisle "ab"'):
            search(level="aisle", without="a")


def test_an_empty_selection_has_empty_answers():
    store, _ = shop()
    for search in store.mine, store.pairs, store.groups, store.top, store.rules, store.apart:
        found = search(where="age=1..2")
        assert len(found) == 0
        assert found.notes[0] == "Selected: 0 of 400 transactions, where age=1..2."
    with pytest.raises(UsageError, match="No transaction is selected"):
        store.check(["a", "b"], where="age=1..2", per="shop", allow_unknown=True)


@pytest.mark.parametrize("key", ["shop", "month", "size", "weekday"])
def test_each_row_of_a_breakdown_is_the_check_of_that_value(key):
    store, _ = shop()
    options = {"allow_unknown": True, "adjust": ["size", "age"], "level": "aisle"}
    queries = [["ab", "c"], ["ab", "c", "g"], ["ab", "c"]]
    rows = store.check_many(queries, per=key, where="hour=3..", **options)
    values = list(dict.fromkeys(rows["per"]))
    assert rows["items"] == [query for query in queries for _ in values]
    assert sum(rows["n_transactions"]) == 3 * store.to_sparse(where="hour=3..").matrix.shape[0]
    for row in rows:
        alone = store.check(row.items, where=["hour=3..", f"{key}={row.per or ''}"], **options)
        assert alone.to_dict() == {field: getattr(row, field) for field in alone.to_dict()}
        assert row.explanation == alone.explanation


def test_a_breakdown_is_corrected_for_all_its_rows():
    orders = {}
    for age, n_both in (9, 30), (10, 30), (35, 15), (100, 15):
        baskets = [{"a", "b"}, {"c"}] * n_both + [{"a"}, {"b"}] * (30 - n_both)
        orders |= {f"{age} {at}": Order(each, None, None, age) for at, each in enumerate(baskets)}
    (store := Store()).add(frame(orders).drop("at"), transaction="id", item="item", attribute="age")
    rows = store.check(["a", "b"], per="age", correction="holm")
    assert rows["per"] == ["9", "10", "35", "100"]
    assert (rows["productive"], rows["alpha"]) == ([True, True, False, False], [0.025] * 4)


@pytest.mark.parametrize("keys", [["shop"], ["AGE", "shop"], ["size", "month", "age"]])
def test_odds_ratios_under_keys_equal_statsmodels(keys):
    tables = pytest.importorskip("statsmodels.stats.contingency_tables")
    store, orders = shop(seed=3, n=2000)

    def expected(first, second):
        cells = defaultdict(lambda: np.zeros((2, 2)))
        for order in orders.values():
            value = {"shop": order.shop, "age": order.age, "month": order.at.month, "size": 0}
            stratum = cells[tuple(value[key.lower()] for key in keys)]
            stratum[1 - (set(first) <= order.items), 1 - (set(second) <= order.items)] += 1
        table = tables.StratifiedTable(list(cells.values()))
        return pytest.approx([table.oddsratio_pooled, *table.oddsratio_pooled_confint()], rel=1e-9)

    verdicts = store.top(8, adjust=keys)
    sides = [(row, row.weakest) for row in verdicts]
    sides += [(row, (row.antecedent, row.consequent)) for row in store.rules(adjust=keys)]
    sides = [(row, each) for row, each in sides if row.odds_ratio_low]
    assert len(sides) > 3
    for row, each in sides:
        assert [row.odds_ratio, row.odds_ratio_low, row.odds_ratio_high] == expected(*each)


def confounded():
    """Beer and crisps are independent in each shop, and both are commoner in the north."""
    rng, orders = random.Random(0), {}
    for at in range(3000):
        town, chance = ("north", 0.5) if at % 3 == 0 else ("south", 0.05)
        items = {item for item in ("beer", "crisps") if rng.random() < chance}
        orders[str(at)] = Order(items | {f"x{rng.randrange(99)}"}, datetime(2021, 1, 1), town, 1)
    return orders


def test_a_key_explains_what_it_confounds_and_a_saved_check_keeps_it():
    store, orders = Store(), confounded()
    store.add(frame(dict(list(orders.items())[:2000])), **COLUMNS)
    assert store.groups(adjust="none")["items"] == [["beer", "crisps"]]
    assert len(store.groups(adjust="shop")) == len(store.rules(adjust="shop")) == 0
    store.check(["beer", "crisps"], adjust="Shop", save="watch")
    store.add(frame(orders), **COLUMNS)
    verdict = store.check(["beer", "crisps"], adjust="shop")
    assert "Differences in Shop explain this: within each Shop they" in verdict.explanation
    saved = store.sql("SELECT adjusted_expected, odds_ratio FROM checks")[0].to_dict()
    assert saved == {field: getattr(verdict, field) for field in saved}
    assert store.verify().ok


def test_bands_divide_as_an_attribute_that_holds_them_does():
    bands = {9: "..10", 10: "..10", 35: "10..64", 100: "(other)", None: None}
    orders = random_orders(1, 900)
    orders |= {key: orders[key]._replace(age=None) for key in list(orders)[::7]}
    rows, store = frame(orders), Store()
    rows = rows.with_columns(band=pl.Series([bands[age] for age in rows["age"]]))
    store.add(rows[:-200], **COLUMNS | {"attribute": ["age", "band"]})
    store.check(["a", "b"], adjust=["size", "Age = ..10, 10..64"], save="by age")
    store.add(rows[-200:], **COLUMNS | {"attribute": ["age", "band"]}, on_existing="merge")
    given, loaded = (store.check(["a", "b"], per=key) for key in ("AGE=..10,10..64", "band"))
    assert given["per"] == ["..10", "10..64", "(other)", None]
    assert {row.per: row.to_dict() for row in given} == {row.per: row.to_dict() for row in loaded}
    saved = store.sql("SELECT adjusted_expected, odds_ratio FROM checks")[0].to_dict()
    verdict = store.check(["a", "b"], adjust=["size", "band"])
    assert saved == pytest.approx({field: getattr(verdict, field) for field in saved}, rel=1e-12)
    assert "allowing for age band" in store.apart(adjust="age=..10,10..64").notes[0]


def test_an_empty_name_to_save_is_refused_before_the_search():
    with pytest.raises(UsageError, match="`save` needs a name"):
        shop()[0].top(with_items="unknown", save=" ")


def test_too_many_strata_are_refused(monkeypatch):
    monkeypatch.setattr(strata, "MOST_STRATA", 10)
    with pytest.raises(UsageError, match=r"Shop and age would divide .* into 16 parts"):
        shop()[0].check(["a", "b"], adjust=["shop", "age"])


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE attribute_values SET value = 'nord' WHERE value = 'south'",
        "UPDATE categories SET category = 'c' WHERE item = 'a'",
        "UPDATE transaction_blocks SET dates = X''",
        "DELETE FROM transaction_blocks",
        "UPDATE transactions SET items = '[0]'",
        "DELETE FROM transactions WHERE id % 2",
    ],
)
def test_a_selection_refuses_damage(damage, tmp_path):
    shop(path=tmp_path / "shop.db")[0].close()
    execute(tmp_path / "shop.db", damage)
    with Store(tmp_path / "shop.db") as store:
        with pytest.raises(StoreError, match="damaged"):
            store.items(where=["shop=north", "hour=..6"], level="aisle")
        with pytest.raises(StoreError):
            store.verify()


def test_the_command_line_and_the_shell(tmp_path):
    shop(path=(path := tmp_path / "shop.db"))[0].close()

    def run(*words, lines=None):
        result = CliRunner().invoke(app, [words[0], str(path), *words[1:]], input=lines)
        assert result.exit_code == 0, result.output
        return result.stdout

    assert "Shop: north, Old Town, south\n" in run("info")
    assert "aisle: ab, c, f, unsold\n" in run("info")
    trend = run("check", "a", "b", "--per", "shop").splitlines()
    assert [line.split("  ")[0] for line in trend[-4:]] == ["north", "Old Town", "south", "(none)"]
    assert any("█" * 12 in line for line in trend)
    assert "0%" in run("check", "a", "none", "--allow-unknown", "--per", "size")
    assert "" not in json.loads(run("check", "a", "b", "--per", "shop", "--format", "json"))[0]
    options = ["--where", "shop=Old Town", "--level", "aisle", "--format", "csv"]
    typed = 'items --where "shop=Old Town" --level aisle --format csv\n'
    assert run("shell", lines=typed) == run("items", *options) != run("items", "--format", "csv")
    run("report", "-o", str(tmp_path / "north.html"), "--where", "shop=north", "--threshold", "1")
    assert "Shop=north" in (tmp_path / "north.html").read_text()
    assert Store(path).info().analyses == []


def test_a_plural_that_no_item_has_finds_its_singular():
    store = Store()
    store.add([["Regency teacup", "cherry jam", "lunch box", "car", "toy cars", "sugar"]])
    found = {
        text: store.items(text)["item"]
        for text in ("teacups regency", "cherries", "boxes", "cars", "gas")
    }
    assert list(found.values()) == [
        ["Regency teacup"],
        ["cherry jam"],
        ["lunch box"],
        ["toy cars"],
        [],
    ]


def test_days_and_hours_follow_the_clock_as_it_was_written(tmp_path):
    times = {
        "winter": "2024-03-08 17:30:00 -0800",
        "summer": "2024-03-15T17:59:00.5-07:00",
        "india": "8 Mar 2024 5:10 PM +5:30",
        "basic": "20240308T173000-0800",
        "plain": "2024-03-08 17:00",
        "zulu": "2024-03-08T17:00Z",
    }
    rows = [f"{name},{name},{time}" for name, time in times.items()]
    (file := tmp_path / "a.csv").write_text("\n".join(["id,item,at", *rows, "undated,undated,"]))
    store = Store()
    store.add(file, transaction="id", item="item", date="at")
    sydney = pl.Series([datetime(2024, 3, 8, 17)]).dt.replace_time_zone("Australia/Sydney")
    store.add(pl.DataFrame({"id": ["typed"], "item": ["typed"], "at": sydney}))
    assert set(store.items(where=["weekday=fri", "hour=17"])["item"]) == {*times, "typed"}
    assert store.transactions("winter")["date"] == ["2024-03-09 01:30:00"]
    local = store.sql(
        "SELECT datetime(date, value) AS at FROM transaction_items "
        "JOIN transaction_attributes USING (row_id) WHERE item = 'india'"
    )
    assert local["at"] == ["2024-03-08 17:10:00"]
    # The same moment by another clock is a repeat.
    again = {"id": "winter", "item": "winter", "at": "2024-03-09 02:30+01:00"}
    assert store.add([again]).added == 0
    assert store.verify().ok


def timed(*times):
    return [{"id": at[0], "item": at[0], "at": at[1:]} for at in times]


BY_TIME = {"transaction": "id", "item": "item", "date": "at"}


@pytest.mark.parametrize("zone", ["-08:00", "+11:00", "Z"])
def test_windows_go_by_the_days_that_keys_show(zone):
    days = {"a": "12T23:30", "b": "13T00:30", "c": "13T23:30", "d": "14T00:30", "e": "14T23:30"}
    rows = timed(*(f"{name}2024-03-{day}{zone}" for name, day in days.items()))
    kept, dropped, by_moment = Store(), Store(), Store()
    kept.add(rows, **BY_TIME, keep_days=2)
    for store, before in (dropped, "2024-03-13"), (by_moment, f"2024-03-13T00:00{zone}"):
        store.add(rows, **BY_TIME)
        store.drop(before=before)
    for store in kept, dropped, by_moment:
        assert store.add(rows).added == 0
        assert "".join(store.items()["item"]) == "bcde"
    kept.add(timed(f"f2024-03-15T00:30{zone}"))
    assert "".join(kept.items()["item"]) == "def"


@pytest.mark.parametrize("zones", [("+01:00", "+00:00"), ("Z", "-08:00"), ("-07:00", "-08:00")])
def test_a_transaction_has_the_offset_of_its_latest_date(zones):
    rows = timed(f"a2024-10-26T12:00{zones[0]}", f"a2024-10-28T23:30{zones[1]}")
    for batches in [rows], [rows[::-1]], [rows[:1], rows[1:]], [rows[1:], rows[:1]]:
        store = Store()
        for batch in batches:
            store.add(batch, **BY_TIME, on_existing="merge")
        assert store.items(where=["date=2024-10-28", "hour=23"])["item"] == ["a"]
        assert store.verify().ok


def test_an_offset_is_kept_under_a_pattern_too():
    store = Store()
    store.add(timed("a14-03-2024 18.30 -0800"), **BY_TIME, date_format="%d-%m-%Y %H.%M %z")
    assert store.items(where=["date=2024-03-14", "hour=18"])["item"] == ["a"]


@pytest.mark.parametrize("before", ["2024-03-14", "14-03-2024 00.00 -0800"])
def test_a_cut_off_is_read_beside_a_pattern_with_an_offset(before):
    store, rows = Store(), timed("a13-03-2024 23.30 -0800", "b14-03-2024 00.30 -0800")
    store.add(rows, **BY_TIME, date_format="%d-%m-%Y %H.%M %z")
    store.drop(before=before)
    assert store.items()["item"] == ["b"]
