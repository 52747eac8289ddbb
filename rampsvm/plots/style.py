"""The look that all figures share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000", "#999999")
"""Okabe and Ito's, which stay distinct to colour-blind eyes."""

_STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 130,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
_lock = threading.RLock()  # Matplotlib's settings are the whole process's, so threads take turns


@contextmanager
def styled() -> Iterator[None]:
    """A context, or a decorator. In it, a ``$`` in a user's label is text and not mathematics."""
    with _lock, matplotlib.rc_context(_STYLE):
        yield
