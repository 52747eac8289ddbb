"""A report's tables, and their CSV and Markdown. Names stay text in both."""

import itertools
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from rampsvm.data.output import csv_text
from rampsvm.data.printing import shown


class Column(NamedTuple):
    name: str
    values: Sequence[Any]
    """None or NaN for a blank."""
    over: str = ""
    """A heading that it shares with its neighbours."""
    best: Collection[int] = ()
    """The rows to print in bold."""

    @property
    def title(self) -> str:
        return f"{self.over}: {self.name}" if self.over else self.name

    @property
    def cells(self) -> list[str]:
        return [shown(value, self.name) for value in self.values]

    @property
    def is_numeric(self) -> bool:
        return not any(isinstance(value, str) for value in self.values)


class Sheet(NamedTuple):
    caption: str
    keys: list[Column]
    """They say what each row is of."""
    figures: list[Column]

    @property
    def columns(self) -> list[Column]:
        return [*self.keys, *self.figures]

    @property
    def height(self) -> int:
        return len(self.columns[0].values)


def spans(columns: Sequence[Column]) -> list[tuple[str, list[Column]]]:
    """The columns under each shared heading."""
    return [(over, list(under)) for over, under in itertools.groupby(columns, lambda c: c.over)]


def as_csv(columns: Sequence[Column]) -> str:
    values = ([value if value == value else None for value in each.values] for each in columns)
    return csv_text([each.title for each in columns], zip(*values, strict=True))


def as_markdown(sheet: Sheet) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", shown(text))

    def lines(column: Column) -> list[str]:
        cells = enumerate(map(escaped, column.cells))
        body = (f"**{cell}**" if row in column.best else cell for row, cell in cells)
        return [escaped(column.title), "---:" if column.is_numeric else "---", *body]

    rows = zip(*map(lines, sheet.columns), strict=True)
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{escaped(sheet.caption)}\n"
