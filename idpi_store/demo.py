"""A synthetic shop: seeded random baskets with a few planted patterns. None of it is real."""

import random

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
