"""TFRecord files: records, each after its length, and both with a checksum."""

import struct
from collections.abc import Iterator
from pathlib import Path

import google_crc32c

from rad.errors import RadError

_HEADER = struct.Struct("<QI")
_CHECKSUM = 4


def masked_checksum(content: bytes) -> int:
    crc = google_crc32c.value(content)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def records(file: Path, span: range, largest: int) -> Iterator[tuple[int, bytes | None]]:
    """Those that start within a span of bytes, with their numbers. A damaged one is None.

    A broken frame hides all that follows, and is an error in the span that holds it.
    """
    size, start, number = file.stat().st_size, 0, 1
    with file.open("rb", buffering=0) as stream:
        while start < min(size, span.stop):
            stream.seek(start)
            header = stream.read(_HEADER.size).ljust(_HEADER.size, b"\0")
            length, checksum = _HEADER.unpack(header)
            end = start + _HEADER.size + length + _CHECKSUM
            if checksum != masked_checksum(header[:8]) or end > size:
                if start not in span:
                    return
                if header.startswith(b"\x1f\x8b"):
                    raise RadError("compressed. Unpack it with gunzip")
                raise RadError(f"cut short or damaged from record {number} on. Copy the file again")
            if start in span:
                if length > largest:
                    raise RadError(f"record {number} is over the limit of {largest >> 20} MiB")
                content = stream.read(length)
                checksum = int.from_bytes(stream.read(_CHECKSUM), "little")
                yield number, content if checksum == masked_checksum(content) else None
            start, number = end, number + 1
