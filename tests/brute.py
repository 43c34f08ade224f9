"""The definitions of docs/methods.md, by exhaustive search in exact arithmetic.

Nothing here is shared with the package.
"""

import math
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache
from itertools import combinations

ALPHA = Fraction(1, 20)
DEFAULT_MIN_SUPPORT = {"chi-square": 5, "probability-ratio": 5}


def subsets(items, least=1, most=None):
    items = sorted(items)
    for size in range(least, min(len(items), len(items) if most is None else most) + 1):
        yield from combinations(items, size)


@cache
def fisher(both, left, right, n):
    tail = sum(
        math.comb(left, k) * math.comb(n - left, right - k)
        for k in range(both, min(left, right) + 1)
    )
    return Fraction(tail, math.comb(n, right))


def log10(fraction):
    return math.log10(fraction.numerator) - math.log10(fraction.denominator)


def decimal(fraction):
    return Decimal(fraction.numerator) / Decimal(fraction.denominator)


def correlation(measure, tp, ep, n):
    sign = (tp > ep) - (tp < ep)
    with localcontext(prec=40):
        if measure == "likelihood-ratio":
            value = Decimal(0)
            if sign:
                for share, expected in ((tp, ep), (1 - tp, 1 - ep)):
                    if share:
                        value += sign * n * decimal(share) * decimal(share / expected).log10()
        elif measure == "bcpnn":
            half = Fraction(1, 2)
            value = decimal((n * tp + half) / (n * ep + half)).ln() / Decimal(2).ln()
        else:
            value = decimal(
                {
                    "chi-square": sign * n * (tp - ep) ** 2 / ep,
                    "chi-square-corrected": sign * n * (tp - ep) ** 2 / (ep + Fraction(1, 2 * n)),
                    "leverage": tp - ep,
                    "probability-ratio": tp / ep,
                }[measure]
            )
        return float(f"{value:.11e}")


class Data:
    def __init__(self, baskets):
        self.baskets = [frozenset(basket) for basket in baskets]
        self.n = len(self.baskets)
        self.items = sorted(set().union(*self.baskets))
        self.support = cache(self._support)
        self.correlation = cache(self._correlation)

    def _support(self, itemset):
        return sum(basket.issuperset(itemset) for basket in self.baskets)

    def splits(self, itemset):
        for rest in subsets(itemset[1:], 0, len(itemset) - 2):
            first = (itemset[0], *rest)
            yield first, tuple(item for item in itemset if item not in first)

    def product(self, split):
        return self.support(split[0]) * self.support(split[1])

    def split_p(self, itemset, split):
        return fisher(self.support(itemset), *map(self.support, split), self.n)

    def p(self, itemset):
        return max(self.split_p(itemset, split) for split in self.splits(itemset))

    def weakest(self, itemset):
        return min(
            self.splits(itemset), key=lambda s: (-self.split_p(itemset, s), -self.product(s), s)
        )

    def value(self, itemset, by):
        product = max(map(self.product, self.splits(itemset)))
        if by == "lift":
            return Fraction(self.n * self.support(itemset), product) if product else None
        return Fraction(self.n * self.support(itemset) - product, self.n**2)

    def is_generator(self, itemset):
        smaller = subsets(itemset, 0, len(itemset) - 1)
        return all(self.support(subset) > self.support(itemset) for subset in smaller)

    def layered(self, size, alpha=ALPHA):
        m = len(self.items)
        return min(alpha / 2 ** (k - 1) / math.comb(m, k) for k in range(2, size + 1))

    def _correlation(self, measure, itemset):
        tp = Fraction(self.support(itemset), self.n)
        ep = math.prod(Fraction(self.support((item,)), self.n) for item in itemset)
        return (
            measure(tp, ep, self.n) if callable(measure) else correlation(measure, tp, ep, self.n)
        )

    def fully_correlated(self, measure, threshold, min_support=None, without=()):
        min_support = min_support or DEFAULT_MIN_SUPPORT.get(measure, 1)
        found = {}
        for itemset in subsets(set(self.items) - set(without), 2):
            smaller = list(combinations(itemset, len(itemset) - 1)) if len(itemset) > 2 else []
            if all(subset in found for subset in smaller) and self.support(itemset) >= min_support:
                fcv = min([self.correlation(measure, itemset), *map(found.get, smaller)])
                if fcv >= threshold:
                    found[itemset] = fcv
        return found

    def mfci(self, measure, threshold, min_support=None, max_size=None, without=()):
        """Return {itemset: (support, correlation, fcv, truncated)}."""
        found = self.fully_correlated(measure, threshold, min_support, without)
        extended = {s for big in found for s in combinations(big, len(big) - 1)}
        return {
            itemset: (
                self.support(itemset),
                self.correlation(measure, itemset),
                fcv,
                itemset in extended,
            )
            for itemset, fcv in found.items()
            if len(itemset) == max_size
            or (len(itemset) < (max_size or 99) and itemset not in extended)
        }

    def qualifying(self, least, with_items=(), without=(), min_support=1, max_size=None):
        for itemset in subsets(set(self.items) - set(without), least, max_size):
            if set(with_items) <= set(itemset) and self.support(itemset) >= min_support:
                yield itemset

    def top(self, k, by, alpha=ALPHA, **constraints):
        """Return [(itemset, self-sufficient)], best first."""
        winners = [
            itemset
            for itemset in self.qualifying(2, **constraints)
            if all(map(self.is_generator, combinations(itemset, len(itemset) - 1)))
            and self.p(itemset) <= self.layered(len(itemset), alpha)
        ]
        winners = sorted(winners, key=lambda itemset: (-self.value(itemset, by), itemset))[:k]
        flags = {}
        for itemset in sorted(winners, key=len, reverse=True):
            rests = [
                set(big) - set(itemset) for big in flags if flags[big] and set(big) > set(itemset)
            ]
            rest = Data(b for b in self.baskets if not any(items <= b for items in rests))
            flags[itemset] = rest.p(itemset) <= self.layered(len(itemset), alpha)
        return [(itemset, flags[itemset]) for itemset in winners]

    def frequent(self, kind, min_support, without=(), **constraints):
        def keeps(itemset):
            others = set(self.items) - set(without) - set(itemset)
            best = max((self.support(tuple(sorted({*itemset, i}))) for i in others), default=0)
            return {
                "all": True,
                "closed": best < self.support(itemset),
                "maximal": best < min_support,
                "generators": self.is_generator(itemset),
            }[kind]

        found = self.qualifying(1, without=without, min_support=min_support, **constraints)
        return {itemset: self.support(itemset) for itemset in found if keeps(itemset)}

    def rules(self, alpha, if_items=(), then=(), min_confidence=0, **constraints):
        """Return {(antecedent, consequent): support}: all rules if `alpha` is None."""
        found = {}
        for itemset in self.qualifying(2, **constraints):
            for given in subsets(itemset, 1, len(itemset) - 1):
                rest = tuple(item for item in itemset if item not in given)
                confidence = Fraction(self.support(itemset), self.support(given))
                if (
                    set(if_items) <= set(given)
                    and set(then) <= set(rest)
                    and confidence >= Fraction(str(min_confidence))
                    and (alpha is None or self._is_significant(itemset, given, rest, alpha))
                ):
                    found[given, rest] = self.support(itemset)
        return found

    def _is_significant(self, itemset, given, rest, alpha):
        both, level = self.support(itemset), self.layered(len(itemset), alpha) / len(itemset)
        tables = [(self.support(rest), self.n)]
        for item in given if len(given) > 1 else ():
            tables.append(
                tuple(self.support(tuple(i for i in s if i != item)) for s in (itemset, given))
            )
        return len(rest) == 1 and all(
            fisher(both, self.support(given), margin, n) <= level for margin, n in tables
        )
