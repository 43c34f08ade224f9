"""Which analyses a call of `mine` or `pairs` leaves saved, and so what updates aim at."""

import math

from idpi_store.saved.calls import AUTO, Call
from idpi_store.storage.analyses import Saved


def after_mine(call: Call, threshold: float, *, save: bool, finished: bool = True) -> Saved:
    """Return the analyses once the tree of `call` is complete down to `threshold`.

    The first search to finish is saved, and any with `save`, which also trims the tree. Another
    deepens the tree if it has the same settings. Unless it finished, updates do not follow it.
    """
    saved, tree, own = call.stored.saved, call.own_tree, call.reached(threshold)
    adopts = finished and (save or saved.mfci is None)
    displaces = tree is None and (saved.mfci or (saved.pairs and not call.own_pairs))
    if not call.storable or (displaces and not adopts):
        return saved
    depth = min(threshold, tree.threshold) if tree and not save else threshold
    if adopts or tree is None:
        tree = own._replace(target=None)
    elif finished and saved.mfci:
        kept = tree.target if isinstance(tree.target, float) else math.inf
        if threshold < min(saved.mfci.threshold, kept):
            tree = own._replace(target=threshold)
    pairs = saved.pairs or own._replace(target=None)
    lowest = min(depth, pairs.threshold) if call.own_pairs and not save else depth
    settings = call.settings._replace(max_itemsets=pairs.settings.max_itemsets)
    return Saved(
        pairs._replace(settings=settings, threshold=lowest),
        tree._replace(threshold=depth),
        own if adopts else saved.mfci,
    )


def after_pairs(call: Call, threshold: float) -> Saved:
    """Return the analyses once the pairs of `call` are known. The lowest target is kept."""
    saved, pairs = call.stored.saved, call.own_pairs
    if not call.storable or (saved.pairs and pairs is None):
        return saved
    if pairs is None:
        return Saved(call.reached(threshold))
    kept = pairs.threshold if pairs.target == AUTO else pairs.target
    if kept is None or threshold < kept:
        settings = pairs.settings._replace(max_itemsets=call.settings.max_itemsets)
        pairs = pairs._replace(settings=settings, target=call.target)
    return saved._replace(pairs=pairs._replace(threshold=min(threshold, pairs.threshold)))
