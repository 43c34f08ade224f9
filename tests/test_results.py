import pytest
from samples import random_baskets, store_of


@pytest.fixture(scope="module")
def store():
    store = store_of([*random_baskets(5, n=300), ["<b>", "a"]])
    store.add(labels={"a": "Apple"})
    return store


@pytest.mark.parametrize("length", [0, 1, 3])
def test_data_frames_hold_what_the_rows_do(store, length):
    for results in (
        store.check_many([["a", "b"], ["a", "c", "d"], ["a", "nothing"]], allow_unknown=True),
        store.mine(0.5),
        store.rules(),
        store.suggest(["a"]),
        store.sql("SELECT * FROM itemsets"),
    ):
        records = list(results[:length].records())
        assert len(records) == length
        assert results[:length].to_polars().to_dicts() == records
        frame = results[:length].to_pandas()
        assert frame.astype(object).where(frame.notna(), None).to_dict("records") == records


def test_rows_slices_and_fields(store):
    results = store.frequent(1, max_size=2)
    rows = list(results)
    assert (results[-1], list(results[2:5])) == (rows[-1], rows[2:5])
    assert results["support"] == [row.support for row in rows]
    with pytest.raises(IndexError):
        results[len(results)]


def test_a_notebook_shows_a_table_of_labels_as_text(store):
    html = store.check_many([["<b>", "a"]])._repr_html_()
    assert "<td>&lt;b&gt;, Apple</td>" in html
    assert "<b>" not in html
    assert "the first 25 of" in repr(store.frequent(1))
