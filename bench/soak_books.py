"""Adds up what the files of a soak hold, with a reader that shares no code with the product's."""

import gzip
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from pprof import Message

SPANS, FRAMES, PROBES = 1003, 1005, 1006
SPAN_SAMPLES_COLUMN = 4


def signed(number: int) -> int:
    return number - (number >> 63 << 64)


def unzigzag(numbers: list[int]) -> list[int]:
    return [number >> 1 ^ -(number & 1) for number in numbers]


def samples_in_spans(profile: Message) -> int:
    rows: dict[int, int] = {}
    for table in profile.messages(SPANS):
        if table[1]:
            rows.clear()
        counts = unzigzag(table.packed(4)[SPAN_SAMPLES_COLUMN])
        rows.update(zip(accumulate(unzigzag(table.numbers(2))), counts, strict=True))
    return sum(rows.values())


def histogram_count(profile: Message, field_number: int) -> int:
    buckets: dict[tuple[int, int], int] = {}
    for histogram in profile.messages(field_number):
        pairs = unzigzag(histogram.numbers(3))
        buckets.update({(histogram[1], ns): count for ns, count in zip(pairs[::2], pairs[1::2])})
    return sum(buckets.values())


@dataclass
class Books:
    by_thread: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    statistics: Counter[str] = field(default_factory=Counter)  # as "lost.REASON" or "counter.NAME"
    notes: set[str] = field(default_factory=set)
    chunks_seen: set[str] = field(default_factory=set)
    span_samples: int = 0
    frames: int = 0
    zones: int = 0

    def total(self, sample_type: str) -> int:
        return sum(values[sample_type] for values in self.by_thread.values())

    def add_file(self, path: Path) -> None:
        profile = Message(gzip.decompress(path.read_bytes()))
        strings = [text.decode() for text in profile.fields[6]]
        types = [strings[entry[1]] for entry in profile.messages(1)]
        thread_key = strings.index("thread") if "thread" in strings else None
        for sample in profile.messages(2):
            thread = next((label[2] for label in sample.messages(3) if label[1] == thread_key), 0)
            values = dict(zip(types, map(signed, sample.numbers(2)), strict=True))
            self.by_thread[strings[thread].partition(" #")[0]].update(values)
        self.chunks_seen.update(text for text in strings if text.startswith("work_"))
        self.span_samples += samples_in_spans(profile)
        self.frames += histogram_count(profile, FRAMES)
        self.zones += histogram_count(profile, PROBES)
        self.add_comments([strings[index] for index in profile.numbers(13)])

    def add_comments(self, comments: list[str]) -> None:
        latest = {}
        for comment in comments:
            name, _, value = comment.removeprefix("#vmprof.").partition("=")
            if name == "note":
                self.notes.add(value)
            elif name.startswith(("lost.", "counter.")):
                latest[name] = int(value)
        self.statistics.update(latest)
