"""Free text as TF-IDF features. The model file holds the words and their weights."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from rampsvm.core.inputs import fold
from rampsvm.numerics.arrays import Matrix

WORDS = 20_000  # the commonest; each is a number in the model file for each pair of classes
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]+)"
)
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese, which put no spaces between words."""


def words_in(text: str) -> list[str]:
    """Where a script has no spaces, its letters and their pairs stand for words."""
    if text.isascii():
        return runs_of_letters(text)
    words = []
    for k, part in enumerate(_UNSPACED.split(fold(text))):
        if k % 2:
            words += [*part, *(part[i : i + 2] for i in range(len(part) - 1))]
        else:
            words += _word_with_marks().findall(part)
    return words


def runs_of_letters(text: str) -> list[str]:
    """The words of model formats up to 4, which end at a vowel sign."""
    return re.findall(r"\w\w+", fold(text))


@functools.cache
def _word_with_marks() -> re.Pattern[str]:
    marks = "".join(c for c in map(chr, range(0x20000)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"[\w{marks}]{{2,}}|[\uac00-\ud7a3]")  # one Korean syllable is a word


def learn_words(texts: Sequence[str], most: int = WORDS) -> dict[str, float]:
    """The words of at least two rows, each with its inverse document frequency."""
    counts = Counter(word for text in texts for word in set(words_in(text)))
    ranked = sorted((-count, word) for word, count in counts.items() if count > 1)
    common = sorted(word for _, word in ranked[:most])
    return {word: 1 + float(np.log((1 + len(texts)) / (1 + counts[word]))) for word in common}


def count_words(
    texts: Sequence[str], words: dict[str, float], split: Callable[[str], list[str]] = words_in
) -> Matrix:
    """A word weighs ``1 + log(count)`` times its own weight. A row with any word has length 1."""
    from scipy.sparse import csr_array

    places = {word: k for k, word in enumerate(words)}
    found = [[places[word] for word in split(text) if word in places] for text in texts]
    rows = np.repeat(np.arange(len(found)), list(map(len, found)))
    columns = np.array([k for each in found for k in each], dtype=int)
    X = csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(found), len(words)))
    X.data = (1 + np.log(X.data)) * np.array(list(words.values()))[X.indices]
    X.data /= np.repeat(np.sqrt(X.power(2).sum(axis=1)), np.diff(X.indptr))
    return X
