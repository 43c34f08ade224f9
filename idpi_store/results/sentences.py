"""Findings in plain words, for the terminal, the report and plots alike."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

from idpi_store.results.display import (
    counted,
    names_text,
    rough_text,
    share_text,
    shown_names,
    telling,
)


def times_text(lift: float) -> str:
    """Write a ratio as roughly as still tells it from 1."""
    digits = 0 if lift >= 9.95 else 1 if lift >= 1.05 else 2
    return f"{round(lift, digits):,.12g} times"


def meeting_text(support: int, expected: float) -> str:
    seen = f"Together in {counted(support, 'basket')}" if support else "Never together"
    if support > expected > 0:
        return f"{seen}, {times_text(support / expected)} as often as expected."
    return f"{seen}, where {rough_text(expected)}{' baskets' * (not support)} were expected."


def trend_text(periods: Sequence[str], shares: Sequence[float], sizes: Sequence[int]) -> str:
    """Name the highest and the lowest of the periods that are large enough to tell."""
    told = dict(compress(zip(periods, shares, strict=True), telling(sizes)))
    high, low = max(told, key=told.__getitem__), min(told, key=told.__getitem__)
    if told[high] == told[low]:
        return ""
    most = f"Commonest in {high}, in {share_text(told[high])} of baskets."
    if (n_absent := list(told.values()).count(0)) > 1:
        return f"{most} Absent from {n_absent} of the {len(told)} periods that are compared."
    rarest = f"Rarest in {low}, in {share_text(told[low])}." if told[low] else f"Absent in {low}."
    return f"{most} {rarest}"


def difference_text(change: Mapping[str, Any]) -> str:
    """Say by which items an itemset differs from the one that it came from or went into."""
    own, other = (
        dict(zip(change[f], shown_names(change, f), strict=True)) for f in ("items", "related")
    )
    names = [label for name, label in (own | other).items() if (name in own) != (name in other)]
    grew = (len(own) > len(other)) == (change["change"] == "new")
    return f"{'gained' if grew else 'lost'} {names_text(names)}" if other else ""


def change_text(change: Mapping[str, Any]) -> str:
    """Say what an update did to an itemset."""
    kind = {
        "new": "Newly listed",
        "lost": "No longer listed",
        "absorbed": "Now part of a larger set",
    }
    now, before = change["support"], change["previous_support"]
    sentences = [f"{kind[change['change']]}: together in {counted(now, 'basket')} in all."]
    if before is not None and before != now:
        sentences.append(
            f"The update {'added' if now > before else 'took away'} {abs(now - before):,}."
        )
    if difference := difference_text(change):
        sentences.append(f"The set {difference}.")
    return " ".join(sentences)


def contrast_text(difference: Mapping[str, Any], by: str, sides: Sequence[str]) -> str:
    """Say what the items of a row of `compare` are, as in "commoner where ..."."""
    step = 1 if difference["higher_in"] == "where" else -1
    high, low = sides[::step]
    shares, (more, less), chances = (
        (difference[field], difference[f"other_{field}"])[::step]
        for field in ("share", "support", "adjusted_expected")
    )
    if by == "share":
        more, less = map(share_text, shares)
        return f"commoner {high}: in {more} of transactions, against {less} {low}."
    here, there = (f"({rough_text(expected)} by chance)" for expected in chances)
    return (
        f"more closely tied {high}: together in {counted(more, 'transaction')} {here}, "
        f"against {less:,} {there} {low}."
    )


def wobble_text(count: int, other: str = "") -> str:
    itemsets = counted(count, f"{other}itemset")
    return f"{itemsets} crossed the threshold with no clear sign of a real change."
