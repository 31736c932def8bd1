#!/usr/bin/python3
"""Times `vmprof report` against `go tool pprof -top` on a million samples.

usage: read_million.py VMPROF [FOLDER [DISTINCT_STACKS...]]

Profiles that FOLDER already holds are used again.
"""

import gzip
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/support"))
from invented_profile import message, varint  # noqa: E402

SAMPLES = 1_000_000
FUNCTIONS = 5000
NS_PER_SAMPLE = 10**6


def write_profile(path: Path, distinct: int) -> None:
    """Random walks, 10 to 30 deep, in a graph where each function calls four."""
    chance = random.Random(1)
    callees = [chance.sample(range(FUNCTIONS), 4) for _ in range(FUNCTIONS)]
    ids = [varint(number + 1) for number in range(4 * FUNCTIONS)]
    stacks: set[bytes] = set()
    while len(stacks) < distinct:
        function, frames = 0, []
        for call in chance.choices(range(4), k=chance.randint(10, 30)):
            frames.append(ids[4 * function + call])
            function = callees[function][call]
        stacks.add(b"".join(reversed(frames)))
    values = varint(1) + varint(NS_PER_SAMPLE)
    samples = [message((2, message((1, stack), (2, values)))) for stack in stacks]
    samples *= SAMPLES // distinct

    strings = ["", "samples", "count", "cpu", "nanoseconds"]
    tables = [(1, message((1, 1), (2, 2))), (1, message((1, 3), (2, 4)))]
    for number in range(1, FUNCTIONS + 1):
        tables.append((5, message((1, number), (2, len(strings)), (4, len(strings) + 1))))
        strings += [f"function_{number}", f"module_{number // 25}.lua"]
        for call in range(4):
            line = message((1, number), (2, call + 1))
            tables.append((4, message((1, 4 * number - 3 + call), (4, line))))
    tables += [(6, string.encode()) for string in strings]
    path.write_bytes(gzip.compress(message(*tables) + b"".join(samples), compresslevel=1))


def measure(command: list[str], total: str) -> tuple[float, float]:
    """Seconds and peak MiB. The output must have the total, or the work was not done."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout and re.search(total, process.stdout.read())
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(vmprof: str, folder: Path, sizes: list[int]) -> None:
    for distinct in sizes:
        path = folder / f"{distinct}.pb.gz"
        if not path.exists():
            # In a child, since a process's peak memory starts from its parent's.
            if (writer := os.fork()) == 0:
                write_profile(path, distinct)
                os._exit(0)
            os.waitpid(writer, 0)
        ours = measure([vmprof, "report", str(path)], "1000 s of CPU; 1,000,000 samples")
        theirs = measure(["go", "tool", "pprof", "-top", "-symbolize=none", str(path)],
                         "1000s total")
        print(f"{distinct:,} distinct stacks: vmprof {ours[0]:.2f} s, {ours[1]:.0f} MiB; "
              f"pprof {theirs[0]:.2f} s, {theirs[1]:.0f} MiB; "
              f"{theirs[0] / ours[0]:.1f} times as fast")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path([*sys.argv, temporary][2]),
             [int(size) for size in sys.argv[3:]] or [10_000, SAMPLES])
