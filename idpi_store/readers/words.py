"""The words that tables use for yes and no, for totals, and for their columns."""

import re

PRESENT = "1 1.0 true t yes y wahr vrai verdadero ja oui x \u2713 \u2714".split()  # noqa: SIM905
MISSING = ["", "?", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none"]
ABSENT = ["0", "0.0", "false", "f", "no", "n", "falsch", "faux", "falso", "nein", "non", *MISSING]
FLAGS = {*PRESENT, *ABSENT}
TOTAL = re.compile(r"(?i)\s*(grand |sub|row ?)?(totals?|sum):?\s*$")
TITLE = re.compile(r"(?i)^#|\b(report|exported|generated|created|printed|export(?! [a-z]))\b")
UNIT = re.compile(r"""[-=]+|[(\[][^\d,'"]+[)\]]|""")
QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""

# These match a name as `column_key` spells it.
_ID = "id|no|nr|num|number|code|key"
_GOODS = "item|product|article|artikel|produkt|sku|good|stock"
_ORDERS = "transaction|trans|txn|order|invoice|receipt|basket|ticket|bill|session|case"
ITEM = f"({_GOODS})s?(name|names|list|description|{_ID})?|basket|transactions"
KEY = f"({_ORDERS})({_ID})|t?id|unnamed0|indexlevel0"
"""The names that mark a transaction's id in any column, and not only in the first."""
ID = f"({_ORDERS}|customer|user|member|row)({_ID})?|{KEY}|index|#"
ALSO_GOODS = "ticket|basket|case|bill|session|order|index"
DETAIL = "quantity|qty|price|amount|date|time|timestamp|name|description"
LABEL = "label|name|title|description"
LEVEL = rf"(sub)?(category|aisle|department|class|group|family|genres?|type|level)\d*|{LABEL}"
SLOT, ANY = f"{ITEM}|v|x|var|col|column|field|spalte|unnamed", "[^0-9]*"
"""What may stand before the numbers of a header such as `Item 1,Item 2`."""
