"""The look that all figures share."""

from typing import Any

import matplotlib

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000", "#999999")
"""Okabe and Ito's, which stay distinct to colour-blind eyes."""


def styled() -> Any:
    """A context, or a decorator. In it, a ``$`` in a user's label is text and not mathematics."""
    return matplotlib.rc_context(
        {
            "text.parse_math": False,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "figure.constrained_layout.use": True,
            "savefig.dpi": 130,
            "svg.fonttype": "none",
            "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        }
    )
