"""A report's tables in LaTeX, with booktabs and longtable. Names stay text."""

import re
import textwrap
import unicodedata

from rampsvm.data.sheets import Column, Sheet, spans

# Widths count the digits of \footnotesize in a 10 pt document.
_PAGE = 110  # A4 with margins of 2 cm
_PADDING, _LONGEST_TEXT, _LONGEST_WORD, _HEADING = 2, 36, 24, 10
_POINTS_A_DIGIT = 4.25

_SPECIAL = {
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
_OGONEK = "\u0328"


def escaped(text: str) -> str:
    r"""A character that pdfLaTeX's default fonts lack is spelt out.

    >>> escaped("né_1--中")
    'né\\_1-{}-U+4E2D'
    """
    spelt = "".join(_SPECIAL.get(c, c) for c in _spelt(text))
    return re.sub("-(?=-)", "-{}", spelt)


def _spelt(text: str) -> str:
    def is_settable(c: str) -> bool:
        accent = unicodedata.normalize("NFD", c)[1:]
        is_accented = c < "\u017f" and accent not in ("", _OGONEK)
        return " " <= c <= "~" or is_accented or c in "ßæÆœŒøØłŁ"

    composed = unicodedata.normalize("NFC", text)
    return "".join(c if is_settable(c) else f"U+{ord(c):04X}" for c in composed)


def as_latex(sheet: Sheet, label: str) -> str:
    """A sheet that is too wide for the page becomes several tables, each with the key columns."""
    parts, tables = _parts(sheet), []
    for k, figures in enumerate(parts):
        caption = escaped(sheet.caption) + f" Part {k + 1} of {len(parts)}." * (len(parts) > 1)
        caption = rf"\caption{{{caption}}}"
        if k == 0:
            caption += rf"\label{{tab:{label}}}"
        tables.append(_table([*sheet.keys, *figures], caption))
    return "\n".join(tables)


def _parts(sheet: Sheet) -> list[list[Column]]:
    """As few as fit, and about equally wide. Columns under one heading stay together."""
    blocks = [
        block
        for over, under in spans(sheet.figures)
        for block in ([under] if over else [[column] for column in under])
    ]

    def filled(room: int) -> list[list[Column]]:
        parts: list[list[Column]] = [[]]
        for block in blocks:
            if parts[-1] and sum(map(_width, parts[-1] + block)) > room:
                parts.append([])
            parts[-1] += block
        return parts

    room = _PAGE - sum(map(_width, sheet.keys))
    while room > 0 and len(filled(room - 1)) == len(filled(room)):
        room -= 1
    return filled(room)


def _widest_cell(column: Column) -> int:
    return max((len(_spelt(cell)) for cell in column.cells), default=0)


def _heading_lines(column: Column) -> list[str]:
    return _wrapped(column.name, max(_HEADING, _widest_cell(column)))


def _wrapped(heading: str, width: int) -> list[str]:
    return textwrap.wrap(_spelt(heading), width, break_long_words=False) or [""]


def _width(column: Column) -> int:
    widest = max(min(_widest_cell(column), _LONGEST_TEXT), *map(len, _heading_lines(column)))
    return widest + _PADDING


def _stacked(lines: list[str], side: str) -> str:
    if len(lines) == 1:
        return f"{{{escaped(lines[0])}}}"
    body = r"\\".join(f"{{{escaped(line)}}}" for line in lines)
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}"


def _side(column: Column) -> str:
    return "r" if column.is_numeric else "l"


def _is_paragraph(column: Column) -> bool:
    return _widest_cell(column) > _LONGEST_TEXT


def _cells(column: Column) -> list[str]:
    """Each is a group, so that a leading ``[`` or ``*`` is no argument."""
    texts = ["--" if cell == "-" else _breakable(cell) for cell in column.cells]
    ragged = r"\rightskip=0pt plus 1fil\relax" * _is_paragraph(column)
    return [
        ragged + r"\textbf" * (row in column.best) + f"{{{text}}}" for row, text in enumerate(texts)
    ]


def _breakable(cell: str) -> str:
    """A line may end inside a word that is too long for one."""
    words = (
        textwrap.wrap(word, _LONGEST_WORD, break_on_hyphens=False) for word in _spelt(cell).split()
    )
    return " ".join(r"\allowbreak{}".join(map(escaped, pieces)) for pieces in words)


def _head(columns: list[Column]) -> list[str]:
    shared, rules, first = [], [], 1
    for over, under in spans(columns):
        heading = _stacked(_wrapped(over, sum(map(_width, under)) - _PADDING), "c")
        shared.append(rf"\multicolumn{{{len(under)}}}{{c}}{{{heading}}}")
        if over:
            rules.append(rf"\cmidrule(lr){{{first}-{first + len(under) - 1}}}")
        first += len(under)
    names = [_stacked(_heading_lines(column), _side(column)) for column in columns]
    above = [_row(shared), " ".join(rules)] if rules else []
    return [r"\toprule", *above, _row(names), r"\midrule"]


def _row(cells: list[str] | tuple[str, ...]) -> str:
    return " & ".join(cells) + r" \\"


def _table(columns: list[Column], caption: str) -> str:
    paragraph = f"p{{{_LONGEST_TEXT * _POINTS_A_DIGIT:g}pt}}"
    layout = "".join(paragraph if _is_paragraph(column) else _side(column) for column in columns)
    lines = [
        r"{\footnotesize\setlength{\tabcolsep}{4pt}\setlength{\LTcapwidth}{\textwidth}",
        rf"\begin{{longtable}}{{{layout}}}",
        caption + r" \\",
        *_head(columns),
        r"\endfirsthead",
        *_head(columns),
        r"\endhead",
        r"\bottomrule",
        r"\endfoot",
        *map(_row, zip(*map(_cells, columns), strict=True)),
        r"\end{longtable}}",
    ]
    return "".join(f"{line}\n" for line in lines)
