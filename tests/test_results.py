import base64
import io
import re

import networkx
import pytest
from matplotlib.figure import Figure
from samples import dated_shop, random_baskets, store_of
from typer.testing import CliRunner

from idpi_store import Store, UsageError
from idpi_store.cli.main import app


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


def test_plots_draw_the_figures_of_their_rows():
    shop = dated_shop()
    for results, fields in [
        (shop.groups()[1:], ["support", "expected_support"]),
        (shop.compare("shop=north"), ["tie", "other_tie"]),
        (shop.compare("shop=north", "shop=west", by="share")[:5], ["share", "other_share"]),
    ]:
        ax = results.plot(Figure().subplots())
        expected = [value for field in fields for value in results[field]]
        widths = [bar.get_width() for bar in ax.patches]
        assert (
            [w for w, e in zip(widths, expected, strict=True) if e < float("inf")]
            == [e for e in expected if e < float("inf")]
            != []
        )
        assert [label.get_text() for label in ax.get_yticklabels()] == list(
            map(", ".join, results["items"])
        )
    trend = shop.check(["gin", "tonic"], per="month")
    assert [bar.get_height() for bar in trend.plot().patches] == trend["share"]
    trends = shop.check_many([["gin", "tonic"], ["honey", "tea"]], per="shop")
    lines = trends.plot(Figure().subplots()).lines
    assert [share for line in lines for share in line.get_ydata()] == trends["share"]
    assert len(shop.groups()[:0].plot(Figure().subplots()).patches) == 0
    with pytest.raises(UsageError, match="plots of groups"):
        shop.mine().plot()
    assert "<img" not in shop.mine()._repr_html_()


@pytest.mark.filterwarnings("error")
def test_a_notebook_shows_the_plot_with_names_as_text():
    names = ["$\\frac$", "<b>", "\u8336"]
    html = store_of([names] * 30 + [["jam"]] * 70).groups()._repr_html_()
    picture = base64.b64decode(re.search('base64,(.*?)"', html)[1]).decode()
    assert ">$\\frac$, &lt;b&gt;, \u8336<" in picture


def test_pairs_are_a_graph_that_networkx_reads(tmp_path):
    names = ['<a & "b">', "c\x01d", "e\nf"]
    with Store(tmp_path / "shop.db") as shop:
        shop.add([names] * 30 + [["jam"]] * 70, labels={names[0]: "Apple <1>"})
        pairs = shop.pairs()
        pairs.to_graphml(tmp_path / "pairs.graphml")
        with pytest.raises(UsageError, match="made of pairs"):
            shop.mine().to_graphml(tmp_path / "pairs.graphml")
    graph = networkx.read_graphml(tmp_path / "pairs.graphml")
    assert dict(graph.nodes("label")) == {
        names[0]: "Apple <1>",
        "c\\u0001d": "c\\u0001d",
        "e\nf": "e\nf",
    }
    score = pairs[0].correlation
    edge = {
        "support": 30,
        "correlation": score,
        "beyond_size": pairs[0].beyond_size,
        "weight": score,
    }
    assert [figures for *_, figures in graph.edges(data=True)] == [edge] * 3
    for command, n_edges in [("pairs", 3), ("apart", 3)]:
        words = [command, str(tmp_path / "shop.db"), "--format", "graphml"]
        result = CliRunner().invoke(app, words + ["--adjust", "none"] * (command == "apart"))
        assert len(networkx.read_graphml(io.BytesIO(result.stdout_bytes)).edges) == n_edges
    assert CliRunner().invoke(app, ["mine", *words[1:]]).exit_code == 2
    compared = CliRunner().invoke(app, ["compare", *words[1:], "--where", "size=3"])
    assert b'attr.name="other_tie"' in compared.stdout_bytes
