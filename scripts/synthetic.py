"""Seeded generators of synthetic transactions in the shapes of well-known data sets.

    python scripts/synthetic.py netflix netflix.csv            # long CSV: user,item
    python scripts/synthetic.py short short.dat.gz --scale 0.1 # FIMI

None of this data is real. Only sizes and rough distributions follow the originals.
"""

import argparse
import gzip
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

Ints = NDArray[np.int64]
_ENTRIES_AT_ONCE = 4_000_000
_TABLE = 1 << 22


@dataclass(frozen=True)
class Baskets:
    """Skewed popularity and lengths. Each basket has a taste, which favours some items."""

    n: int
    n_items: int
    mean_draws: float
    length_spread: float
    popularity_spread: float
    n_tastes: int
    taste_share: float
    series_share: float

    def planted(self) -> list[Ints]:
        """Return 30 series of 3 to 8 items, which occur mostly together."""
        items = iter(np.random.default_rng(1).permutation(self.n_items))
        return [np.sort([next(items) for _ in range(3 + i % 6)]) for i in range(30)]

    def chunks(self, n: int, seed: int) -> Iterator[tuple[Ints, Ints]]:
        model, rng, series = np.random.default_rng(0), np.random.default_rng(seed), self.planted()
        weights = np.exp(self.popularity_spread * np.minimum(model.normal(size=self.n_items), 3.2))
        weights[np.concatenate(series)] = np.median(weights)
        by_taste = np.argsort(model.integers(self.n_tastes, size=self.n_items))
        # Drawing from a slice of this table is drawing by popularity within one taste.
        shares = np.cumsum(weights[by_taste]) / weights.sum()
        table = by_taste[np.searchsorted(shares, (np.arange(_TABLE) + 0.5) / _TABLE)]
        step, width = int(_ENTRIES_AT_ONCE / self.mean_draws), _TABLE // self.n_tastes
        for start in range(0, n, step):
            count = min(step, n - start)
            spread = self.length_spread
            lengths = 1 + rng.lognormal(np.log(self.mean_draws) - spread**2 / 2, spread, count)
            rows = np.repeat(np.arange(count), lengths.astype(int))
            places = rng.integers(_TABLE, size=len(rows))
            tasteful = rng.integers(self.n_tastes, size=count)[rows] * width + places % width
            items = table[np.where(rng.random(len(rows)) < self.taste_share, tasteful, places)]
            keys = [rows * self.n_items + items]
            for members in series:
                fans = np.flatnonzero(rng.random(count) < self.series_share)
                grid = fans[:, None] * self.n_items + members
                keys.append(grid[rng.random(grid.shape) < 0.9])
            ordered = np.sort(np.concatenate(keys))
            rows, items = np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], self.n_items)
            yield start + rows, items


@dataclass(frozen=True)
class Records:
    """One skewed value per attribute. Some attributes depend on the one before."""

    n: int
    n_items: int
    n_attributes: int

    def chunks(self, n: int, seed: int) -> Iterator[tuple[Ints, Ints]]:
        model, rng = np.random.default_rng(0), np.random.default_rng(seed)
        spare = self.n_items - 2 * self.n_attributes
        sizes = 2 + model.multinomial(spare, model.dirichlet(np.full(self.n_attributes, 0.7)))
        skews, links = model.uniform(1, 3, len(sizes)), model.choice([0, 0, 0.3, 0.8], len(sizes))
        for start in range(0, n, _ENTRIES_AT_ONCE // len(sizes)):
            count = min(_ENTRIES_AT_ONCE // len(sizes), n - start)
            columns, luck = [], rng.random(count)
            for size, skew, link in zip(sizes, skews, links, strict=True):
                luck = np.where(rng.random(count) < link, luck, rng.random(count))
                weights = np.arange(1, size + 1) ** -skew
                columns.append(np.searchsorted(np.cumsum(weights)[:-1] / weights.sum(), luck))
            items = np.stack(columns, axis=1) + np.cumsum(sizes) - sizes
            yield np.repeat(np.arange(start, start + count), len(sizes)), items.ravel()


SHAPES: dict[str, Baskets | Records] = {
    "netflix": Baskets(480_000, 17_770, 275, 1.1, 1.9, 20, 0.25, 0.04),
    "short": Baskets(10_000_000, 500_000, 5, 0.6, 2.0, 2_000, 0.1, 0.0005),
    "retail": Baskets(88_000, 16_470, 10, 0.7, 1.7, 200, 0.1, 0.001),
    "accidents": Records(340_000, 468, 34),
    "pumsb": Records(49_000, 2_113, 74),
}


def generate(shape: str, scale: float = 1, seed: int = 1) -> Iterator[tuple[Ints, Ints]]:
    """Yield sorted (transaction, item) entries. Other seeds give more of the same population."""
    return SHAPES[shape].chunks(round(SHAPES[shape].n * scale), seed)


def write(chunks: Iterable[tuple[Ints, Ints]], path: Path, first_id: int = 0) -> int:
    """Write a long CSV, or FIMI if the name has `.dat` in it. Return the number of entries."""
    total, is_fimi = 0, ".dat" in path.suffixes
    with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
        for rows, items in chunks:
            frame = pl.DataFrame({"user": first_id + rows, "item": items})
            if is_fimi:
                line = pl.col("item").cast(pl.String).str.join(" ")
                frame = frame.group_by("user", maintain_order=True).agg(line).select("item")
            file.write(frame.write_csv(include_header=not (is_fimi or total)).encode())
            total += len(items)
    return total


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("file", type=Path)
    parser.add_argument(
        "--scale", type=float, default=1, help="a multiple of the usual transactions"
    )
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    entries = write(generate(given.shape, given.scale, given.seed), given.file)
    print(f"Wrote {entries:,} synthetic entries to {given.file}.")
