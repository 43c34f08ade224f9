"""Which analyses a call of `mine` or `pairs` leaves saved, and so what updates aim at."""

import math

from idpi_store.saved.calls import AUTO, Call
from idpi_store.storage.analyses import Analysis, Saved


def own_tree(call: Call) -> Analysis | None:
    """Return the saved tree, if it was grown under the settings of `call`."""
    tree = call.stored.saved.tree
    return tree if tree and tree.settings.same_itemsets(call.settings) else None


def own_pairs(call: Call) -> Analysis | None:
    pairs = call.stored.saved.pairs
    return pairs if pairs and pairs.settings.same_pairs(call.settings) else None


def after_mine(call: Call, threshold: float, *, save: bool, finished: bool = True) -> Saved:
    """Return the analyses once the tree of `call` is complete down to `threshold`.

    The first search to finish is saved, and any with `save`, which also trims the tree. Another
    deepens the tree if it has the same settings. Unless it finished, updates do not follow it.
    """
    saved, tree, own = call.stored.saved, own_tree(call), call.reached(threshold)
    adopts = finished and (save or saved.mfci is None)
    displaces = tree is None and (saved.mfci or (saved.pairs and not own_pairs(call)))
    if not call.storable or (displaces and not adopts):
        return saved
    depth = min(threshold, tree.threshold) if tree and not save else threshold
    if adopts or tree is None:
        tree = own._replace(target=None)
    elif finished and saved.mfci:
        kept = tree.target if isinstance(tree.target, float) else math.inf
        tree = (
            own._replace(target=threshold) if threshold < min(saved.mfci.threshold, kept) else tree
        )
    pairs = saved.pairs or own._replace(target=None)
    lowest = min(depth, pairs.threshold) if own_pairs(call) and not save else depth
    settings = call.settings._replace(max_itemsets=pairs.settings.max_itemsets)
    return Saved(
        pairs._replace(settings=settings, threshold=lowest),
        tree._replace(threshold=depth),
        own if adopts else saved.mfci,
    )


def after_pairs(call: Call, threshold: float) -> Saved:
    """Return the analyses once the pairs of `call` are known. The lowest target is kept."""
    saved, pairs = call.stored.saved, own_pairs(call)
    if not call.storable or (saved.pairs and pairs is None):
        return saved
    if pairs is None:
        return Saved(call.reached(threshold))
    kept = {None: math.inf, AUTO: pairs.threshold}.get(pairs.target, pairs.target)  # type: ignore[arg-type]
    if threshold < kept:  # type: ignore[operator]
        settings = pairs.settings._replace(max_itemsets=call.settings.max_itemsets)
        pairs = pairs._replace(settings=settings, target=call.target)
    return saved._replace(pairs=pairs._replace(threshold=min(threshold, pairs.threshold)))
