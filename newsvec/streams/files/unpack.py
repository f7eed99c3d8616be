"""Zipped, gzipped and plain files, as streams of lines in bounded memory."""

import codecs
import io
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, NamedTuple

from isal import igzip, isal_zlib

from newsvec.streams.limits import MAX_ROW_BYTES, MAX_UNPACK_RATIO, MAX_UNPACKED_BYTES, MIB

_CHUNK_BYTES = 1 << 18
_LOCAL_HEADER = struct.Struct("<26xHH")
_DAMAGE = (
    *(zipfile.BadZipFile, igzip.BadGzipFile, isal_zlib.error, zlib.error),
    *(EOFError, struct.error, NotImplementedError, ValueError, OverflowError),
)

# A line's number, from 1, and its bytes without the line end.
Line = tuple[int, bytes]


class UnreadableError(Exception):
    """Nothing can be taken from a file. The message goes on from the file's name."""


class Member(NamedTuple):
    """A file in a zip, or the whole of any other file, which has the name "".

    Attributes:
        chunks: Returns the unpacked bytes from the start. They raise UnreadableError, at the
            latest after the last one, so nothing may be published before then.
    """

    name: str
    chunks: Callable[[], Iterator[bytes]]


def members(file: IO[bytes], max_bytes: int | None = None) -> list[Member]:
    """List what a seekable file holds, going by its first bytes and not by its name.

    Raises:
        UnreadableError: It is a damaged zip, or one that unpacks to more than the limit.
    """
    size = file.seek(0, io.SEEK_END)
    max_bytes = max_bytes or max(MAX_UNPACKED_BYTES, MAX_UNPACK_RATIO * size)
    file.seek(0)
    magic = file.read(4)
    if magic not in (b"PK\x03\x04", b"PK\x05\x06"):
        return [Member("", partial(_read_stream, file, magic[:2] == b"\x1f\x8b", max_bytes))]
    with _naming_damage():
        archive = zipfile.ZipFile(file)
    _check_size(sum(info.file_size for info in archive.infolist()), max_bytes)
    return [
        Member(info.filename, partial(_read_member, file, archive, info))
        for info in archive.infolist()
        if info.filename[-1:] != "/"
    ]


def lines(chunks: Iterable[bytes]) -> Iterator[Line]:
    """Cut bytes at LF or CRLF and nowhere else, dropping byte-order marks.

    A line over the limit is cut short, but is still over it, so that its reader refuses it.
    """
    number, pieces, held = 0, [], 0
    for chunk in chunks:
        for piece in io.BytesIO(chunk):  # finds line ends ten times as fast as bytes.split
            if piece[-1] != 10:
                if held <= MAX_ROW_BYTES + len(codecs.BOM_UTF8):
                    pieces.append(piece)
                    held += len(piece)
                continue
            if pieces:
                piece, pieces, held = b"".join([*pieces, piece]), [], 0
            number += 1
            yield number, piece.rstrip(b"\r\n").removeprefix(codecs.BOM_UTF8)
    if pieces:
        yield number + 1, b"".join(pieces).rstrip(b"\r").removeprefix(codecs.BOM_UTF8)


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise UnreadableError(f"is damaged or cut off ({error})") from error


def _check_size(unpacked: int, max_bytes: int) -> None:
    if unpacked > max_bytes:
        raise UnreadableError(f"unpacks to more than the limit of {max_bytes // MIB:,} MiB")


def _read_stream(file: IO[bytes], gzipped: bool, max_bytes: int) -> Iterator[bytes]:
    file.seek(0)
    stream = igzip.IGzipFile(fileobj=file, mode="rb") if gzipped else file
    unpacked = 0
    with _naming_damage():
        while chunk := stream.read(_CHUNK_BYTES):
            unpacked += len(chunk)
            _check_size(unpacked, max_bytes)
            yield chunk


def _read_member(
    file: IO[bytes], archive: zipfile.ZipFile, info: zipfile.ZipInfo
) -> Iterator[bytes]:
    if info.flag_bits & 1:
        raise UnreadableError("needs a password; unzip it first")
    if info.compress_type not in (zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED):
        raise UnreadableError("is packed by a method other than Deflate; unzip it first")
    with _naming_damage(), archive.open(info) as member:
        if info.compress_type == zipfile.ZIP_STORED:
            yield from iter(partial(member.read, _CHUNK_BYTES), b"")
        else:
            yield from _inflate(file, info)


def _inflate(file: IO[bytes], info: zipfile.ZipInfo) -> Iterator[bytes]:
    """Inflate with ISA-L, which is three times as fast as the zlib that zipfile is tied to."""
    file.seek(info.header_offset)
    file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), io.SEEK_CUR)
    inflater = isal_zlib.decompressobj(-zlib.MAX_WBITS)
    size = crc = 0
    while not inflater.eof and size <= info.file_size:
        packed = inflater.unconsumed_tail or file.read(_CHUNK_BYTES // 4)
        chunk = inflater.decompress(packed, _CHUNK_BYTES)
        if not packed and not chunk:
            break
        size, crc = size + len(chunk), isal_zlib.crc32(chunk, crc)
        yield chunk
    if (size, crc) != (info.file_size, info.CRC):
        raise zipfile.BadZipFile("its CRC or size is wrong")
