"""A result folder: ``results.jsonl``, which only grows while a batch runs, and its lock."""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from rampsvm.batch.jobs import Job, Record
from rampsvm.batch.own_method import IMPORTS
from rampsvm.core.errors import InputError, check_format
from rampsvm.core.result import RECORD_FORMAT, Status
from rampsvm.core.version import VERSION
from rampsvm.data.locks import holding
from rampsvm.data.output import replacing
from rampsvm.data.reader import naming_file
from rampsvm.data.source import is_stream

RESULTS = "results.jsonl"
_UNFINISHED = (Status.ERROR, Status.INTERRUPTED)
_KEYS = ("instance", "status", "objective", "bound", "problem", "settings", "data_hash")


def _scan(file: BinaryIO) -> Iterator[tuple[int, Record]]:
    """Each record with its offset. A last line that a crash cut short is passed over."""
    offset = file.seek(0)
    for number, line in enumerate(file, 1):
        try:
            record = json.loads(line) if line.strip() else None
        except ValueError:
            if not line.endswith(b"\n") and line.lstrip(b"\0")[:1] in (b"{", b""):
                return
            raise InputError(f"line {number} is not a JSON record") from None
        if record is not None:
            if isinstance(record, dict) and "format" in record:
                check_format("record", record["format"], RECORD_FORMAT)
            if not isinstance(record, dict) or any(key not in record for key in _KEYS):
                raise InputError(f"line {number} is not a record from `rampsvm solve`")
            yield offset, record
        offset += len(line)


def _is_unfinished(record: Record) -> bool:
    """With a checkpoint, a solve that met a limit can go on."""
    met_a_limit = record["status"] in (Status.TIME_LIMIT, Status.NODE_LIMIT)
    has_checkpoint = isinstance(record["settings"], dict) and record["settings"].get("checkpoint")
    return record["status"] in _UNFINISHED or bool(met_a_limit and has_checkpoint)


def _current(file: BinaryIO) -> list[int]:
    """The offsets of all records but the unfinished ones that a later try has superseded."""
    finished: list[int] = []
    unfinished: dict[tuple[str, str], int] = {}
    for offset, record in _scan(file):
        job = record["instance"], record.get("job") or str(offset)
        unfinished.pop(job, None)
        if _is_unfinished(record):
            unfinished[job] = offset
        else:
            finished.append(offset)
    return sorted([*finished, *unfinished.values()])


def _latest(file: BinaryIO) -> list[int]:
    """The `_current` records, less those of a file's earlier contents or of an earlier `_version`.

    A benchmark's run replaces all earlier ones of its job. Those stay in the file.
    """
    kept: dict[tuple[str, str], list[int]] = {}
    contents: dict[str, str] = {}
    versions: dict[tuple[str, str], object] = {}
    for offset in _current(file):
        record = json.loads(_line_at(file, offset))
        name, file_hash = os.path.normpath(str(record["instance"])), record.get("file_hash")
        if not file_hash or is_stream(name):
            kept["", str(offset)] = [offset]
            continue
        if contents.setdefault(name, file_hash) != file_hash:
            kept = {job: offsets for job, offsets in kept.items() if job[0] != name}
        job, contents[name] = (name, record.get("job", "")), file_hash
        if record.get("timed") or versions.get(job) != _version(record):
            kept.pop(job, None)
        versions[job] = _version(record)
        kept.setdefault(job, []).append(offset)
    return sorted(offset for offsets in kept.values() for offset in offsets)


def _version(record: Record) -> tuple[str | None, str | None]:
    """Of rampsvm, and of the job's method and held-out files."""
    return record.get("versions", {}).get("rampsvm"), record.get("attachments")


def _line_at(file: BinaryIO, offset: int) -> bytes:
    file.seek(offset)
    return file.readline().rstrip() + b"\n"


def read_results(path: str) -> Iterator[Record]:
    """The records in a result folder, or in a file of JSON lines."""
    target = Path(path) / RESULTS if Path(path).is_dir() else Path(path)
    with naming_file(str(target)):
        try:
            with open(target, "rb") as file:
                if not (offsets := _latest(file)):
                    raise InputError("holds no records")
                yield from (json.loads(_line_at(file, offset)) for offset in offsets)
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None


class Store:
    """An open result folder. Threads may share it, but processes may not."""

    def __init__(self, folder: str) -> None:
        self.path = Path(folder) / RESULTS
        self._mutex = threading.Lock()
        self._done: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        with ExitStack() as stack:
            stack.enter_context(holding(Path(folder) / ".lock", folder))
            try:
                self.path.touch()
                self._tidy()
                stack.callback(self._tidy)
                self._file = stack.enter_context(open(self.path, "ab", buffering=0))
                self._reader = stack.enter_context(open(self.path, "rb"))
            except OSError as error:
                raise InputError(f"cannot write in {folder}: {error.strerror}") from None
            self._opened = stack.pop_all()
        for offset in _latest(self._reader):
            record = json.loads(_line_at(self._reader, offset))
            if not _is_unfinished(record):
                key = record.get("file_hash", ""), record.get("job", "")
                self._done[key][record["instance"]] = offset

    def claim(self, file_hash: str, job: Job, paths: Collection[str]) -> Record | None:
        """The finished record of these contents and settings, if there is one.

        It may be under another name, if the file has moved: a name that is not among `paths`.
        A job that is timed takes no record from another version of rampsvm or of its method.
        """
        with self._mutex:
            names = self._done.get((file_hash, job.key()), {})
            moved = (name for name in names if name not in paths)
            if (name := job.path if job.path in names else next(moved, None)) is None:
                return None
            record: Record = json.loads(_line_at(self._reader, names.pop(name)))
        is_outdated = job.is_timed and _version(record) != (VERSION, job.attachments)
        is_edited = job.method and job.method.has_changed(record["details"].get(IMPORTS, {}))
        return None if job.again or is_outdated or is_edited else record

    def append(self, record: Record) -> None:
        """Put a record on the disk, whole or not at all."""
        line = memoryview(json.dumps(record).encode() + b"\n")
        with self._mutex:
            size = self._file.seek(0, os.SEEK_END)
            try:
                while line:
                    line = line[self._file.write(line) :]
                os.fsync(self._file.fileno())
            except OSError as error:
                self._file.truncate(size)
                raise InputError(
                    f"cannot write {self.path}: {error.strerror}. The records so far are kept; "
                    "run the same command again to go on"
                ) from None

    def close(self) -> None:
        with self._mutex:
            self._opened.close()

    def _tidy(self) -> None:
        """Rewrite the file without superseded records and a torn last line, if it has any."""
        with open(self.path, "rb") as file, naming_file(str(self.path)):
            offsets = _current(file)
            if sum(len(_line_at(file, offset)) for offset in offsets) == self.path.stat().st_size:
                return
        # The old file is closed before it is replaced, which Windows insists on.
        with replacing(self.path) as new, open(self.path, "rb") as old, open(new, "wb") as tidy:
            tidy.writelines(_line_at(old, offset) for offset in offsets)
