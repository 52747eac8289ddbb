"""Orange's headers, which give each column a type and a role.

They are in the two rows below the names, or before each name as in ``cD#species``.
"""

import re
from typing import NamedTuple

_DISCRETE = ("d", "discrete")
_TYPES = (*_DISCRETE, "c", "continuous", "s", "string", "text", "t", "time")
_ROLES = {
    **dict.fromkeys(("class", "c"), "label"),
    **dict.fromkeys(("meta", "m"), "id"),
    **dict.fromkeys(("ignore", "i"), "ignore"),
    **dict.fromkeys(("weight", "w"), "weight"),
}
_PREFIX = re.compile(r"(?=[^#])([cmiw]?)([CDST]?)([cmiw]?)#(.+)")


class Header(NamedTuple):
    names: list[str]
    nominal: set[int]
    roles: dict[int, str]


def from_three_rows(names: list[str], types: list[str], flags: list[str]) -> Header | None:
    """A discrete type may be its values, with spaces between. Flags may hold ``key=value`` too."""
    words = [[word for word in cell.split() if "=" not in word] for cell in flags]
    are_types = all(cell in (*_TYPES, "") or " " in cell for cell in types)
    are_flags = all(word in _ROLES for cell in words for word in cell)
    # Rows of single letters might be data, unless a word is spelt out or most flags are blank.
    is_plain = any(len(cell) > 1 for cell in (*types, *flags) if cell in (*_TYPES, *_ROLES))
    is_plain |= all(types) and 2 * sum(map(bool, flags)) <= len(names)
    if not (are_types and are_flags and is_plain and set(types) & set(_TYPES)):
        return None
    nominal = {j for j, cell in enumerate(types) if cell in _DISCRETE or " " in cell}
    return Header(names, nominal, {j: _ROLES[cell[0]] for j, cell in enumerate(words) if cell})


def from_one_row(names: list[str]) -> Header:
    found = {j: match for j, name in enumerate(names) if (match := _PREFIX.fullmatch(name))}
    return Header(
        [found[j][4] if j in found else name for j, name in enumerate(names)],
        {j for j, match in found.items() if match[2] == "D"},
        {j: _ROLES[role] for j, match in found.items() if (role := match[1] or match[3])},
    )
