"""Tables for a terminal, and as CSV, Markdown and LaTeX. Names stay text in each."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from rampsvm.data.output import csv_text

Lines = Sequence[Mapping[str, Any]]
"""Each line's cells, by their columns' names."""

_LATEX = {
    **{special: f"\\{special}" for special in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
}


def printable(text: Any) -> str:
    """The text with control characters, which a terminal would obey, spelt out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def shown(value: Any, column: str = "", pattern: str = "") -> str:
    """A cell as people see it. Without a `pattern`, its column sets a number's digits."""
    if value is None or value != value or (pattern and value == math.inf):
        return "-"
    if pattern or not isinstance(value, float):
        return format(value, pattern) if pattern else " ".join(str(value).split())
    digits = 8 if column in ("objective", "bound") else 4
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:.{digits}g}"


def _cells(table: Lines) -> list[list[str]]:
    return [list(table[0]), *([shown(v, k) for k, v in line.items()] for line in table)]


def _numeric(table: Lines) -> list[bool]:
    return [isinstance(value, int | float) for value in table[0].values()]


def as_text(table: Lines, left: Sequence[str] = ()) -> list[str]:
    """Aligned lines that are never cut or wrapped. Columns not named in `left` align right."""
    columns = []
    for name, *cells in zip(*_cells(table), strict=True):
        cells = [printable(cell) for cell in (name, *cells)]
        width = max(map(len, cells))
        columns.append([cell.ljust(width) if name in left else cell.rjust(width) for cell in cells])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]


def as_csv(table: Lines) -> str:
    return csv_text(list(table[0]), ([v if v == v else None for v in t.values()] for t in table))


def as_markdown(table: Lines) -> str:
    header, *rows = (
        [re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", c) for c in row] for row in _cells(table)
    )
    rule = ["---:" if numeric else "---" for numeric in _numeric(table)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def as_latex(table: Lines) -> str:
    """Needs no package. Each cell is a group, so that a leading ``[`` or ``*`` is no argument."""
    escape = str.maketrans(_LATEX)
    header, *rows = (
        " & ".join(f"{{{c.translate(escape)}}}" for c in row) + r" \\" for row in _cells(table)
    )
    alignment = "".join("r" if numeric else "l" for numeric in _numeric(table))
    return "\n".join(
        [rf"\begin{{tabular}}{{{alignment}}}", header, r"\hline", *rows, "\\end{tabular}\n"]
    )
