"""Files that may replace only one that we wrote, and that is unchanged.

Those are the files that the user has not named, such as a report's tables, and lists that people
type into. So each folder keeps a hidden list of what we wrote there, with hashes.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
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
        raise _refusal([folder / name for name in names])
    for name, content in contents.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
        _note(folder / name)


def check_own(path: str) -> None:
    """Refuse to replace a file with contents, unless we wrote them."""
    file = Path(path)
    present = file.read_bytes() if file.is_file() else b""
    if present and _hash(present) != written_in(file.parent).get(file.name):
        raise _refusal([file])


@contextmanager
def owning(path: str) -> Iterator[None]:
    """Around writing that file."""
    check_own(path)
    yield
    if Path(path).is_file() and not Path(path).is_symlink():
        _note(Path(path))


def _note(file: Path) -> None:
    ours = written_in(file.parent) | {file.name: _hash(file.read_bytes())}
    write_text(file.parent / _LIST, json.dumps({"format": _FORMAT, "files": ours}, indent=1))


def _refusal(files: list[Path]) -> InputError:
    return InputError(
        f"will not replace {', '.join(map(str, files))}: rampsvm has no record of writing that, "
        "or it has been edited since. Move it, or write elsewhere"
    )


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
