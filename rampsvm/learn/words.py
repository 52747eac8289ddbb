"""Free text as TF-IDF features. The model file holds the words and their weights."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from rampsvm.core.inputs import fold
from rampsvm.data.table import Column
from rampsvm.numerics.arrays import Matrix

_WORDS = 20_000  # the commonest; each is a number in the model file for each pair of classes
_SENTENCE = 4  # words a cell, on average, from which a column is likelier text than names


def _split(text: str) -> list[str]:
    return re.findall(r"\w\w+", fold(text))


def learn_words(texts: Sequence[str]) -> dict[str, float]:
    """The words of at least two rows, each with its inverse document frequency."""
    counts = Counter(word for text in texts for word in dict.fromkeys(_split(text)))
    common = sorted(item for item in counts.most_common(_WORDS) if item[1] > 1)
    return {word: 1 + float(np.log((1 + len(texts)) / (1 + count))) for word, count in common}


def count_words(texts: Iterable[str], words: dict[str, float]) -> Matrix:
    """Each row has length 1, unless it has none of the words."""
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer=_split, vocabulary=list(words), sublinear_tf=True)
    vectorizer.idf_ = np.array(list(words.values()))
    return csr_array(vectorizer.transform(texts))


def looks_like_text(column: Column) -> bool:
    cells = column.values[~column.missing][: 1000 * column.is_text]
    return sum(len(cell.split()) for cell in cells) > _SENTENCE * len(cells)
