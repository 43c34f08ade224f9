"""A synthetic shop: seeded random baskets with a few planted patterns. None of it is real."""

import csv
import random
from datetime import date, timedelta
from operator import itemgetter
from pathlib import Path

from idpi_store.errors import UsageError

BATCH = "synthetic-demo-shop"

_POPULARITY = {
    "milk": 0.40,
    "bread": 0.35,
    "eggs": 0.25,
    "bananas": 0.22,
    "butter": 0.15,
    "apples": 0.15,
    "coffee": 0.12,
    "rice": 0.10,
    "onions": 0.10,
    "chocolate": 0.10,
    "tea": 0.08,
    "soap": 0.06,
    "pasta": 0.05,
    "lemons": 0.05,
    "tomato sauce": 0.04,
    "flour": 0.04,
    "sugar": 0.04,
    "parmesan": 0.03,
    "tonic": 0.02,
    "honey": 0.02,
    "basil": 0.02,
    "gin": 0.01,
    "baking powder": 0.01,
}
"""The chance that each item is bought on its own account."""

PLANTED = {
    ("basil", "parmesan", "pasta", "tomato sauce"): 0.06,
    ("baking powder", "flour", "sugar"): 0.04,
    ("gin", "lemons", "tonic"): 0.03,
    ("honey", "tea"): 0.02,
}
"""The chance of each errand. A shopper on an errand buys each of its items 4 times in 5."""


def synthetic_shop() -> list[list[str]]:
    """Return the same 5,000 baskets on every machine."""
    draw = random.Random(2014).random
    baskets: list[list[str]] = []
    while len(baskets) < 5_000:
        basket = [item for item, chance in _POPULARITY.items() if draw() < chance]
        for errand, chance in PLANTED.items():
            if draw() < chance:
                basket += [item for item in errand if draw() < 0.8]
        baskets.append(basket)
    return baskets


def write_export(file: Path) -> None:
    """Write the baskets as a till would: a row for each item, with a day and a branch.

    Gin with tonic is a summer errand, honey with tea a winter one, and pasta one of the station.
    """
    draw, orders = random.Random(2025).random, []
    for basket in synthetic_shop():
        day, held = 365 * draw(), set(basket).issuperset
        if held({"gin", "tonic"}) or held({"honey", "tea"}):
            day = (day + 365 * draw()) / 2 + 182 * held({"honey"})
        is_station = draw() < (0.8 if held({"pasta", "tomato sauce"}) else 0.3)
        sold = date(2025, 1, 1) + timedelta(int(day) % 365)
        orders.append((sold, "station" if is_station else "high street", basket))
    try:
        with file.open("x", newline="") as stream:
            rows = csv.writer(stream, lineterminator="\n")
            rows.writerow(["order", "product", "day", "branch"])
            for order, (sold, branch, basket) in enumerate(sorted(orders, key=itemgetter(0)), 1):
                rows.writerows([order, item, sold, branch] for item in basket)
    except OSError as error:
        raise UsageError(f"Cannot write {file}: {error.strerror}. Name a new file.") from error
