"""Item names: looked up once on the way in, and once on the way out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from idpi_store.base.arrays import Array, Flags, Ints, Ragged
from idpi_store.base.names import folded, item_name
from idpi_store.base.spelling import command, option
from idpi_store.errors import UnknownItemError, UsageError
from idpi_store.results.columns import Column, ItemLists, labels_of, object_array
from idpi_store.results.display import LABEL_FIELDS, printable, set_text


class Catalog:
    """The items that occur. An item's *code* is its place among the sorted names."""

    def __init__(
        self,
        names: Sequence[str],
        ids: Sequence[int],
        labels: Mapping[str, str],
        store: str,
        hint: Callable[[object], str | None] = lambda _: None,
    ) -> None:
        """`hint` may say why a value names no item here."""
        order = sorted(range(len(names)), key=names.__getitem__)
        self.names = object_array(names)[order]
        self.ids = np.array(ids, np.int32)[order]
        self.codes = np.full(self.ids.max(initial=-1) + 1, -1, np.int32)
        """Each item id's code."""
        self.same_codes = np.arange(len(order), dtype=np.int32)
        self.codes[self.ids] = self.same_codes
        self.labels = labels
        self._store, self._hint = store, hint

    @cached_property
    def code_of(self) -> dict[str, int]:
        return dict(zip(self.names.tolist(), range(len(self.names)), strict=True))

    def extended(self, names: Sequence[str], first_id: int) -> "Catalog":
        """Return a catalog that also has the new `names`, under unused ids."""
        ids = [*self.ids.tolist(), *range(first_id, first_id + len(names))]
        return Catalog([*self.names.tolist(), *names], ids, self.labels, self._store)

    def only(self, occurs: Flags, selection: str) -> "Catalog":
        """Return the catalog of the items whose id `occurs` in a selection."""

        def hint(value: object) -> str | None:
            return (
                "It occurs only in other transactions." if self.find(value) else self._hint(value)
            )

        held, store = occurs[self.ids], f"{self._store}{' where ' * bool(selection)}{selection}"
        return Catalog(self.names[held].tolist(), self.ids[held].tolist(), self.labels, store, hint)

    def find(self, value: object) -> str | None:
        """Return the item meant by a name or a label, in any letter case, or None."""
        name = item_name(value)
        if name in self.code_of:
            return name
        matches = self._other_spellings.get(name) or self._other_spellings.get(f"\n{folded(name)}")
        if matches and len(matches) > 1:
            choices = ", ".join(f'"{printable(match)}"' for match in matches[:8])
            raise UnknownItemError(
                f'"{printable(name)}" could mean several items in {self._store}: {choices}. '
                "Name one of them."
            )
        return matches[0] if matches else None

    @cached_property
    def _other_spellings(self) -> dict[str, list[str]]:
        """Items by label and, behind a line break, which no name starts with, by folded text."""
        spellings = defaultdict(list)
        for name in self.names.tolist():
            spellings[f"\n{folded(name)}"].append(name)
            if label := self.labels.get(name):
                spellings[label].append(name)
                if folded(label) != folded(name):
                    spellings[f"\n{folded(label)}"].append(name)
        return spellings

    def resolve(self, value: object, where: str = "") -> str:
        """Like `find`, but raise UnknownItemError with the nearest names. `where` leads it."""
        name = self.find(value)
        if name is not None:
            return name
        from idpi_store.base.near_names import near_names

        typed, texts = item_name(value), [*self.names.tolist(), *self.labels.values()]
        near = " or ".join(f'"{printable(text)}"' for text in near_names(typed, texts))
        advice = f"Did you mean {near}?" if near else f"{command('items')} searches the names."
        if "," in typed and all(map(self.find, typed.split(","))):
            advice = "Give each item on its own, not joined by commas."
        raise UnknownItemError(
            f'{where}No item "{printable(typed)}" in {self._store}. {self._hint(value) or advice}'
        )

    def matching(self, value: object) -> Ints:
        """Return the id of the item meant or, for PREFIX*, of each name or label that begins so."""
        name, typed = self.find(value), item_name(value)
        if name is None and typed.endswith("*") and len(ids := self._beginning(typed[:-1])):
            return ids
        return self.ids_of([name or self.resolve(value)])

    def matching_any(self, values: Iterable[object]) -> Ints:
        return np.concatenate([np.zeros(0, int), *map(self.matching, values)])

    def _beginning(self, prefix: str) -> Ints:
        """As for whole names, other spellings count only where the exact one finds nothing."""
        names = [name for name in self.names.tolist() if name.startswith(prefix)]
        if not names:
            start = f"\n{folded(prefix)}{' ' * prefix.endswith(' ')}"
            others = self._other_spellings
            names = sorted(
                {name for key in others if key.startswith(start) for name in others[key]}
            )
        return self.ids_of(names)

    def left_out(self, names: Iterable[str]) -> Ints:
        """Return the ids for saved names and prefixes, any of which may have ceased to occur."""
        prefixes = [name[:-1] for name in names if name.endswith("*") and name not in self.code_of]
        return np.concatenate([self.ids_of(names), *map(self._beginning, prefixes)])

    def required(self, values: Iterable[object], left_out: Ints) -> list[Ints]:
        """Return for each distinct value the ids, besides those `left_out`, that would meet it."""
        choices = {}
        for value in values:
            if len(ids := np.setdiff1d(self.matching(value), left_out)) == 0:
                raise UsageError(
                    f"{set_text([self.find(value) or item_name(value)])} cannot be both required "
                    f"and left out by {option('without')}."
                )
            choices[ids.tobytes()] = ids
        return list(choices.values())

    def holding(self, itemsets: ItemLists, choices: Iterable[Ints]) -> Flags:
        """Flag the lists of names that hold an item from each of the `choices` of ids."""
        held = np.ones(len(itemsets), bool)
        for ids in choices:
            held &= itemsets.holding_any(self.names[self.codes[ids]].tolist())
        return held

    def codes_of(self, itemsets: ItemLists) -> Ragged:
        """Return lists of exact names as codes."""
        if itemsets.names is self.names:
            return itemsets.lists
        names = itemsets.names[itemsets.lists.items].tolist()
        codes = np.fromiter(map(self.code_of.__getitem__, names), np.int32, len(names))
        return Ragged(itemsets.lists.offsets, codes)

    def ids_of(self, names: Iterable[str]) -> Ints:
        """Return the ids of those exact `names` that occur."""
        return self.ids[[self.code_of[name] for name in names if name in self.code_of]]

    def lists(self, codes: Ragged) -> ItemLists:
        return ItemLists(codes, self.names)

    @cached_property
    def _shown_names(self) -> Array:
        return labels_of(self.names, self.labels)

    def item_columns(self, codes: Ints) -> dict[str, Column]:
        """Like `columns`, for one item to a row."""
        labels = {"label": self._shown_names[codes]} if self.labels else {}
        return {"item": self.names[codes], **labels}

    def columns(self, field: str, codes: Ragged) -> dict[str, Column]:
        """Return a field of names and, if there are any labels, the parallel one."""
        columns: dict[str, Column] = {field: self.lists(codes)}
        if self.labels:
            columns[LABEL_FIELDS[field]] = ItemLists(codes, self._shown_names)
        return columns
