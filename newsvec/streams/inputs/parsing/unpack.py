"""Zipped, gzipped and plain files, as streams of lines in bounded memory."""

import codecs
import io
import struct
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import IO, NamedTuple

from isal import igzip, igzip_lib, isal_zlib

from newsvec.errors import InputError
from newsvec.streams.limits import MAX_ROW_BYTES, MAX_UNPACK_RATIO, MAX_UNPACKED_BYTES, MIB

_LOCAL_HEADER = struct.Struct("<26xHH")
_DAMAGE = (
    zipfile.BadZipFile,
    igzip.BadGzipFile,
    isal_zlib.error,
    EOFError,
    struct.error,
    NotImplementedError,
    OverflowError,
    ValueError,
)

# A line's number, from 1, and its text without the line end.
Line = tuple[int, str]


class UnreadableError(Exception):
    """Nothing can be taken from a file. The message goes on from the file's name."""


@contextmanager
def naming_errors(name: str) -> Iterator[None]:
    """Turn a failure to read a file into an InputError that names it."""
    try:
        yield
    except UnreadableError as error:
        raise InputError(f"{file_label(name)} {error}.") from error
    except OSError as error:
        label, cause = file_label(error.filename or name), error.strerror or error
        raise InputError(f"{label} cannot be read: {cause}.") from error


def file_label(name: object) -> str:
    """Return a file's name as one line of valid text, whatever bytes it has."""
    return "".join(char if char.isprintable() else "\ufffd" for char in str(name))


class Member(NamedTuple):
    """A file in a zip, or the whole of any other file, which has the name "".

    Attributes:
        chunks: Returns the unpacked bytes from the start. They raise UnreadableError, at the
            latest after the last one, so nothing may be published before then.
        plain_file: The open file itself, if it is not packed.
    """

    name: str
    chunks: Callable[[], Iterator[bytes]]
    plain_file: IO[bytes] | None = None


def members(file: IO[bytes], max_bytes: int | None = None) -> list[Member]:
    """List what a seekable file holds, going by its first bytes and not by its name.

    An office document is a zip too, but counts as one file.

    Raises:
        UnreadableError: It is a damaged zip, or one that unpacks to more than the limit.
    """
    max_bytes = max_bytes or unpacked_limit(file)
    file.seek(0)
    magic = file.read(4)
    if magic in (b"PK\x03\x04", b"PK\x05\x06"):
        held = zip_members(file, max_bytes)
        if not any(member.name in ("[Content_Types].xml", "mimetype") for member in held):
            return held
    gzipped = magic[:2] == b"\x1f\x8b"
    return [Member("", partial(_read_stream, file, gzipped, max_bytes), None if gzipped else file)]


def unpacked_limit(file: IO[bytes]) -> int:
    """Return the most bytes that a file may unpack to."""
    return max(MAX_UNPACKED_BYTES, MAX_UNPACK_RATIO * file.seek(0, io.SEEK_END))


def zip_members(file: IO[bytes], max_bytes: int) -> list[Member]:
    """List the files in a zip. Raises UnreadableError."""
    with _naming_damage():
        archive = zipfile.ZipFile(file)
    check_size(sum(info.file_size for info in archive.infolist()), max_bytes)
    return [
        Member(info.filename, partial(_read_member, file, archive, info))
        for info in archive.infolist()
        if info.filename[-1:] != "/"
    ]


@contextmanager
def seekable(member: Member) -> Iterator[IO[bytes]]:
    """Give a member as a file, which is a temporary copy if it is packed."""
    if member.plain_file:
        yield member.plain_file
        return
    with tempfile.TemporaryFile() as copy:
        copy.writelines(member.chunks())
        yield copy


def read_whole(member: Member, max_bytes: int) -> bytes:
    """Return a member's bytes. Raises UnreadableError as soon as they pass `max_bytes`."""
    whole = bytearray()
    for chunk in member.chunks():
        whole += chunk
        if len(whole) > max_bytes:
            raise UnreadableError(f"is larger than the limit of {max_bytes // MIB:,} MiB")
    return bytes(whole)


def lines(
    chunks: Iterable[bytes], trim: Callable[[memoryview], memoryview] = memoryview
) -> Iterator[Line]:
    """Cut UTF-8 at LF or CRLF, or at CR if it has no other line ends. Drop byte-order marks.

    Args:
        chunks: The file's bytes. One that is not UTF-8 becomes U+FFFD.
        trim: Is given whole lines, and returns them without what need not be decoded.
    """
    texts = (str(trim(block), "utf-8", "replace") for block in _whole_lines(chunks))
    return enumerate(chain.from_iterable(map(_split_lines, texts)), 1)


def _split_lines(text: str) -> list[str]:
    if "\r" in text or "\ufeff" in text:
        return [line.rstrip("\r").removeprefix("\ufeff") for line in text.split("\n")]
    return text.split("\n")


def is_too_long(line: str) -> bool:
    """Tell whether a line is past the limit on a row."""
    return len(line) > MAX_ROW_BYTES // 4 and len(line.encode()) > MAX_ROW_BYTES


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[memoryview]:
    """Yield runs of lines, less the last line feed. One far over the limit is cut to just over."""
    unfinished = b""
    for chunk in _with_line_feeds(chunks):
        if (first := chunk.find(b"\n")) >= 0:
            yield memoryview(unfinished + chunk[:first])
            if (last := chunk.rfind(b"\n")) > first:
                yield memoryview(chunk)[first + 1 : last]
            unfinished = chunk[last + 1 :]
        elif len(unfinished) <= MAX_ROW_BYTES + len(codecs.BOM_UTF8):
            unfinished += chunk
    if unfinished:
        yield memoryview(unfinished)


def _with_line_feeds(chunks: Iterable[bytes]) -> Iterator[bytes]:
    only_cr = None
    for chunk in chunks:
        if only_cr is None:
            only_cr = b"\n" not in chunk and b"\r" in chunk[:-1]
        yield chunk.replace(b"\r", b"\n") if only_cr else chunk


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:  # type: ignore[misc]  # the stub mistypes isal_zlib.error
        raise UnreadableError(f"is damaged or cut off ({error})") from error


def check_size(unpacked: int, max_bytes: int) -> None:
    """Raise UnreadableError if what was unpacked is past its limit."""
    if unpacked > max_bytes:
        raise UnreadableError(f"unpacks to more than the limit of {max_bytes // MIB:,} MiB")


def _read_stream(file: IO[bytes], gzipped: bool, max_bytes: int) -> Iterator[bytes]:
    file.seek(0)
    stream = igzip.IGzipFile(fileobj=file, mode="rb") if gzipped else file  # type: ignore[no-untyped-call]
    with _naming_damage():
        yield from _read_all(stream, max_bytes)


def _read_all(stream: IO[bytes] | io.BufferedIOBase, max_bytes: int) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(_chunk_bytes(size)):
        size += len(chunk)
        check_size(size, max_bytes)
        yield chunk


def _chunk_bytes(done: int) -> int:
    """Start small, for a look at the first row. Then go large: each read gives up the GIL."""
    return 2 * MIB if done else MIB // 16


def _read_member(
    file: IO[bytes], archive: zipfile.ZipFile, info: zipfile.ZipInfo
) -> Iterator[bytes]:
    if info.flag_bits & 1:
        raise UnreadableError("needs a password; unzip it first")
    if info.compress_type not in (zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED):
        raise UnreadableError("is packed by a method other than Deflate; unzip it first")
    with _naming_damage(), archive.open(info) as member:
        if info.compress_type == zipfile.ZIP_STORED:
            yield from _read_all(member, info.file_size)
        else:
            yield from _inflate(file, info)


def _inflate(file: IO[bytes], info: zipfile.ZipInfo) -> Iterator[bytes]:
    """Inflate with ISA-L, which is faster than the zlib that zipfile is tied to."""
    file.seek(info.header_offset)
    file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), io.SEEK_CUR)
    inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP_NO_HDR)  # it sums the CRC too
    size = 0
    while not inflater.eof and size <= info.file_size:
        wanted = _chunk_bytes(size)
        packed = file.read(wanted // 4) if inflater.needs_input else b""
        chunk = inflater.decompress(packed, wanted)
        if not packed and not chunk and inflater.needs_input:
            break
        size += len(chunk)
        yield chunk
    if (size, inflater.crc) != (info.file_size, info.CRC):
        raise zipfile.BadZipFile("its CRC or size is wrong")
