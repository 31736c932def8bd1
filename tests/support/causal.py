"""Reads the causal rounds in a pprof file, and the report's section on them."""

import gzip
import re
from collections import namedtuple
from pathlib import Path

import pprof

Round = namedtuple("Round", "target speedup start real delay samples points")
Point = namedtuple("Point", "visits begins ends open")


def comments(path, prefix):
    profile = pprof.Message(gzip.decompress(Path(path).read_bytes()))
    texts = [profile.fields[6][index].decode() for index in profile.numbers(13)]
    return [text.removeprefix(prefix) for text in texts if text.startswith(prefix)]


def counters(path, prefix):
    pairs = [text.rsplit("=", 1) for text in comments(path, f"#vmprof.counter.causal_{prefix}.")]
    return {name: int(amount) for name, amount in pairs}


def rounds(path):
    found = []
    for text in comments(path, "#vmprof.round="):
        target, *fields = text.split("\t")
        points = {
            fields[at]: Point(*map(int, fields[at + 1:at + 5])) for at in range(5, len(fields), 5)
        }
        found.append(Round(target, *map(int, fields[:5]), points))
    return found


def gain(path, speedup):
    """In percent, from the quickest round of each kind: a busy machine only ever slows one."""
    def period(percent):
        return min(
            (each.real - each.delay) / sum(point.visits for point in each.points.values())
            for each in rounds(path) if each.speedup == percent)

    return 100 * (1 - period(speedup) / period(0))


def section(report):
    """Unwrapped, and with single spaces."""
    return re.sub(r"\s+", " ", report[report.index("What a speedup would gain:"):])
