"""The columnar result of every method that lists things."""

import html
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, TypeVar, overload

import numpy as np

from idpi_store.base.arrays import Array
from idpi_store.base.files import refuse_as_output, replacing
from idpi_store.base.forks import require_polars
from idpi_store.errors import UsageError
from idpi_store.results.columns import (
    Column,
    ItemLists,
    blocks_of,
    n_rows,
    object_array,
    records_of,
    value_at,
    values_of,
)
from idpi_store.results.display import cell_text, counted, display_columns

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from matplotlib.axes import Axes

_BLOCK = 10_000
_SHOWN = 25


class Row(SimpleNamespace):
    """One result, with its fields as attributes."""

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


R = TypeVar("R", bound=Row)


class Results(Generic[R]):
    """Rows held as columns. Iterate, index, slice, or convert to a data frame.

    `notes` says in sentences how the result came about, and `details` says it in values.
    """

    def __init__(
        self,
        columns: Mapping[str, Column],
        *,
        notes: list[str] | None = None,
        details: dict[str, Any] | None = None,
        row: Callable[..., R] = Row,  # type: ignore[assignment]
    ) -> None:
        self.columns = dict(columns)
        self.notes = notes or []
        self.details = details or {}
        self._row = row

    @property
    def fields(self) -> list[str]:
        return list(self.columns)

    def __len__(self) -> int:
        return n_rows(self.columns)

    def __iter__(self) -> Iterator[R]:
        return (self._row(**record) for record in self.records())

    @overload
    def __getitem__(self, chosen: int) -> R: ...
    @overload
    def __getitem__(self, chosen: slice | Array) -> "Results[R]": ...
    @overload
    def __getitem__(self, chosen: str) -> list[Any]: ...
    def __getitem__(self, chosen: int | slice | Array | str) -> "R | Results[R] | list[Any]":
        """Return a row by position, a field's values by name, or rows by slice or mask."""
        if isinstance(chosen, str):
            return values_of(self.columns[chosen])
        if isinstance(chosen, int | np.integer):
            position = range(len(self))[chosen]
            return self._row(**{f: value_at(each, position) for f, each in self.columns.items()})
        columns = {field: column[chosen] for field, column in self.columns.items()}
        return Results(columns, notes=self.notes, details=self.details, row=self._row)

    def records(self) -> Iterator[dict[str, Any]]:
        """Yield each row as a dictionary."""
        for block in blocks_of(self.columns, _BLOCK):
            yield from records_of(block)

    def to_pandas(self) -> "pd.DataFrame":
        try:
            import pandas as pd
        except ImportError as error:
            raise UsageError("to_pandas() needs pandas: pip install pandas") from error
        return pd.DataFrame(
            {
                field: column if isinstance(column, np.ndarray) else object_array(column.tolist())
                for field, column in self.columns.items()
            }
        ).infer_objects()

    def to_polars(self) -> "pl.DataFrame":
        require_polars()
        import polars as pl

        from idpi_store.results.series import series_of

        return pl.DataFrame({field: series_of(column) for field, column in self.columns.items()})

    def to_parquet(self, file: str | PathLike[str]) -> None:
        """Write every row and field to `file`, which is replaced whole or not at all."""
        require_polars()
        from idpi_store.results.export import write_parquet

        with _written(file) as stream:
            write_parquet(stream, self.fields, [self.columns])

    def to_graphml(self, file: str | PathLike[str]) -> None:
        """Write pairs as a graph, with their fields on its edges, for networkx or Gephi."""
        from idpi_store.results.graphml import write_graphml

        with _written(file) as stream:
            write_graphml(stream, self.columns)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the first rows of `groups` or `compare`, or those of `check` with `per`."""
        if self._picture is None:
            raise UsageError("There are plots of groups(), compare() and check(per=...) only.")
        if find_spec("matplotlib") is None:
            raise UsageError("plot() needs Matplotlib: pip install matplotlib")
        from idpi_store.results.plots import plot

        return plot(self._picture, self.records(), self.details, ax)

    @property
    def _picture(self) -> str | None:
        if "per" in self.details or "against" in self.details:
            return "trend" if "per" in self.details else "comparison"
        is_groups = isinstance(self.columns.get("related"), ItemLists) and "lift" in self.columns
        return "groups" if is_groups else None

    def _shown(self) -> tuple[list[str], list[list[str]], str]:
        shown = self[:_SHOWN]
        fields = display_columns(shown.fields)
        rows = [[cell_text(record, field) for field in fields] for record in shown.records()]
        count = counted(len(self), "row")
        return fields, rows, count if len(self) <= _SHOWN else f"the first {_SHOWN} of {count}"

    def __repr__(self) -> str:
        fields, rows, count = self._shown()
        widths = [max(map(len, column)) for column in zip(fields, *rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in [fields, *rows]]
        return "\n".join([*lines, f"({count})"])

    def _repr_html_(self) -> str:
        fields, rows, count = self._shown()

        def line(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        body = "".join(line("td", row) for row in rows)
        notes = html.escape(" ".join([f"{count.capitalize()}.", *self.notes]))
        picture = ""
        if rows and self._picture and find_spec("matplotlib"):
            from idpi_store.results.plots import image_tag

            picture = image_tag(self._picture, self.records(), self.details)
        return picture + (
            f"<table><thead>{line('th', fields)}</thead><tbody>{body}</tbody></table><p>{notes}</p>"
        )


@contextmanager
def _written(file: str | PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream that replaces `file` whole or not at all."""
    refuse_as_output(target := Path(file))
    with replacing(target, None) as draft, draft.open("wb") as stream:
        yield stream
