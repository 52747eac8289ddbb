"""Delimited text. pandas parses it; this decides the delimiter, the title and the header."""

import csv
import io
import itertools
import re
import warnings
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rampsvm import limits
from rampsvm.arrays import Ints
from rampsvm.data.cells import MISSING, is_number, to_columns
from rampsvm.data.roles import LABEL_NAMES, check_no_total, has_id_name
from rampsvm.data.table import ReadOptions, Table
from rampsvm.errors import InputError
from rampsvm.inputs import fold

_DELIMITERS = ("\t", ";", "|", ",", " ")  # on a tie the earlier wins: a comma may be a decimal one
_SAMPLE_LINES = 100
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
    delimiter = delimiter or max(_DELIMITERS, key=lambda each: _regularity(head, each))
    rows = _sample(head, delimiter)
    if not rows:
        raise InputError("has no data rows")
    titles = _count_titles(rows)
    notes = [f"skipped the title on line {row.line}" for row in rows[:titles]]
    body = rows[titles:]
    width = max(len(row.cells) for row in body)
    limits.check_limit(width, limits.COLUMNS, "columns")
    named = _has_header(body) if options.header is None else options.header
    skipped = rows[titles + named - 1].line if titles + named else 0
    header = [cell.removeprefix("#").strip() for cell in body[0].cells] if named else []
    header += [""] * (width - len(header))

    def parse(dtype: Any) -> pd.DataFrame:
        return _parse(text, delimiter, skipped, width, dtype)

    frame = parse({j: str for j, name in enumerate(header) if named and has_id_name(name)})
    lines = _line_numbers(frame, skipped, quoted='"' in text)
    names = [name or str(j + 1) for j, name in enumerate(header)]
    columns = to_columns(frame, names, lambda: parse(str), options.decimal, delimiter == ";")
    missing: Any = np.array([column.missing for column in columns])
    used = ~missing.all(axis=0)
    if not used.any():
        raise InputError("has no data rows")
    kept = [j for j in range(width) if header[j] or not missing[j].all()]
    expected = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    if named and any(header):
        expected = max(j for j, name in enumerate(header) if name) + 1
    _check_widths(text, delimiter, lines, missing, used, min(expected, kept[-1] + 1))
    columns = [columns[j].only(used) for j in kept]
    table = Table("delimited", columns, lines[used], named, notes=notes)
    check_no_total(table)
    return table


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


def _regularity(head: list[str], delimiter: str) -> tuple[bool, bool]:
    """Whether most rows split into the same number of cells, and whether most split at all."""
    widths = [len(row.cells) for row in _sample(head, delimiter)]
    several = Counter(width for width in widths if width > 1)
    regular = max(several.values(), default=0)
    return 2 * regular > len(widths), 2 * several.total() >= max(len(widths), 1)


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
    over_numbers, over_text = [], []
    for j, cell in enumerate(first):
        below = [row.cells[j] for row in rows[1:] if row.cells[j:] and row.cells[j] not in MISSING]
        if cell in MISSING or not below:
            continue
        if 2 * sum(map(is_number, below)) > len(below):
            over_numbers.append(cell)
        else:
            over_text.append(fold(cell) not in map(fold, below))
    numbers = [cell for cell in over_numbers if is_number(cell)]
    if over_numbers and not numbers:
        return True
    counting = numbers in ([str(k + base) for k in range(len(numbers))] for base in (0, 1))
    if counting and numbers and any(fold(cell) in LABEL_NAMES for cell in first):
        return True
    if len(numbers) < len(over_numbers):
        word = next(cell for cell in over_numbers if not is_number(cell))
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
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # `to_columns` sees to those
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
            raise InputError(f"line {lines[row]}: {count} cells, where {expected} are expected")
