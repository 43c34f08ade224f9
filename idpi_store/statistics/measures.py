"""The correlation measures (MFCI paper, section 2), each a formula over whole arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Array, Floats
from idpi_store.errors import UsageError


class Counts(NamedTuple):
    """What a measure scores: itemsets' supports, and those that independent items would give."""

    observed: Floats
    expected: Floats
    """n times the product of the items' frequencies. It underflows to 0 for very long itemsets."""
    log_expected: Callable[[], Floats]
    """Gives the natural log of `expected`, which never underflows."""
    n: int


@dataclass(frozen=True)
class Measure:
    """A correlation measure with the three properties of the MFCI paper, section 2.1."""

    name: str
    formula: Callable[[Counts], Floats]
    bound_type: int = 1
    """How the upper bound moves as the rarer item gets commoner: up (1), down (2) or not (3)."""
    min_support: int = 1
    """The default minimum support."""

    @classmethod
    def custom(
        cls,
        function: Callable[[Floats, Floats, int], Floats],
        *,
        bound_type: int,
        name: str = "custom",
        min_support: int = 1,
    ) -> "Measure":
        """Make a measure from `function(tp, ep, n)`, which works on arrays of frequencies."""
        if bound_type not in (1, 2, 3):
            raise UsageError(f"bound_type must be 1, 2 or 3, not {bound_type!r}.")

        def formula(counts: Counts) -> Floats:
            return function(counts.observed / counts.n, counts.expected / counts.n, counts.n)

        return cls(name, formula, bound_type, min_support)

    def score(self, counts: Counts) -> Floats:
        """Return the correlations, rounded so that they compare alike in Python and SQL."""
        with np.errstate(all="ignore"):
            return rounded(np.asarray(self.formula(counts), float))

    def score_pairs(self, support: Array, first: Array, second: Array, n: int) -> Floats:
        """Return the correlations of pairs whose items have the supports `first` and `second`."""
        expected = np.multiply(first, second, dtype=float) / n
        return self.score(Counts(support.astype(float), expected, lambda: np.log(expected), n))

    @cached_property
    def independence(self) -> float:
        """The measure's value for independent items."""
        return float(self.score_pairs(np.array([1]), np.array([2]), np.array([2]), 4)[0])


_POWERS_OF_TEN = np.array([float(10**power) for power in range(309)])


def rounded(values: Floats) -> Floats:
    """Round to 12 significant digits. Values beyond 1e-290 and 1e300 stay as they are."""
    with np.errstate(all="ignore"):
        shift = 11 - np.floor(np.log10(np.abs(values)))
        usual = np.abs(shift) < 300
        shift = np.where(usual, shift, 0).astype(np.int64)
        up, down = _POWERS_OF_TEN[np.maximum(shift, 0)], _POWERS_OF_TEN[np.maximum(-shift, 0)]
        return np.where(usual, np.rint(values * up / down) * down / up, values) + 0.0


def _likelihood_ratio(counts: Counts) -> Floats:
    observed, expected, log_expected, n = counts
    excess = observed - expected
    log_lift = np.log1p(excess / expected)
    if (underflowed := expected < 1e-290).any():
        log_lift[underflowed] = (np.log(observed) - log_expected())[underflowed]
    present = np.where(observed > 0, observed * log_lift, 0)
    absent = np.where(observed < n, (n - observed) * np.log1p(-excess / (n - expected)), 0)
    return np.sign(excess) * np.abs(present + absent) / math.log(10)  # type: ignore[no-any-return]


def _chi_square(correction: float) -> Callable[[Counts], Floats]:
    def formula(counts: Counts) -> Floats:
        excess = counts.observed - counts.expected
        return excess * np.abs(excess) / (counts.expected + correction)

    return formula


LIKELIHOOD_RATIO = Measure("likelihood-ratio", _likelihood_ratio)
MEASURES = {
    measure.name: measure
    for measure in (
        LIKELIHOOD_RATIO,
        Measure("chi-square", _chi_square(0), min_support=5),
        Measure("chi-square-corrected", _chi_square(0.5)),
        Measure("leverage", lambda counts: (counts.observed - counts.expected) / counts.n),
        Measure("bcpnn", lambda counts: np.log2((counts.observed + 0.5) / (counts.expected + 0.5))),
        Measure(
            "probability-ratio",
            lambda counts: counts.observed / counts.expected,
            bound_type=3,
            min_support=5,
        ),
    )
}


def least_count(min_support: int | float, n: int) -> int:
    """Return the smallest support that reaches `min_support` among `n` transactions."""
    if isinstance(min_support, int):
        return min_support
    # The float's shortest decimal form is what the user typed; the float itself is not.
    return max(1, math.ceil(Fraction(repr(min_support)) * n))
