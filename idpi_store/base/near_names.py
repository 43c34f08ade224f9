"""Finds what a mistyped name may have meant."""

import difflib
from collections.abc import Iterable

from idpi_store.base.names import folded


def near_names(typed: str, names: Iterable[str]) -> list[str]:
    """Return up to three `names` that resemble `typed`, have a word that does, or contain it."""
    wanted = folded(typed)
    texts = {folded(text): text for text in names}
    inside = sorted((text for text in texts if wanted in text), key=len) if wanted else []
    # Comparing is slow, so in a large catalog only names that begin or end alike take part.
    rivals = list(texts)
    if len(rivals) > 20_000:
        rivals = [t for t in rivals if t[:3] == wanted[:3] or t[-3:] == wanted[-3:]][:20_000]
    close = difflib.get_close_matches(wanted[:200], rivals, cutoff=0.7)
    by_word = {
        word: text for text in sorted(rivals, key=len, reverse=True) for word in text.split()
    }
    close += [
        by_word[word] for word in difflib.get_close_matches(wanted[:200], by_word, cutoff=0.7)
    ]
    return [texts[text] for text in list(dict.fromkeys(close + inside))[:3]]
