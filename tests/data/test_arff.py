"""ARFF and KEEL files: random tables survive a round trip, and faults are named by line."""

import random

import numpy as np
import pytest

from rampsvm import InputError
from rampsvm.data.dataset import assign_roles
from rampsvm.data.reader import parse
from rampsvm.data.table import ReadOptions

HEAD = "@relation t\n@attribute x numeric\n@attribute class {a,b}\n@data\n"


def read(text, **options):
    return assign_roles(parse(text.encode(), ReadOptions(**options)), ReadOptions(**options), False)


def word(rng):
    return "k" + "".join(rng.choices("ab ,'\"{}%\\é?@#", k=rng.randrange(5))) + "z"


def quoted(text, rng):
    if not set(text) & set(" ,'\"{}%\\") and rng.random() < 0.7:
        return text
    quote = rng.choice("'\"")
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote


def random_file(rng):
    """The text, and the names, columns, weights and lines that it was written from."""
    n, names = rng.randrange(1, 7), [f"{word(rng)}{j}" for j in range(rng.randrange(1, 5))]
    lines, columns, omitted = ["% a 'comment", "", "@RELATION 'a b'"], [], []
    for name in names:
        kind, values = rng.choice(["numeric", "REAL", "string", None]), [word(rng) for _ in "abc"]
        omitted.append({"string": object(), None: values[0]}.get(kind, 0.0))
        if kind in ("numeric", "REAL"):
            values = [0.0, rng.gauss(0, 1), rng.gauss(0, 1e-9)]
        declared = kind or "{" + rng.choice([",", " , "]).join(quoted(v, rng) for v in values) + "}"
        lines += [f"@attribute {quoted(name, rng)}\t{declared}" + rng.choice(["", " % {x}"]), ""]
        columns.append([rng.choice(values), *rng.choices([*values, None], k=n - 1)])
    lines.append("@Data")
    weights, numbers = rng.choices([1.0, 1.0, 0.25], k=n), []
    for row, weight in zip(zip(*columns, strict=True), weights, strict=True):
        cells = ["?" if value is None else quoted(str(value), rng) for value in row]
        text = rng.choice([",", ", ", " ", "\t"]).join(cells)
        if rng.random() < 0.3:
            pairs = (f"{j} {cell}" for j, cell in enumerate(cells) if row[j] != omitted[j])
            text = "{" + ", ".join(pairs) + "}"
        lines += rng.choice([[], [""], ["", "% note"]])
        lines.append(text + f", {{{weight}}}" * (weight != 1) + rng.choice(["", " % it's so"]))
        numbers.append(len(lines))
    return rng.choice(["\n", "\r\n"]).join(lines), names, columns, weights, numbers


@pytest.mark.parametrize("seed", range(5))
def test_random_tables_survive_a_round_trip(seed):
    rng = random.Random(seed)
    for _ in range(60):
        text, names, columns, weights, lines = random_file(rng)
        table = parse(text.encode(), ReadOptions())
        assert table.lines.tolist() == lines, text
        for column, name, values in zip(table.columns, names, columns, strict=False):
            found = np.where(column.missing, None, column.values).tolist()
            assert (column.name, found) == (name, values), text
        extra = [column.values.tolist() for column in table.columns[len(names) :]]
        assert extra == ([] if set(weights) == {1} else [weights]), text


def test_keels_dialect():
    dataset = read(
        "@relation t\n@attribute Kind{Iris setosa, other}\n@attribute a real[0.0,9.0]\n"
        "@attributeb integer [1, 5]\n@attribute spare real\n@attribute petal width real [0, 1]\n"
        "@inputs a, b, petal width\n@output Kind\n@data\n"
        "Iris setosa, 1.5, 2, 7, 0.5\nother, <null>, 3, 7, 0.25\n"
    )
    assert [column.name for column in dataset.features] == ["a", "b", "petal width"]
    assert dataset.labels.tolist() == ["Iris setosa", "other"]
    assert dataset.features[0].missing.tolist() == [False, True]


def test_row_weights_count_unless_the_user_names_others():
    text = HEAD.replace("@data", "@attribute w real\n@data") + "1,a,3\n2,b,4,{0.5}\n"
    assert read(text).weights.tolist() == [1, 0.5]
    dataset = read(text, weight="last")
    assert (dataset.weights.tolist(), len(dataset.features)) == ([3, 4], 1)


def test_a_date_is_read_in_its_declared_format():
    text = HEAD.replace("numeric", "date 'dd/MM/yyyy HH:mm'") + "'01/02/2024 10:30',a\n?,b\n"
    assert read(text).features[0].values.tolist() == ["2024-02-01T10:30:00+00:00", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "1,a\n\n1x,b\n", "line 7, column 'x': '1x' is not a number"),
        (HEAD + "1,a\n2,c\n", "line 6, column 'class': 'c' is not among its declared values"),
        (HEAD + "1,a\n2,3,b\n", "line 6: 3 cells, where 2 are expected"),
        (HEAD + "1,a\n2\n", "line 6: 1 cells, where 2 are expected"),
        (HEAD + "1,'a\n", "line 5: a quote is never closed"),
        (HEAD + "{2 1}\n", "line 5: '2 1' is not an index below 2"),
        (HEAD + "{0 1, 0 2}\n", "line 5: an index occurs twice"),
        (HEAD + "1,a,{x}\n", "line 5: the weight 'x'"),
        (HEAD, "has no data rows"),
        (HEAD.replace("numeric", "relational"), "line 2: 'x' is relational"),
        (HEAD.replace("numeric", "numerik"), "line 2: an attribute needs"),
        (HEAD.replace("@data", "1,a"), "line 4: expected @attribute or @data"),
        (HEAD.replace("@data", "@outputs x, class\n@data") + "1,a\n", "2 outputs.*--label"),
        (HEAD.replace("{a,b}", "real") + "".join(f"1,{k}\n" for k in range(12)), "never repeats"),
    ],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(InputError, match=message):
        read(text)
