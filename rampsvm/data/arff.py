"""ARFF as Weka and OpenML write it, and KEEL's dialect of it.

SciPy's reader drops rows silently, and liac-arff takes neither dates, row weights nor KEEL.
"""

import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rampsvm.core import limits
from rampsvm.core.errors import InputError, check_limit
from rampsvm.core.inputs import fold, label_key
from rampsvm.data.cells import is_long_integer
from rampsvm.data.frames import from_frame
from rampsvm.data.table import ReadOptions, Table

_TOKEN = re.compile(
    r"""'(?P<single>(?:[^'\\]|\\.|'')*)' | "(?P<double>(?:[^"\\]|\\.)*)" | (?P<mark>[{},])
      | (?P<comment>%.*) | (?P<word>[^\s{},%'"][^\s{},%]*) | (?P<stray>\S)""",
    re.VERBOSE,
)
_NEEDS_TOKENS = re.compile(r"""['"{}%]""")
_KEYWORD = re.compile(r"@(relation|attribute|inputs?|outputs?|data)", re.IGNORECASE)
_KIND = re.compile(r"(numeric|real|integer|string|date|relational)\s*(\[.*)?", re.IGNORECASE)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_MISSING = ("?", "<null>", "")
_JAVA_DATES = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "mm": "%M", "ss": "%S", "SSS": "%f", "Z": "%z", "'": ""},
}


class _Token(NamedTuple):
    text: str
    is_mark: bool = False


_OPEN, _CLOSE, _COMMA = (_Token(mark, True) for mark in "{},")


class _Attribute(NamedTuple):
    name: str
    kind: str
    """``numeric``, ``nominal``, ``string`` or ``date``."""
    details: list[str]
    """A nominal attribute's values, or a date's format."""


@dataclass
class _File:
    attributes: list[_Attribute] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    in_data: bool = False
    lines: list[int] = field(default_factory=list)
    weights: dict[int, float] = field(default_factory=dict)
    counts: list[int] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)
    """Row after row: so many cells, each with its attribute's place."""


def read_arff(text: str, options: ReadOptions) -> Table:
    file = _File()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            if line and line[0] != "%":
                (_read_row if file.in_data else _read_declaration)(file, line, number)
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
    check_limit(len(file.attributes), limits.COLUMNS, "columns")
    check_limit(len(file.lines) * len(file.attributes), limits.DENSE_CELLS, "cells")
    nominal = [attribute.kind == "nominal" for attribute in file.attributes]
    as_text = [*nominal, False] if file.weights else nominal
    table = from_frame("arff", _frame(file), as_text, missing=())
    roles, label = _roles(file, options)
    return replace(table.with_roles(roles), lines=np.array(file.lines), label=label)


def _tokens(line: str) -> list[_Token]:
    tokens = []
    for found in _TOKEN.finditer(line):
        kind = str(found.lastgroup)
        if kind == "stray":
            raise InputError("a quote is never closed")
        if kind in ("single", "double"):
            escape = r"\\(.)|'(')" if kind == "single" else r"\\(.)"
            text = re.sub(escape, lambda m: _ESCAPES.get(m[0][1], m[0][1]), found[kind])
            tokens.append(_Token(text))
        elif kind != "comment":
            tokens.append(_Token(found[kind], kind == "mark"))
    return tokens


def _groups(tokens: list[_Token]) -> list[list[str]]:
    """The words between commas."""
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token == _COMMA:
            groups.append([])
        elif token.is_mark:
            raise InputError(f"{token.text!r} is out of place; quote a value that holds it")
        else:
            groups[-1].append(token.text)
    return groups


def _read_declaration(file: _File, line: str, _: int) -> None:
    if not (found := _KEYWORD.match(line)):
        if line[0] == "#":
            return
        raise InputError("expected @attribute or @data")
    keyword, rest = found[1].lower().removesuffix("s"), line[found.end() :]
    if keyword == "attribute":
        file.attributes.append(_attribute(_tokens(rest)))
    elif keyword in ("input", "output"):
        names = [fold(" ".join(words)) for words in _groups(_tokens(rest)) if words]
        (file.inputs if keyword == "input" else file.outputs).extend(names)
    file.in_data = keyword == "data"


def _attribute(tokens: list[_Token]) -> _Attribute:
    """KEEL quotes no name that has spaces, and follows a type with its range."""
    for k, token in enumerate(tokens[1:], 1):
        name = " ".join(each.text for each in tokens[:k])
        if token == _OPEN and _CLOSE in tokens[k:]:
            groups = _groups(tokens[k + 1 : tokens.index(_CLOSE, k)])
            joined = [" ".join(words) for words in groups] if len(groups) > 1 else []
            # Weka also parts values by spaces, so both readings are allowed.
            words = [word for group in groups for word in group]
            return _Attribute(name, "nominal", [*joined, *words, " ".join(words)])
        if (found := _KIND.fullmatch(token.text)) and _OPEN not in tokens[k:]:
            kind = found[1].lower()
            if kind == "relational":
                raise InputError(f"{name!r} is relational: its rows are bags, which we cannot take")
            details = [" ".join(each.text for each in tokens[k + 1 :])]
            return _Attribute(name, kind if kind in ("string", "date") else "numeric", details)
    raise InputError("an attribute needs a name, and then numeric, string, date or {values}")


def _read_row(file: _File, line: str, number: int) -> None:
    width = len(file.attributes)
    places: Any = range(width)
    if _NEEDS_TOKENS.search(line) or len(cells := line.split(",")) != width:
        tokens = _tokens(line)
        if len(tokens) > 3 and (tokens[-3], tokens[-1]) == (_OPEN, _CLOSE):
            file.weights[len(file.lines)] = _weight(tokens[-2].text)
            tokens = tokens[: -4 if tokens[-4] == _COMMA else -3]
        if tokens[:1] == [_OPEN] and tokens[-1] == _CLOSE:
            places, cells = _sparse_cells(_groups(tokens[1:-1]), width)
        else:
            cells = _dense_cells(_groups(tokens), width)
    file.lines.append(number)
    file.counts.append(len(cells))
    file.places += places
    file.cells += cells


def _weight(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"the weight {text!r} is not a number") from None


def _dense_cells(groups: list[list[str]], width: int) -> list[str]:
    if len(groups) == width:
        return [" ".join(words) for words in groups]
    words = [word for group in groups for word in group]
    if len(words) != width or not all(groups[:-1]):
        count = len(groups) if len(groups) > 1 else len(words)
        raise InputError(f"{count} cells, where {width} are expected")
    return words


def _sparse_cells(groups: list[list[str]], width: int) -> tuple[list[int], list[str]]:
    groups = [words for words in groups if words]
    for words in groups:
        if len(words) < 2 or not re.fullmatch("[0-9]{1,9}", words[0]) or int(words[0]) >= width:
            raise InputError(f"{' '.join(words)!r} is not an index below {width} and a value")
    places = [int(words[0]) for words in groups]
    if len(set(places)) < len(places):
        raise InputError("an index occurs twice")
    return places, [" ".join(words[1:]) for words in groups]


def _frame(file: _File) -> pd.DataFrame:
    n, order = len(file.lines), np.argsort(np.array(file.places, dtype=int), kind="stable")
    rows, cells = np.repeat(np.arange(n), file.counts), np.array(file.cells, dtype=object)
    ends = np.cumsum(np.bincount(np.array(file.places, dtype=int), minlength=len(file.attributes)))
    columns, lines = [], np.array(file.lines)
    for attribute, own in zip(file.attributes, np.split(order, ends[:-1]), strict=False):
        codes, distinct = pd.factorize(cells[own])
        values, omitted = _values(attribute, [cell.strip() for cell in distinct.tolist()])
        if (bad := np.array([value is None for value in values], dtype=bool)[codes]).any():
            cause = (
                "not a number" if attribute.kind == "numeric" else "not among its declared values"
            )
            raise InputError(
                f"line {lines[rows[own][bad.argmax()]]}, column {attribute.name!r}: "
                f"{cells[own][bad.argmax()].strip()!r} is {cause}"
            )
        column = np.full(n, omitted, dtype=object if isinstance(omitted, str) else float)
        column[rows[own]] = np.array(values, dtype=column.dtype)[codes]
        columns.append(column)
    names = [attribute.name for attribute in file.attributes]
    if file.weights:
        columns.append(np.array([file.weights.get(row, 1.0) for row in range(n)]))
        names.append("row weight")
    return pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis=1)


def _values(attribute: _Attribute, texts: list[str]) -> tuple[list[Any], Any]:
    """Each text's value, or None if it has none; and the value that a sparse row leaves out."""
    if attribute.kind == "numeric":
        if any(map(is_long_integer, texts)):  # ids, which must keep all their digits
            return [None if _number(t) is None else "" if t in _MISSING else t for t in texts], "0"
        return [_number(text) for text in texts], 0.0
    named = attribute.details if attribute.kind == "nominal" else ()
    texts = ["" if text in _MISSING and text not in {*named} - {"?"} else text for text in texts]
    if attribute.kind == "nominal":
        declared = {*map(fold, attribute.details), *map(label_key, attribute.details)}
        allowed = [not t or fold(t) in declared or label_key(t) in declared for t in texts]
        return [t if ok else None for t, ok in zip(texts, allowed, strict=True)], attribute.details[
            0
        ]
    if attribute.kind == "date" and attribute.details[0]:
        return _in_iso_form(texts, attribute.details[0]), ""
    return list(texts), ""


def _number(text: str) -> float | None:
    try:
        return np.nan if text in _MISSING else float(text)
    except ValueError:
        return None


def _in_iso_form(texts: list[str], java_format: str) -> list[str]:
    """A date that does not match the format stays as it is, to be judged as any other text."""
    pattern = re.sub(
        "|".join(_JAVA_DATES), lambda m: _JAVA_DATES[m[0]], java_format.replace("%", "%%")
    )
    try:
        dates = pd.to_datetime(texts, format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error):
        return texts
    return [
        text if pd.isna(date) else date.isoformat() for text, date in zip(texts, dates, strict=True)
    ]


def _roles(file: _File, options: ReadOptions) -> tuple[dict[int, str], int | None]:
    """The roles that the file declares, and its label: the output, ``class``, or the last."""
    names = [fold(attribute.name) for attribute in file.attributes]
    roles = {len(names): "weight"} if file.weights else {}
    outputs = [j for j, name in enumerate(names) if name in file.outputs]
    if len(outputs) > 1 and options.label is None:
        raise InputError(f"has {len(outputs)} outputs. Name the label with --label")
    if file.inputs and set(file.inputs) <= set(names):
        roles |= {j: "ignore" for j, name in enumerate(names) if name not in file.inputs}
    named = outputs or [j for j, name in enumerate(names) if name.strip("@") == "class"]
    if named or file.attributes[-1].kind in ("numeric", "nominal"):
        return roles, named[0] if named else len(names) - 1
    return roles, None
