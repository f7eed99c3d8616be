"""Finds the files under the paths that a user names, and checks each before any is read."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path, PurePosixPath

import structlog

from newsvec.errors import InputError
from newsvec.streams.inputs.files.article_files import (
    article_rows,
    lacking,
    may_hold_articles,
    read_articles,
)
from newsvec.streams.inputs.parsing.articles import parse_object
from newsvec.streams.inputs.parsing.delimited import DELIMITERS
from newsvec.streams.inputs.parsing.formats import Format, recognise
from newsvec.streams.inputs.parsing.gdelt_tables import Entry, FileName
from newsvec.streams.inputs.parsing.unpack import (
    Line,
    Member,
    UnreadableError,
    file_label,
    is_too_long,
    lines,
    members,
    naming_errors,
)
from newsvec.streams.inputs.parsing.user_tables import HEAD_ROWS, NOT_TEXT
from newsvec.streams.limits import MAX_ROW_BYTES, MIB
from newsvec.streams.slot import Reject

log = structlog.get_logger()

# Closing an SQLite file drops the process's locks on it, so a data folder's is never opened.
_LITTER = ("__MACOSX", "desktop.ini", ".db", ".sqlite", "-wal", "-shm", ".lock")

_LIST_LINE = re.compile(r"\d+ [0-9a-f]{32} \S+\s*")


@dataclass(frozen=True, slots=True)
class InputFile:
    """A file, or one file in a zip, whose format is known.

    Attributes:
        name: For messages and rejects.
        member: Which of the file's members it is.
        size: Its share of the bytes on disk.
        format: None for a table of articles, or RSS.
        time: The slot that it holds, if it is named as GDELT names a slot's file.
    """

    path: Path
    name: str
    member: int
    size: float
    format: Format | None
    time: datetime | None

    def read(self, advance: Callable[[float], None]) -> Iterator[Entry | Reject]:
        """Yield its rows, and tell `advance` the bytes done. Raises InputError."""
        with naming_errors(self.name), self.path.open("rb") as file:
            member, done = members(file)[self.member], 0.0
            if self.format:
                rows = self.format.read(member.chunks(), self.name)
            else:
                rows = read_articles(member, self.name)
            while some := list(islice(rows, 1_000)):
                yield from some
                position = max(min(file.tell(), self.size), done)
                advance(position - done)
                done = position
            advance(self.size - done)


def find_files(paths: Sequence[Path], cleanup: ExitStack) -> list[InputFile]:
    """Return what can be read under `paths`. `cleanup` removes the copies that pipes need.

    Raises:
        InputError: A path holds nothing that can be read, or a file that should be data is not.
    """
    inputs: dict[tuple[str, int], InputFile] = {}
    for path in paths:
        with naming_errors(str(path)):
            if path.is_dir():
                found = [s for file in _walk(path) for s in _inspect(file, str(file), stray=True)]
            else:
                file = path if path.is_file() else _copy_of_pipe(path, cleanup)
                found = _inspect(file, str(path), stray=False, among_others=len(paths) > 1)
            if not found and (path.is_dir() or len(paths) == 1):
                raise UnreadableError("holds no GDELT table and no articles")
        inputs.update({(os.path.realpath(s.path), s.member): s for s in found})
    if not inputs:
        raise InputError("None of the files is a GDELT table or holds articles.")
    return list(inputs.values())


def _copy_of_pipe(path: Path, cleanup: ExitStack) -> Path:
    with path.open("rb") as pipe:
        copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "input"
        with copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
    return copy


def _is_litter(name: str) -> bool:
    return (name.startswith(".") and name != "..") or name.endswith(_LITTER)


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link back to a folder that is being walked
        return
    for path in sorted(folder.iterdir()):
        if _is_litter(path.name):
            continue
        if path.is_dir():
            yield from _walk(path, above | {real})
        elif path.is_file():
            yield path
        else:
            log.warning("passed over", file=file_label(path), cause="is not a regular file")


def _inspect(path: Path, name: str, *, stray: bool, among_others: bool = False) -> list[InputFile]:
    """Return what a file holds. A `stray` was not named by the user, so it need not be data."""
    inputs = []
    with naming_errors(name), path.open("rb") as file:
        held = members(file)
        if not held:
            raise UnreadableError("is an empty zip")
        optional = stray or len(held) > 1
        for index, member in enumerate(held):
            if any(map(_is_litter, PurePosixPath(member.name).parts)):
                continue
            full_name = file_label(f"{name}/{member.name}" if len(held) > 1 else name)
            slot_file = FileName.find(PurePosixPath(full_name).name)
            head: list[Line] = []
            size = path.stat().st_size / len(held)
            found = recognise(_head(member, head))
            if may_hold_articles(member, head[:-1] if found else head):
                if not (optional and _is_passed_over(member, full_name)):
                    inputs.append(InputFile(path, full_name, index, size, None, None))
            elif found:
                time = slot_file.time if slot_file and slot_file.starts(head[-1][1]) else None
                inputs.append(InputFile(path, full_name, index, size, found, time))
            elif _is_list_file(head) and (optional or among_others):
                continue
            elif (optional or (among_others and not head)) and not _must_be_data(full_name, head):
                log.warning("passed over", file=full_name, cause=_explain(head))
            else:
                raise InputError(f"{full_name} {_explain(head)}.")
    return inputs


def _is_passed_over(member: Member, name: str) -> bool:
    """Try a stray file's first row, since most workbooks and Parquet files hold no articles."""
    try:
        cause = None if next(article_rows(member, name), None) else "has no rows"
    except UnreadableError as error:
        if _must_be_data(name, []):
            raise
        cause = str(error)
    if cause:
        log.warning("passed over", file=name, cause=cause)
    return bool(cause)


def _must_be_data(name: str, head: list[Line]) -> bool:
    name = PurePosixPath(name).name.lower().removesuffix(".gz").removesuffix(".zip")
    may_be_empty = (".jsonl", ".ndjson", ".mentions.csv", ".export.csv")
    return name.endswith(".gkg.csv") or (name.endswith(may_be_empty) and bool(head))


def _head(member: Member, seen: list[Line]) -> Iterator[Line]:
    """Yield the first lines that are not blank, and keep them in `seen`."""
    size = 0
    for line in lines(member.chunks()):
        size += len(line[1]) + 1
        if line[1].strip():
            seen.append(line)
            yield line
        if len(seen) == HEAD_ROWS or size > 2 * MAX_ROW_BYTES:
            return


def _is_list_file(head: Sequence[Line]) -> bool:
    """Tell whether these are the lines of lastupdate.txt or of a master list."""
    return any(_LIST_LINE.fullmatch(text[:500]) for _, text in head)


def _explain(head: Sequence[Line]) -> str:
    """Return what follows the name of a file whose first lines, blank ones aside, are `head`."""
    if not head:
        return "is empty"
    number, first = head[0][0], head[0][1].lstrip()
    if (cause := lacking(head)) == NOT_TEXT:
        return NOT_TEXT
    if first.startswith("<"):
        return "is a web page, or XML that is not a feed; download it again"
    if first.startswith("["):
        return "is a JSON array; write one article a line, as `jq -c '.[]'` does"
    if is_too_long(first):
        return f"has a first row longer than the limit of {MAX_ROW_BYTES // MIB} MiB"
    if _is_list_file(head):
        return "is a list of GDELT's files; give the files themselves"
    if first.startswith("{"):
        return _explain_json(number, first)
    columns = 1 + max(first.count(delimiter) for delimiter in DELIMITERS)
    return (
        f"{cause}, and is not a GDELT 2.0 table: it has {columns} column(s), not GKG's 27, "
        "and no header with DATE and DocumentIdentifier"
    )


def _explain_json(number: int, line: str) -> str:
    try:
        keys = list(parse_object(line))
    except ValueError as error:
        return f"must hold one whole JSON object a line, as `jq -c` writes (line {number}: {error})"
    return f"has no `url` key (line {number} has {', '.join(repr(k[:30]) for k in keys[:8])})"
