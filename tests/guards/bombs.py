"""Small zips that would be large: each is made in a moment, without holding what it unpacks to."""

import struct
import zlib

from memgate.limits import MIB

DEFLATE, BZIP2 = 8, 12


def _deflated(block, times, opening=b""):
    """After a full flush nothing refers back, so one packed block can simply be repeated."""
    packer = zlib.compressobj(9, wbits=-15)
    start, each = (packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (opening, block))
    return start + each * times + packer.flush()


def _zip(name, packed, *, size, crc, method=DEFLATE, listed=1):
    """One entry, which the directory lists `listed` times while the end record says once."""
    name = name.encode()
    common = struct.pack("<5H3L2H", 20, 0, method, 0, 33, crc, len(packed), size, len(name), 0)
    entry = b"PK\x03\x04" + common + name + packed
    directory = (b"PK\x01\x02\x14\x00" + common + bytes(14) + name) * listed
    return (
        entry + directory + struct.pack("<4s4H2LH", b"PK\x05\x06", 0, 0, 1, 1, len(directory), len(entry), 0)
    )


def filled(name, mebibytes, unit=b"a", opening=b""):
    """A sound zip of one file: `opening`, then `unit` over and over."""
    block, crc = unit * (MIB // len(unit)), zlib.crc32(opening)
    for _ in range(mebibytes):
        crc = zlib.crc32(block, crc)
    size = len(opening) + len(block) * mebibytes
    return _zip(name, _deflated(block, mebibytes, opening), size=size, crc=crc)


def lying(name, method=DEFLATE):
    """Says that it holds a hundred bytes, and holds two gibibytes."""
    return _zip(name, _deflated(bytes(MIB), 2048), size=100, crc=0, method=method)


def crowded(name, members):
    return _zip(name, _deflated(b"", 0), size=0, crc=0, listed=members)
