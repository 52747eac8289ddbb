"""Files that a command writes without the user having named them, such as a report's tables.

Such a file may replace only one that we wrote and that is unchanged. So each folder keeps a hidden
list of what we wrote there, with hashes.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from rampsvm.core.errors import InputError
from rampsvm.data.output import replacing, write_text

_LIST, _FORMAT = ".rampsvm-files.json", 1


def written_in(folder: Path) -> dict[str, str]:
    """The name and hash of each file that we wrote there. A damaged list proves nothing."""
    try:
        return dict(json.loads((folder / _LIST).read_bytes())["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def users_files(folder: Path, contents: Mapping[str, bytes]) -> list[str]:
    """The names under which these contents would replace something that is not ours."""
    ours = written_in(folder)

    def is_users(name: str) -> bool:
        path = folder / name
        if not path.is_file():
            return path.exists()
        present = path.read_bytes()
        return present != contents[name] and _hash(present) != ours.get(name)

    return list(filter(is_users, contents))


def write_own(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write all of these files or, if one would replace the user's, none."""
    if names := users_files(folder, contents):
        raise InputError(
            f"will not replace {', '.join(str(folder / name) for name in names)}: rampsvm has no "
            "record of writing that, or it has been edited since. Move it, or write elsewhere"
        )
    before = written_in(folder)
    ours = dict(before)
    try:
        for name, content in contents.items():
            with replacing(folder / name) as scratch:
                scratch.write_bytes(content)
            ours[name] = _hash(content)
    finally:
        if ours != before:
            write_text(folder / _LIST, json.dumps({"format": _FORMAT, "files": ours}, indent=1))


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
