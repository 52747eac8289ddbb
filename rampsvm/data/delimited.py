"""Delimited text. pandas parses it; this decides the delimiter, the title and the header."""

import csv
import io
import itertools
import re
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rampsvm.core import limits
from rampsvm.core.errors import InputError, check_limit
from rampsvm.core.inputs import fold
from rampsvm.data import orange
from rampsvm.data.cells import MISSING, is_number, to_columns, unit_of
from rampsvm.data.roles import LABEL_NAMES, check_no_total, is_saved_index
from rampsvm.data.table import ReadOptions, Table
from rampsvm.numerics.arrays import Ints
from rampsvm.runtime.quiet import ignoring_warnings

_DELIMITERS = ("\t", ";", "|", ",", " ")  # on a tie the earlier wins: a comma may be a decimal one
_SAMPLE_LINES = 100  # enough to outvote a title, and quick for each delimiter
_SAY_WHICH = "Say which with --header or --no-header"


class _Row(NamedTuple):
    line: int
    """The line that it ends on."""
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def read_delimited(text: str, options: ReadOptions, delimiter: str | None = None) -> Table:
    if "\0" in text:
        raise InputError("holds NUL characters. If it is UTF-16 text, add --encoding utf-16")
    head = [line[0] for line in itertools.islice(re.finditer(".*\n|.+", text), 10 * _SAMPLE_LINES)]
    delimiter = delimiter or options.delimiter or _find_delimiter(head)
    rows = _sample(head, delimiter)
    if not rows:
        raise InputError("has no data rows")
    titles = 0 if _orange_header(head, rows, delimiter, options) else _count_titles(rows)
    notes = [f"skipped the title on line {row.line}" for row in rows[:titles]]
    body = rows[titles:]
    width = max(len(row.cells) for row in body)
    check_limit(width, limits.COLUMNS, "columns")
    if options.header is not False and _lacks_row_names(body):
        body[0].cells.insert(0, "")
    header, skipped = _header(head, body, delimiter, options)
    skipped = skipped or (rows[titles - 1].line if titles else 0)
    given = header.names + [""] * (width - len(header.names))

    def parse(dtype: Any) -> pd.DataFrame:
        return _parse(text, delimiter, skipped, width, dtype)

    frame = parse(None)
    lines = _line_numbers(frame, skipped, quoted='"' in text)
    names = [name or str(j + 1) for j, name in enumerate(given)]
    unread = options.not_numbers(names)
    columns = to_columns(
        frame, names, lambda: parse(str), options.decimal, delimiter == ";", unread
    )
    missing: Any = np.array([column.missing for column in columns])
    used = ~missing.all(axis=0)
    if not used.any():
        raise InputError("has no data rows")
    kept = [j for j in range(width) if given[j] or not missing[j].all()]
    expected = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    if any(given):
        expected = max(j for j, name in enumerate(given) if name) + 1
    _check_widths(text, delimiter, lines, missing, used, min(expected, kept[-1] + 1))
    columns = [columns[j].only(used) for j in kept]
    table = Table("delimited", columns, lines[used], bool(header.names), notes=notes)
    check_no_total(table)
    return _declare(table, header, kept, options)


def _header(
    head: list[str], rows: list[_Row], delimiter: str, options: ReadOptions
) -> tuple[orange.Header, int]:
    """What the header says, and the line that it ends on; nothing and 0 if there is none."""
    if found := _orange_header(head, rows, delimiter, options):
        return found, rows[0].line + 2
    if not (_has_header(rows) if options.header is None else options.header):
        return orange.Header([], set(), {}), 0
    names = [cell.removeprefix("#").strip() for cell in rows[0].cells]
    return orange.from_one_row(names), rows[0].line


def _orange_header(
    head: list[str], rows: list[_Row], delimiter: str, options: ReadOptions
) -> orange.Header | None:
    below, names = head[rows[0].line : rows[0].line + 2], rows[0].cells
    if options.header is False or delimiter == " " or len(below) < 2 or rows[0].filled < 2:
        return None
    types, flags = ([cell.strip() for cell in line.split(delimiter)] for line in below)
    return orange.from_three_rows(names, types, flags) if len(types) == len(names) else None


def _declare(table: Table, header: orange.Header, kept: list[int], options: ReadOptions) -> Table:
    """Give the columns the types and roles that the header does."""
    columns = [
        replace(column.as_shown(), nominal=True, flawed=None) if j in header.nominal else column
        for j, column in zip(kept, table.columns, strict=True)
    ]
    roles = {k: header.roles[j] for k, j in enumerate(kept) if j in header.roles}
    labels = [k for k, role in roles.items() if role == "label"]
    if len(labels) > 1 and options.label is None:
        raise InputError(f"has {len(labels)} class columns. Name the label with --label")
    roles |= dict.fromkeys(labels, "ignore")
    table = replace(table, columns=columns, label=labels[0] if labels else None)
    if any(header.names):  # pandas and R leave the header blank above a saved index
        unnamed = itertools.takewhile(
            lambda k: not any(header.names[: kept[k] + 1]), range(len(kept))
        )
        roles |= {k: "id" for k in unnamed if is_saved_index(table, k)}
    return table.with_roles(roles)


def _lacks_row_names(rows: list[_Row]) -> bool:
    """R's ``write.table`` starts each row with its name, and leaves that out of the header."""
    header, body = rows[0].cells, rows[1:]
    if not body or any(map(is_number, header)) or not all(header):
        return False
    names = [row.cells[0] for row in body]
    return (
        all(len(row.cells) == len(header) + 1 and row.cells[-1] for row in body)
        and len(set(names)) == len(names)
        and all(name.isdigit() or not is_number(name) for name in names)
    )


def _split(lines: list[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = [line.strip().replace("\t", " ") + "\n" for line in lines]
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _sample(head: list[str], delimiter: str) -> list[_Row]:
    reader = _split(head, delimiter)
    try:
        rows = (_Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
        return list(itertools.islice((row for row in rows if row.filled), _SAMPLE_LINES))
    except csv.Error:  # a field too long to be one, so this is not the delimiter
        return []


def _find_delimiter(head: list[str]) -> str:
    """The one that splits most rows alike. Of equals, tabs win and spaces lose."""
    fits = {delimiter: _fit(head, delimiter) for delimiter in _DELIMITERS}
    best = max(fit[:2] for fit in fits.values())
    equals = [delimiter for delimiter, fit in fits.items() if fit[:2] == best]
    if equals[0] in "\t " or not best[0]:
        return equals[0]
    return max((each for each in equals if each != " "), key=fits.__getitem__)


def _fit(head: list[str], delimiter: str) -> tuple[bool, bool, int, int]:
    """Whether most rows split alike, and at all; how many split alike; and the numbers in them."""
    rows = _sample(head, delimiter)
    several = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    regular = max(several.values(), default=0)
    numbers = sum(is_number(cell) for row in rows[-5:] for cell in row.cells[:100])
    return 2 * regular > len(rows), 2 * several.total() >= max(len(rows), 1), regular, numbers


def _count_titles(rows: list[_Row]) -> int:
    """How many leading rows are a title: comments, or text that is narrower than the table."""
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    for k, row in enumerate(rows[:-1]):
        has_number = any(map(is_number, row.cells))
        lone = row.filled == 1 and width > 1 and not has_number
        remark = row.cells[0].startswith("#") and len(row.cells) != width
        above_header = not is_number(row.cells[0]) and any(
            later.filled > row.filled and not any(map(is_number, later.cells))
            for later in rows[k + 1 : k + 6]
        )
        if not (lone or remark or (above_header and any(map(is_number, rows[-1].cells)))):
            return k
    return len(rows) - 1


def _has_header(rows: list[_Row]) -> bool:
    first, line = rows[0].cells, rows[0].line
    if len(rows) == 1:
        return not any(map(is_number, first))
    over_numbers, numbers, over_text = [], [], []
    for j, cell in enumerate(first):
        below = [row.cells[j] for row in rows[1:] if row.cells[j:] and row.cells[j] not in MISSING]
        if cell in MISSING or not below:
            continue
        units = [unit_of(each) for each in below]
        if 2 * units.count(None) < len(below):
            over_numbers.append(cell)
            if unit_of(cell) in {"", *units} - {None}:  # 25% above plain numbers is a name
                numbers.append(cell)
        else:
            over_text.append(fold(cell) not in map(fold, below))
    if over_numbers and not numbers:
        return True
    counting = numbers in ([str(k + base) for k in range(len(numbers))] for base in (0, 1))
    if counting and numbers and any(fold(cell) in LABEL_NAMES for cell in first):
        return True
    if len(numbers) < len(over_numbers):
        word = next(cell for cell in over_numbers if cell not in numbers)
        raise InputError(
            f"line {line} may be a header, or data with a bad cell {word!r}. {_SAY_WHICH}"
        )
    if counting and len(numbers) == len(first) > 2 and numbers[0] == "0":
        raise InputError(f"line {line} counts from 0, and may be a header or data. {_SAY_WHICH}")
    if numbers or not any(over_text):
        return False
    if all(over_text):
        return True
    raise InputError(f"line {line} may be a header or data. {_SAY_WHICH}")


def _parse(text: str, delimiter: str, skipped: int, width: int, dtype: Any) -> pd.DataFrame:
    body = text.split("\n", skipped)[skipped:]
    try:
        with ignoring_warnings():  # of mixed types, which `to_columns` sees to
            return pd.read_csv(
                io.BytesIO("".join(body).encode()),
                sep=r"\s+" if delimiter == " " else delimiter,
                names=range(width),
                dtype=dtype,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=MISSING,
            )
    except (pd.errors.ParserError, OverflowError) as error:
        cause = str(error).rpartition("C error: ")[2].strip()
        if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", cause):
            cause = (
                f"line {int(found[2]) + skipped}: {found[3]} cells, where others have {found[1]}"
            )
        elif found := re.search(r"EOF inside string starting at row (\d+)", cause):
            cause = f"line {int(found[1]) + skipped + 1}: a quote is never closed"
        raise InputError(cause) from None


def _line_numbers(frame: pd.DataFrame, skipped: int, quoted: bool) -> Ints:
    """Blank lines are rows so far, so only line breaks inside quotes shift the count."""
    heights = np.ones(len(frame), dtype=np.int64)
    if quoted:
        for _, cells in frame.select_dtypes(exclude=["number", "bool"]).items():
            heights += cells.astype("string").str.count("\n").fillna(0).to_numpy(dtype=np.int64)
    return skipped + 1 + np.cumsum(heights) - heights


def _check_widths(
    text: str, delimiter: str, lines: Ints, missing: Any, used: np.ndarray, expected: int
) -> None:
    """Refuse a row with too many or too few cells: its values may be in the wrong columns."""
    too_long = ~missing[expected:].all(axis=0)
    suspects = np.flatnonzero(too_long | (used & missing[expected - 1]))
    every_line = text.split("\n") if suspects.size else []
    for row in suspects:
        source = every_line[lines[row] - 1 : lines[row + 1] - 1 if row + 1 < len(lines) else None]
        count = len(next(_split([line + "\n" for line in source], delimiter)))
        if too_long[row] or count < expected:
            raise InputError(
                f"line {lines[row]}: {count} cells, where {expected} are expected. "
                f"If {delimiter!r} is not the delimiter, name it with --delimiter"
            )
