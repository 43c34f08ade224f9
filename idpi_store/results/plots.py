"""Pictures of groups, of a trend and of a comparison, drawn by Matplotlib."""

import base64
import io
import math
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeAlias

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from idpi_store.results.display import (
    cell_text,
    keys_text,
    printable,
    share_text,
    sides_text,
    telling,
    tie_text,
    trend_scale,
)
from idpi_store.results.sentences import times_text

Record: TypeAlias = Mapping[str, Any]

_MOST_ROWS = 12
_MOST_LINES = 8
_MOST_TICKS = 45
_WIDTH = 9
_COLOURS = "#1f5fc4", "#a4abb4"


def plot(kind: str, records: Iterable[Record], details: Record, ax: Axes | None) -> Axes:
    """Draw on `ax`, or on a new figure of pyplot's."""
    if ax is None:
        from matplotlib import pyplot

        return _draw(kind, records, details, pyplot.figure(layout="constrained"))
    return _draw(kind, records, details, ax)


def image_tag(kind: str, records: Iterable[Record], details: Record) -> str:
    """Return the picture as HTML. Its text stays text, for the browser's fonts to show."""
    _draw(kind, records, details, figure := Figure(layout="constrained"))
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"
    return f'<img alt="A plot of the {kind}" src="{source}">'


def _draw(kind: str, records: Iterable[Record], details: Record, on: Axes | Figure) -> Axes:
    ax = on.subplots() if isinstance(on, Figure) else on
    if kind == "trend":
        height = 3.6
        _trend(ax, list(records), keys_text([details["per"]]))
    else:
        rows = list(islice(records, _MOST_ROWS))
        height = 1.2 + 0.6 * len(rows)
        _groups(ax, rows) if kind == "groups" else _comparison(ax, rows, details)
    ax.spines[["top", "right"]].set_visible(False)
    if isinstance(on, Figure):
        on.set_size_inches(_WIDTH, height)
    return ax


def _text(text: str, width: int = 48, lines: int = 3) -> str:
    """Fit a user's text, and keep Matplotlib from reading a formula in it."""
    return textwrap.fill(text, width, max_lines=lines, placeholder=" ...").replace("$", r"\$")


def _paired_bars(
    ax: Axes,
    rows: Sequence[Record],
    fields: Sequence[str],
    titles: Sequence[str],
    captions: Sequence[Sequence[str]],
) -> None:
    """Draw two bars for each row, the first row on top. An infinite one is the longest."""
    values = np.array([[row[field] or 0 for row in rows] for field in fields], float)
    values = np.minimum(values, 1.1 * values[np.isfinite(values)].max(initial=0) or 1)
    places = np.arange(len(rows))
    for side, shift in enumerate((-0.19, 0.19)):
        title = _text(titles[side])
        bars = ax.barh(places + shift, values[side], 0.36, color=_COLOURS[side], label=title)
        ax.bar_label(bars, captions[side], padding=3, fontsize="small")
    ax.set_yticks(places, [_text(cell_text(row, "items")) for row in rows], fontsize="small")
    ax.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    ax.margins(x=0.25)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)


def _groups(ax: Axes, rows: Sequence[Record]) -> None:
    captions = [f"{times_text(row['lift'])} as often" for row in rows], [""] * len(rows)
    _paired_bars(ax, rows, ("support", "expected_support"), ("seen", "expected"), captions)
    ax.set_xlabel("transactions that hold all the items")


def _comparison(ax: Axes, rows: Sequence[Record], details: Record) -> None:
    by = details["by"]
    fields, text = (by, f"other_{by}"), share_text if by == "share" else tie_text
    captions = [[text(row[field]) for row in rows] for field in fields]
    _paired_bars(ax, rows, fields, sides_text(details["where"], details["against"]), captions)
    if by == "share":
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("share of transactions" if by == "share" else "tie: 1 is chance")


def _trend(ax: Axes, rows: Sequence[Record], key: str) -> None:
    """Draw one itemset as bars, and the first few of several as lines."""
    place = {value: at for at, value in enumerate(dict.fromkeys(row["per"] for row in rows))}
    lines: dict[str, list[Record]] = defaultdict(list)
    for row in rows:
        lines[cell_text(row, "items")].append(row)
    top = 0.0
    for name, own in islice(lines.items(), _MOST_LINES):
        at, shares = [place[row["per"]] for row in own], [row["share"] or 0 for row in own]
        top = max(top, trend_scale(shares, sizes := [row["n_transactions"] for row in own]))
        if len(lines) == 1:
            ax.bar(at, shares, color=[_COLOURS[not told] for told in telling(sizes)])
            key += " (grey: few transactions, and may be cut off)" * (not all(telling(sizes)))
            ax.set_title(_text(name, 80, 2), fontsize="medium")
        else:
            # A legend leaves out a label that begins with an underscore.
            ax.plot(at, shares, marker=".", label=f" {_text(name, 32, 2)}")
    if len(lines) > 1:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    ticks = list(place)[:: math.ceil(len(place) / _MOST_TICKS) or 1]
    labels = [_text(printable(value or "(none)"), 24, 1) for value in ticks]
    # Unless it turns about its end, a label points at the bar before its own.
    ax.set_xticks([place[value] for value in ticks])
    ax.set_xticklabels(
        labels, rotation=60, rotation_mode="anchor", ha="right", va="center", fontsize="small"
    )
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel=_text(key, 80), ylabel="share of transactions", ylim=(0, 1.05 * top or 1))
