import gzip
import io
import json
import random
import sys
from datetime import date

import brute
import pytest
from samples import assert_same_itemsets, mined, random_baskets, store_of, write_long

from idpi_store import InputError, Store, StoreError, UsageError
from idpi_store.index import known_pairs
from idpi_store.index import part as part_module
from idpi_store.mining.mfci import pair_search

LONG = {"transaction": "id", "item": "item"}
DATED = {**LONG, "date": "day"}


def contents(store):
    baskets = {}
    for row in store.sql("SELECT transaction_id, item FROM transaction_items"):
        baskets.setdefault(row.transaction_id, set()).add(row.item)
    return baskets


def dated(path, rows):
    return write_long(
        path, [(i, item, f"2024-01-{day:02}") for i, item, day in rows], "id,item,day"
    )


@pytest.mark.parametrize("seed", range(24))
def test_any_history_equals_a_rebuild_and_brute_force(tmp_path, seed, monkeypatch):
    rng, path = random.Random(seed), tmp_path / "s.db"
    for module in (known_pairs, pair_search):
        monkeypatch.setattr(module, "MOST_KNOWN_PAIRS", [10**6, 15, 0][seed % 3])
    pool = [basket for s in (seed, seed + 100) for basket in random_baskets(s, n=300) if basket]
    thresholds = {
        "likelihood-ratio": rng.choice([0.5, 2, 6]),
        rng.choice(["leverage", "bcpnn"]): 0.04,
    }
    queries = [tuple(sorted(rng.sample("abcdefgh", rng.randint(2, 4)))) for _ in range(5)]
    store, model, days, next_id, undoable = Store(path), {}, {}, 0, None
    for measure, threshold in thresholds.items():
        store.mine(threshold, measure=measure, min_support="2%")
    store.check_many(queries, allow_unknown=True, save="watch")
    before = {measure: {} for measure in thresholds}
    for day in range(1, 13):
        action = (
            rng.choice(["add", "add", "merge", "replace", "drop", "expire", "undo"])
            if model
            else "add"
        )
        old = {key: set(basket) for key, basket in model.items()}
        if action == "drop":
            gone = rng.sample(sorted(model), min(len(model), 9))
            store.drop(transaction=gone)
        elif action == "expire":
            gone = [key for key in model if days[key] < day - 4]
            store.drop(before=date(2024, 1, max(day - 4, 1)))
        elif action == "undo" and undoable:
            gone = undoable
            store.drop(batch=f"day {day - 1}")
        else:
            gone, fresh = [], [str(next_id + i) for i in range(rng.choice([1, 8, 90]))]
            next_id += len(fresh)
            returning = (
                rng.sample(sorted(model), min(len(model), 7))
                if action in ("merge", "replace")
                else []
            )
            batch = {key: rng.choice(pool[: 50 * day]) for key in fresh + returning}
            file = dated(
                tmp_path / "night.csv", [(k, item, day) for k in batch for item in batch[k]]
            )
            store.add(file, **DATED, batch=f"day {day}", on_existing=action if returning else None)
            for key, basket in batch.items():
                model[key] = set(basket) | (model.get(key, set()) if action == "merge" else set())
                days[key] = day
        undoable = fresh if action == "add" else None
        for key in gone:
            del model[key]
        if rng.random() < 0.5:
            store.close()
            store = Store(path)

        assert contents(store) == model
        data, rebuilt = brute.Data(model.values()), store_of(list(model.values()))
        least = max(1, -(-2 * data.n // 100))
        for measure, threshold in thresholds.items():
            found, now = store.mine(measure=measure), data.mfci(measure, threshold, least)
            assert_same_itemsets(found, now)
            assert mined(found) == mined(rebuilt.mine(threshold, measure=measure, min_support="2%"))
            if model != old:
                expected = dict.fromkeys(now.keys() - before[measure].keys(), "new")
                for items in before[measure].keys() - now.keys():
                    expected[items] = (
                        "absorbed" if any(set(items) < set(big) for big in now) else "lost"
                    )
                assert {
                    tuple(r.items): r.change for r in store.changes(measure=measure)
                } == expected
            before[measure] = now
            other = threshold * rng.choice([0.2, 3])
            assert_same_itemsets(
                store.mine(other, measure=measure, min_support="2%"),
                data.mfci(measure, other, least),
            )
        saved = store.sql("SELECT * FROM checks ORDER BY position")
        assert [tuple(json.loads(items)) for items in saved["items"]] == queries
        assert saved["p_value"] == pytest.approx([float(data.p(query)) for query in queries])
        assert store.check_many(queries, allow_unknown=True)["support"] == saved["support"]
        assert store.verify().ok


def test_an_itemset_that_the_batch_never_mentions_can_enter():
    store = store_of([["a", "b"]] * 5 + [["c"]] * 2)
    assert len(store.mine(4)) == 0
    store.add([["c"]] * 100)
    assert [(row.items, row.change) for row in store.changes()] == [(["a", "b"], "new")]
    store.add([])
    assert len(store.changes()) == 1


def test_an_update_reads_the_history_only_for_new_candidates(tmp_path):
    # Each night moves the counts of the saved itemsets. Only the last brings a new candidate.
    history = (
        [list("abc")] * 20 + [list("xy"), list("yz"), list("xyz")] * 9 + [list("x"), list("z")] * 60
    )
    tasks, baskets = [], history + [["filler"]] * 300
    with store_of(baskets, tmp_path / "s.db") as store:
        assert ["x", "y", "z"] not in store.mine(3)["items"]
        store.check(["a", "b", "c"], save="watch")
    for night, reads in ([list("abc"), list("xy")], False), ([list("xyz")] * 90, True):
        with Store(tmp_path / "s.db", progress=lambda task, *_: tasks.append(task)) as store:
            tasks.clear()
            store.add(night)
            assert ("Reading the store" in tasks) == reads
            baskets += night
            data = brute.Data(baskets)
            assert_same_itemsets(store.mine(), data.mfci("likelihood-ratio", 3))
            assert store.sql("SELECT support FROM checks")[0].support == data.support(tuple("abc"))


def test_an_open_store_inserts_and_sees_other_writers(tmp_path, monkeypatch):
    store = store_of([["a", "b"], ["a"]] * 500, tmp_path / "s.db")
    assert store.check(["a", "b"]).support == 500
    built, build = [], part_module.build_meit
    monkeypatch.setattr(
        part_module,
        "build_meit",
        lambda rows, *rest: built.append(rows.n_lists) or build(rows, *rest),
    )
    other = Store(tmp_path / "s.db")
    for count, writer in enumerate([store, other] * 3, 1):
        writer.add([["a", "b", f"new {count}"]])
        assert store.check_many([["a", "b"], ["a", f"new {count}"]])["support"] == [500 + count, 1]
    assert 0 < max(built) <= 6
    other.drop(transaction=1)
    assert store.check(["a", "b"]).support == 505


def test_a_retry_changes_nothing(tmp_path, monkeypatch):
    store, text = Store(), b"a b\nc\nc\n"
    (tmp_path / "one.dat").write_bytes(text)
    (tmp_path / "two.dat.gz").write_bytes(gzip.compress(text))
    assert store.add(tmp_path / "one.dat").added == 3
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
    for source in (tmp_path / "one.dat", tmp_path / "two.dat.gz", "-"):
        update = store.add(source)
        assert (update.added, update.n_transactions) == (0, 3)
        assert "same content" in update.notes[0]
    assert store.add(tmp_path / "one.dat", again=True).n_transactions == 6
    assert [batch.name for batch in store.info().batches] == ["one.dat", "one.dat-2"]


def test_lists_are_added_again_unless_the_batch_name_repeats():
    store = Store()
    assert [store.add([["a"]]).added for _ in range(2)] == [1, 1]
    assert [store.add([["a"]], batch="monday").added for _ in range(2)] == [1, 0]
    with pytest.raises(InputError, match='"monday" is taken'):
        store.add([["b"]], batch="monday")
    assert store.info().n_items == 1


def test_the_same_file_name_with_new_or_grown_content(tmp_path):
    store, path = Store(), tmp_path / "log.dat"
    added = []
    for text in ("a b\n", "c\nd\n", "c\nd\nc\n", "c\nd\nc\ne\nf\n", "a b\ng\ng\ng\ng\ng\n"):
        path.write_text(text)
        update = store.add(path)
        added.append((update.added, "has grown" in " ".join(update.notes)))
    assert added == [(1, False), (2, False), (1, True), (2, True), (6, False)]


def test_returning_ids(tmp_path):
    store, path = Store(), tmp_path / "n.csv"
    store.add(write_long(path, [(1, "a"), (1, "b"), (2, "c")]), **LONG)
    update = store.add(write_long(path, [(1, "a"), (2, "c"), (3, "d")]))
    assert (update.added, update.skipped) == (1, {"transactions already stored": 2})
    with pytest.raises(InputError, match=r'"2" is already stored.*on_existing='):
        store.add(write_long(path, [(4, "e"), (2, "e")]))
    assert store.add(path, on_existing="merge").merged == 1
    assert store.add(write_long(path, [(3, "a")])).merged == 1
    assert store.add(write_long(path, [(1, "a")]), on_existing="replace").replaced == 1
    assert contents(store) == {"1": {"a"}, "2": {"c", "e"}, "3": {"a", "d"}, "4": {"e"}}
    assert "b" not in store.items()["item"]


def test_ids_that_restart_each_day(tmp_path):
    store, path = Store(), tmp_path / "n.csv"
    store.add(write_long(path, [(1, "a"), (2, "b")]), **LONG, on_existing="new", batch="mon")
    assert store.add(write_long(path, [(1, "a"), (2, "c")]), batch="tue").n_transactions == 4
    with pytest.raises(InputError, match="`batch`"):
        store.drop(transaction=2)
    store.drop(transaction=2, batch="mon")
    assert store.items()["item"] == ["a", "c"]


def test_a_merged_transaction_takes_its_latest_date(tmp_path):
    store, path = Store(), tmp_path / "n.csv"
    store.add(dated(path, [(1, "a", 5), (2, "a", 5)]), **DATED, on_existing="merge")
    store.add(dated(path, [(1, "b", 9), (2, "b", 1)]))
    assert store.transactions(["a", "b"])["date"] == ["2024-01-09 00:00:00", "2024-01-05 00:00:00"]


def test_a_dropped_batch_can_be_added_again(tmp_path):
    store, path = Store(), write_long(tmp_path / "n.csv", [(1, "a")])
    store.add(path, **LONG)
    assert store.drop(batch="n.csv").removed == 1
    assert store.info().batches == []
    assert store.add(path).added == 1
    with pytest.raises(InputError, match='No batch "x"'):
        store.drop(batch="x")
    with pytest.raises(UsageError):
        store.drop()


@pytest.mark.parametrize(
    ("way", "item", "refused"),
    [("merge", "b", ["first", "second"]), ("replace", "b", ["second"]), ("merge", "a", ["first"])],
)
def test_what_cannot_be_undone_exactly_is_refused(tmp_path, way, item, refused):
    for name in ("first", "second"):
        store, path = Store(), tmp_path / "n.csv"
        store.add(write_long(path, [(1, "a"), (2, "a")]), **LONG, batch="first", on_existing=way)
        store.add(write_long(path, [(1, item), (3, "c")]), batch="second")
        if name in refused:
            with pytest.raises(StoreError, match="cannot be undone exactly"):
                store.drop(batch=name)
        else:
            store.drop(batch=name)
            other = {"1": {"a"}, "2": {"a"}} if name == "second" else {"1": {item}, "3": {"c"}}
            assert contents(store) == other


def test_expired_rows_stay_out_and_undated_ones_stay(tmp_path):
    store, path = store_of([["undated"]]), tmp_path / "n.csv"
    store.add(dated(path, [(11, "a", 1), (12, "a", 2), (13, "a", 3)]), **DATED)
    update = store.drop(before="2024-01-03")
    assert (update.removed, update.notes) == (2, ["1 undated transaction stayed."])
    for update in (
        store.add(path),
        store.add(dated(path, [(11, "a", 1), (14, "a", 2), (15, "a", 4)])),
    ):
        assert update.skipped["expired transactions, dated before 2024-01-03"] == 2
    assert contents(store).keys() == {"1", "13", "15"}


def test_a_sliding_window_is_remembered(tmp_path):
    store, path = Store(), tmp_path / "n.csv"
    store.add(dated(path, [(day, "a", day) for day in range(1, 6)]), **DATED, keep_days=3)
    assert contents(store).keys() == {"3", "4", "5"}
    assert store.add(dated(path, [(7, "a", 7)])).removed == 2
    with pytest.raises(InputError, match="in the future"):
        store.add(write_long(path, [(8, "a", "2204-01-08")], "id,item,day"))
    store.add(dated(path, [(20, "a", 20)]), keep_days=0)
    assert contents(store).keys() == {"5", "7", "20"}
    with pytest.raises(UsageError, match="`date`"):
        Store().add([["a"]], keep_days=3)


def test_a_bad_line_in_the_last_file_stores_nothing(tmp_path):
    store = Store()
    files = [
        write_long(tmp_path / f"{i}.csv", [(i, "a"), (i if i < 3 else "", "b")]) for i in (1, 2, 3)
    ]
    with pytest.raises(InputError, match="line 3"):
        store.add(*files, **LONG)
    assert store.info().n_transactions == 0
    store.add(*files[:2], **LONG, batch="both")
    assert store.drop(batch="both").removed == 2


def test_a_dry_run_stores_nothing(tmp_path):
    store = store_of([["a"]])
    before = store.info()
    update = store.add(write_long(tmp_path / "n.csv", [(7, "b"), (7, "c")]), **LONG, dry_run=True)
    assert (update.added, update.new_items) == (1, 2)
    assert update.understood[0]["first"] == [
        {"transaction_id": "7", "date": None, "items": ["b", "c"]}
    ]
    assert store.info() == before


def test_items_that_differ_in_case():
    store = store_of([["Milk", "\u00c9clair", "7"]])
    (note,) = store.add([["milk", "\u00e9clair", "MILK"]]).notes
    assert '"Milk" and "milk"' in note
    assert "1 more" in note
    for options in ({"ignore_case": True}, {"ignore_item": "milk"}):
        with pytest.raises(InputError, match="already holds"):
            store.add([["tea"]], **options)
    store = Store()
    store.add([["Milk"], ["milk"]], ignore_case=True)
    store.add([["MILK"]])
    assert store.items()["support"] == [3]


def test_the_commonest_label_wins_unless_a_label_file_speaks(tmp_path):
    store, path, header = Store(), tmp_path / "n.csv", "id,item,title"
    store.add(write_long(path, [(1, "a", "Typo"), (1, "b", "")], header), **LONG, label="title")
    store.add(write_long(path, [(2, "a", "Apple"), (3, "a", "Apple")], header))
    assert store.items()["label"] == ["Apple", "b"]
    store.add(labels={"a": "Listed", "later": "Latecomer"})
    store.add([["later"]])
    assert store.items()["label"] == ["Listed", "b", "Latecomer"]


def test_a_merge_can_save_a_transaction_from_expiring(tmp_path):
    store, path = Store(), tmp_path / "n.csv"
    store.add(dated(path, [(1, "a", 1), (2, "z", 3)]), **DATED, keep_days=3, on_existing="merge")
    store.add(dated(path, [(1, "b", 4), (2, "y", 1)]))
    assert contents(store) == {"1": {"a", "b"}, "2": {"y", "z"}}


def test_a_wrong_date_never_shuts_out_later_data(tmp_path):
    store, path = Store(), tmp_path / "n.csv"
    store.add(dated(path, [(1, "a", 1), (2, "a", 2)]), **DATED, keep_days=30)
    rows = [(3, "a", "2024-01-03"), (4, "a", "2024-01-03"), (5, "a", "2025-01-03")]
    with pytest.raises(InputError, match="far beyond the others"):
        store.add(write_long(path, rows, "id,item,day"))
    assert store.drop(before="2062-01-01").removed == 2
    assert store.add(dated(path, [(2, "a", 2), (3, "a", 3)])).added == 1
    assert store.add(dated(path, [(1, "a", 1)]), keep_days=0).added == 1


def test_a_file_that_was_read_while_its_last_line_was_being_written(tmp_path):
    store, path = Store(), tmp_path / "log.dat"
    for ending in ("tea mi", "tea milk jam\nbread\n"):
        path.write_text("a b\n" * 20 + ending)
        update = store.add(path)
    assert (update.added, update.replaced, update.n_transactions) == (1, 1, 22)
    assert sorted(store.items()["item"]) == ["a", "b", "bread", "jam", "milk", "tea"]


def test_a_file_can_grow_from_a_retry(tmp_path):
    store = Store()
    for name, text in (("one.dat", "a\nb\n"), ("log.dat", "a\nb\n"), ("log.dat", "a\nb\nc\n")):
        (tmp_path / name).write_text(text)
        update = store.add(tmp_path / name)
    assert update.n_transactions == 3


def test_changes_outlive_a_replacement_by_the_same_but_not_another_threshold(tmp_path):
    store, path = store_of([["c"]] * 100), tmp_path / "n.csv"
    store.mine(3)
    store.add(write_long(path, [(i, item) for i in "uvwxyz" for item in "ab"]), **LONG)
    assert (
        store.add(write_long(path, [("u", "a"), ("u", "b")]), on_existing="replace").replaced == 1
    )
    assert (store.changes()["change"], store.verify().ok) == (["new"], True)
    store.mine(1000, save=True)
    assert len(store.changes()) == 0


def test_a_batch_that_only_repeats_or_redates_is_remembered(tmp_path):
    store, path = Store(), tmp_path / "n.csv"
    store.add(dated(path, [(1, "a", 1), (2, "a", 1)]), **DATED, batch="first", on_existing="merge")
    store.add(dated(path, [(1, "a", 5)]), batch="second")
    for name in ("first", "second"):
        with pytest.raises(StoreError, match="cannot be undone exactly"):
            store.drop(batch=name)


def test_labels_can_be_added_afterwards_and_must_name_items(tmp_path):
    store, path = Store(), write_long(tmp_path / "n.csv", [(1, "a", "Apple")], "id,item,title")
    store.add(path, **LONG)
    store.add(path, label="title")
    assert store.items()["label"] == ["Apple"]
    with pytest.raises(InputError, match="Put the item first"):
        store.add(labels={"Avocado": "a"})


def test_only_the_same_path_can_grow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = Store()
    for folder, text in (("north", "milk\n"), ("south", "milk\ntea jam\n")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "sales.dat").write_text(text)
        store.add(f"{folder}/sales.dat")
    assert store.items("milk")["support"] == [2]
    (tmp_path / "north" / "sales.dat").write_text("milk\nbread\n")
    assert store.add(tmp_path / "south" / ".." / "north" / "sales.dat").added == 1


@pytest.mark.parametrize("arrival", ["folded", "folded later", "other case", "label"])
def test_a_saved_check_of_unknown_items_follows_them_when_they_come(arrival):
    store = Store()
    store.add([["jam"]] * 30, ignore_case=arrival == "folded")
    store.check(["Tea", "Scone"], allow_unknown=True, save="watch")
    if arrival == "label":
        store.add([["1", "2"]] * 30)
        store.add(labels={"1": "Tea", "2": "Scone"})
    else:
        names = ["TEA", "scone"] if arrival == "other case" else ["Tea", "Scone"]
        store.add([names] * 30, ignore_case=arrival == "folded later")
    (saved,) = store.sql("SELECT * FROM checks")
    assert (saved.support, json.loads(saved.items)) == (30, store.check(["Tea", "Scone"]).items)
    assert store.verify().ok


@pytest.mark.parametrize("odd", ["007", "-0", "+7", "7.5", "7e0", str(2**63), "1" * 20])
@pytest.mark.parametrize("together", [False, True])
def test_ids_that_look_like_numbers_keep_their_spelling(tmp_path, odd, together):
    store, whole = Store(), ["7", "0", "-7", str(2**63 - 1), str(-(2**63))]
    for ids in [[*whole, odd]] if together else [whole, [odd]]:
        store.add(write_long(tmp_path / "a.csv", [(i, f"item {i}") for i in ids]), **LONG)
    store.add(write_long(tmp_path / "b.csv", [("7", "tea"), (odd, "jam")]), on_existing="merge")
    store.drop(transaction="0")
    expected = {i: {f"item {i}"} for i in [*whole, odd] if i != "0"}
    assert contents(store) == expected | {"7": {"item 7", "tea"}, odd: {f"item {odd}", "jam"}}
    assert store.verify().ok
