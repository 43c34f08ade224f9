"""How values are written for a person, in a terminal and in a notebook alike."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from itertools import compress
from typing import Any

LABEL_FIELDS = {
    "items": "labels",
    "antecedent": "antecedent_labels",
    "consequent": "consequent_labels",
    "related": "related_labels",
    "item": "label",
}
"""Each field of item names, with the field that holds their labels if the store has any."""

_FEWEST_FOR_SCALE = 100
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Write out the characters that a terminal would obey rather than show."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def names_text(names: Sequence[str]) -> str:
    """Join names with commas, quoting any that holds one."""
    return ", ".join(f'"{name}"' if "," in name else name for name in map(printable, names))


def set_text(names: Sequence[str]) -> str:
    return f"{{{names_text(names)}}}"


def number_text(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 999.95:
        return f"{value:.4g}"
    return f"{value:,.0f}" if 1 < abs(value) < 1e9 else f"{value:.2e}"


def rough_text(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def share_text(share: float) -> str:
    return f"{rough_text(100 * share)}%"


def telling(sizes: Sequence[int]) -> list[bool]:
    """Flag the rows of a breakdown that are large enough to set its scale, as 1 of 1 is not."""
    enough = min(max(sizes, default=0) / 4, _FEWEST_FOR_SCALE)
    return [size >= enough for size in sizes]


def trend_scale(shares: Sequence[float | None], sizes: Sequence[int]) -> float:
    """Return the share that a full bar stands for."""
    told = [share or 0 for share in compress(shares, telling(sizes))]
    return max(told, default=0) or max(filter(None, shares), default=1)


def tie_text(tie: float) -> str:
    return rough_text(tie).replace("inf", "infinite")


def p_text(log10_p: float) -> str:
    """Write a p-value, also one far below the smallest float."""
    if log10_p > -3:
        return f"{10**log10_p:.3g}"
    power = math.floor(log10_p)
    digits, carry = f"{10 ** (log10_p - power):.1e}".split("e")
    return f"{digits}e{power + int(carry)}"


def odds_text(record: Mapping[str, Any], to: str = " to ") -> str:
    """Write an odds ratio with its 95% interval, which it lacks if a cell of its table is empty."""
    values = [record[f"odds_ratio{end}"] for end in ("", "_low", "_high")]
    ratio, low, high = ("" if value is None else rough_text(value) for value in values)
    return f"{ratio} ({low}{to}{high})" if low else ratio.replace("inf", "infinite")


def keys_text(keys: Sequence[str]) -> str:
    """Name what the adjusted test allows for."""
    names = (f"{key.split('=')[0]} band" if ".." in key else key for key in keys)
    return " and ".join("basket size" if name == "size" else printable(name) for name in names)


def sides_text(where: str, against: str) -> tuple[str, str]:
    """Name the sides of a comparison. An empty `against` stands for all other transactions."""
    return f"where {where}", f"where {against}" if against else "in the rest"


def values_text(values: Sequence[str], most: int) -> str:
    """List a key's values. Of too many, give the first few and the last."""
    if len(values) <= most:
        return names_text(values)
    ends = f"{names_text(values[: most - 2])}, ..., {names_text(values[-1:])}"
    return f"{ends} ({len(values):,} in all)"


def date_text(seconds: int) -> str:
    moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def settings_text(min_support: float, max_size: int | None, without: Sequence[str]) -> list[str]:
    """Return a phrase for each setting of an analysis that is in force."""
    share = isinstance(min_support, float)
    return [
        f"minimum support {100 * min_support:g}%" if share else f"minimum support {min_support:,}",
        *[f"at most {max_size} items"] * (max_size is not None),
        *[f"without {set_text(without)}"] * bool(without),
    ]


def display_columns(fields: Sequence[str]) -> list[str]:
    """Return the fields to show. Labels stand in for lists of names, and p for its log."""
    hidden = {labels for names, labels in LABEL_FIELDS.items() if names in fields} - {"label"}
    return [f for f in fields if f not in hidden and not (f == "log10_p" and "p_value" in fields)]


def shown_names(record: Mapping[str, Any], field: str) -> list[str]:
    """Return the labels for a list of names. Labels that are alike there get their names too."""
    names = record[field]
    labels = record.get(LABEL_FIELDS.get(field, ""), names)
    uses = Counter(labels)
    return [
        label if uses[label] == 1 else f"{label} [{name}]"
        for name, label in zip(names, labels, strict=True)
    ]


def cell_text(record: Mapping[str, Any], field: str) -> str:
    value = record[field]
    if isinstance(value, list):
        if value and isinstance(value[0], list):
            return " | ".join(map(names_text, value))
        return names_text(shown_names(record, field))
    if value is None:
        return ""
    if field == "p_value" and isinstance(record.get("log10_p"), float):
        return p_text(record["log10_p"])
    if field == "odds_ratio" and all(
        isinstance(record.get(f"odds_ratio{end}", ""), float | None)
        for end in ("", "_low", "_high")
    ):
        return odds_text(record, "-")
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number_text(value)
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


def plural(noun: str) -> str:
    """Return the regular plural: items, batches, deliveries, diagnoses."""
    stem = re.sub("(?<=[^aeiou])y$", "ie", re.sub("(?<=s)is$", "e", noun))
    return stem + ("es" if stem.endswith(("s", "x", "z", "ch", "sh")) else "s")


def counted(count: int, noun: str) -> str:
    """Return "1 item" or "2 items"."""
    return f"{count:,} {noun if count == 1 else plural(noun)}"
