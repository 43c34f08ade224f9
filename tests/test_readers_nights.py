"""What a store holds after files that are easily misread, alone or on a later night."""

import pytest

from idpi_store import InputError, Store

LONG = {"transaction": "id", "item": "pt"}


def held(tmp_path, nights, options, suffix=".csv"):
    store = Store()
    for at, lines in enumerate(nights):
        (path := tmp_path / f"{at}{suffix}").write_text(lines.replace(" / ", "\n") + "\n")
        store.add(path, **({} if at else options))
    rows = store.sql("SELECT row_id, item FROM transaction_items ORDER BY item")
    ids = sorted(set(rows["row_id"]))
    return [" ".join(row.item for row in rows if row.row_id == each) for each in ids]


@pytest.mark.parametrize(
    ("nights", "options", "expected"),
    [
        (
            ['age,s / "(1,2]",m / "[2,3]",f', 'age,s / "[2,3]",m'],
            {"layout": "table"},
            ["age=(1,2] s=m", "age=[2,3] s=f", "age=[2,3] s=m"],
        ),
        (
            ['age,s / "[1,2]",m / "[2,3]",f'],
            {"layout": "table"},
            ["age=[1,2] s=m", "age=[2,3] s=f"],
        ),
        (['id,pt / 1,"[1,2]" / 1,b', 'id,pt / 2,"[1,2]"'], LONG, ["[1,2] b", "[1,2]"]),
        (
            ["a,b,c / 1,0,0 / 0,1,4", "a,b,c / 1,1,2 / 0,1,1"],
            {"layout": "onehot"},
            ["a", "b c", "a b c", "b c"],
        ),
        (["[red],[blue] / [red]"], {}, ["[blue] [red]", "[red]"]),
        (["3,0 / 1,1"], {"layout": "onehot"}, ["1", "1 2"]),
        (["a,b / x, / x,x"], {}, ["a", "a b"]),
    ],
)
def test_a_file_is_read_as_its_like_was(tmp_path, nights, options, expected):
    assert held(tmp_path, nights, options) == expected


@pytest.mark.parametrize("options", [{"layout": "baskets"}, LONG])
@pytest.mark.parametrize("null", ["NULL", "NA", "\\N"])
def test_a_null_among_lists_leaves_them_lists(tmp_path, null, options):
    baskets = held(tmp_path, [f'id,pt / 1,"{{a,b}}" / 2,{null} / 3,"{{a,c}}"'], options)
    assert (baskets[0], baskets[-1]) == ("a b", "a c")


def test_a_table_of_words_is_no_baskets_under_any_name(tmp_path):
    lines = "color\tsize" + " / dark red\tbig / blue\tsmall" * 30
    with pytest.raises(InputError, match="color"):
        held(tmp_path, [lines], {}, ".dat")
    assert held(tmp_path, [lines], {"layout": "table"}, ".dat")[0] == "color=dark red size=big"
