"""The sentences that say how the result of a search came about."""

from collections.abc import Mapping, Sequence

from idpi_store.base.spelling import command, given, option
from idpi_store.results.display import counted, keys_text, set_text
from idpi_store.results.sentences import wobble_text


def automatic_note(threshold: float, chance: float | None, n_items: int, n_found: int) -> str:
    """Explain an automatic threshold: by the `chance` level or, with None, by the budget."""
    if chance is None:
        reason = f"the lowest whose itemsets fit a modest budget; {option('threshold')} goes lower"
    elif n_found:
        reason = f"just above the chance level of {chance:.3g}"
    else:
        return (
            f"With these settings no pair reaches {threshold:g}, the level that rules out chance "
            f"among {n_items:,} items. It is cautious, and {command('top')} may still find "
            "significant itemsets."
        )
    return f"The threshold was chosen automatically: it is {reason}."


def chosen_notes(chosen: Mapping[str, object]) -> list[str]:
    """State the limits that a search chose for itself, if any."""
    if not chosen:
        return []
    return [f"So that the search fits its budget, the result is that of {given(**chosen)}."]


def explained_notes(n_rules: int, keys: Sequence[str]) -> list[str]:
    """Account for the rules that failed only the adjusted test, if any."""
    if n_rules == 0:
        return []
    return [
        f"Left out: {counted(n_rules, 'rule')} that {keys_text(keys)} may explain. "
        f"{given(adjust='none')} lists those too."
    ]


def group_notes(n_groups: int, raised_to: float | None, n_aside: int) -> list[str]:
    notes = []
    if raised_to is not None:
        notes.append(
            "So many pairs go together that only those with a likelihood ratio of "
            f"{raised_to:g} or more were considered."
        )
    if n_aside:
        notes.append(
            f"Dense families of {counted(n_aside, 'item')} in all make their own baskets "
            "large, so the other groups were found as if those items were absent."
        )
    if n_groups == 0:
        notes.append(
            "No pair is strong enough to form a group, once the search of all pairs is allowed "
            f"for. {command('check')} tests a pair that you name in advance."
        )
    return notes


def news_notes(
    news: Sequence[tuple[str, list[str]]], n_changes: int, labels: Mapping[str, str]
) -> list[str]:
    """Name the first notable changes of an update, each a kind and an itemset, and count all."""
    if not news:
        return [f"No notable change. {wobble_text(n_changes)}"] * (n_changes > 0)
    named = [
        f"{kind} {set_text([*(labels.get(x, x) for x in items[:6]), *['...'] * (len(items) > 6)])}"
        for kind, items in news[:3]
    ]
    more = f"; and {len(news) - 3:,} more, which {command('changes')} lists" * (len(news) > 3)
    others = wobble_text(n_changes - len(news), "other ") * (n_changes > len(news))
    return [f"{counted(len(news), 'notable change')}: {'; '.join(named)}{more}. {others}".strip()]
