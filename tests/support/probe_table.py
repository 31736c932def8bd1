"""Reads the report's section on probes."""

import re
from collections import namedtuple

Row = namedtuple("Row", "count total average median p99 longest")  # times are in seconds
UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}
TIME = r" +([\d.,]+ [num]?s)"


def seconds(text):
    number, unit = text.replace(",", "").split()
    return float(number) * UNITS[unit]


def rows(report):
    found = re.findall(rf"^ +([\d,]+){TIME * 5}  (.*)$", report, re.MULTILINE)
    return {name: Row(int(count.replace(",", "")), *map(seconds, times))
            for count, *times, name in found}


def counts(report):
    return {name: row.count for name, row in rows(report).items()}


def histogram(report, name):
    """The counts of its bars, in order."""
    (bars,) = re.findall(rf"^  {re.escape(name)}\n((?:.+\n)+)", report, re.MULTILINE)
    return [int(count.replace(",", "")) for count in re.findall(r"([\d,]+)  #+$", bars, re.M)]
