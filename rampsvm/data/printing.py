"""Cells as people see them, and tables for a terminal. Names stay text."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

Lines = Sequence[Mapping[str, Any]]
"""Each line's cells, by their columns' names."""


def printable(text: Any) -> str:
    """The text with control characters, which a terminal would obey, spelt out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def shown(value: Any, column: str = "", pattern: str = "") -> str:
    """A cell as people see it. Without a `pattern`, its column sets a number's digits."""
    if value is None or value != value or (pattern and value == math.inf):
        return "-"
    if pattern or not isinstance(value, float):
        return format(value, pattern) if pattern else " ".join(str(value).split())
    if column.endswith("(%)"):
        return f"{value:.2f}"
    if column.startswith("seconds") or "integral" in column:  # three digits, down to 0.1 ms
        return f"{value:.{sum(round(value, k) < 1000 / 10**k for k in (1, 2, 3, 4))}f}"
    digits = 8 if column in ("objective", "bound") else 4
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:.{digits}g}"


def _cells(table: Lines) -> list[list[str]]:
    return [list(table[0]), *([shown(v, k) for k, v in line.items()] for line in table)]


def as_text(table: Lines, left: Sequence[str] = ()) -> list[str]:
    """Aligned lines that are never cut or wrapped. Columns not named in `left` align right."""
    columns = []
    for name, *cells in zip(*_cells(table), strict=True):
        cells = [printable(cell) for cell in (name, *cells)]
        width = max(map(len, cells))
        columns.append([cell.ljust(width) if name in left else cell.rjust(width) for cell in cells])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
