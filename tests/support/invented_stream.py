"""Writes a pprof file a flush at a time, as a running program does, with known contents."""

import struct
import zlib
from pathlib import Path

from invented_profile import message, varint

MS = 10**6
TYPES = [("samples", "count"), ("cpu", "nanoseconds"), ("alloc_objects", "count"),
         ("alloc_space", "bytes"), ("inuse_objects", "count"), ("inuse_space", "bytes")]


class Stream:
    def __init__(self, path, start=1, comments=()):
        self.path, self.seconds, self.locations = Path(path), 0, {}
        self.compressor, self.plain, self.strings = zlib.compressobj(wbits=31), b"", []
        self.fields = []
        self.text("")
        for name, unit in TYPES:
            self.fields.append((1, message((1, self.text(name)), (2, self.text(unit)))))
        for comment in ("#vmprof.format=1", *comments):
            self.fields.append((13, self.text(comment)))
        self.fields = [(1000, 0), *self.fields, (9, start)]
        self.path.write_bytes(b"")

    def text(self, string):
        self.strings.append(string)
        self.fields.append((6, string.encode()))
        return len(self.strings) - 1

    def add(self, name, *values):
        if name not in self.locations:
            number = self.locations[name] = len(self.locations) + 1
            self.fields.append((5, message((1, number), (2, self.text(name)))))
            self.fields.append((4, message((1, number), (4, message((1, number))))))
        packed = b"".join(map(varint, values))
        self.fields.append((2, message((1, self.locations[name]), (2, packed))))

    def flush(self, cpu_ms=None, live_bytes=None):
        """One more second, with these amounts by function. Negative bytes were freed."""
        for name, amount in (cpu_ms or {}).items():
            self.add(name, amount, amount * MS, 0, 0, 0, 0)
        for name, size in (live_bytes or {}).items():
            self.add(name, 0, 0, int(size > 0), max(size, 0), 1 if size > 0 else -1, size)
        self.seconds += 1
        body = message(*self.fields, (10, self.seconds * 1000 * MS))
        body += message((1000, zlib.crc32(self.plain + body)))
        blocks = self.compressor.compress(body) + self.compressor.flush(zlib.Z_SYNC_FLUSH)
        with self.path.open("r+b") as file:
            file.seek(-10 if self.plain else 0, 2)
            self.plain, self.fields = self.plain + body, []
            trailer = b"\3\0" + struct.pack("<II", zlib.crc32(self.plain), len(self.plain))
            file.write(blocks + trailer)
        return self
