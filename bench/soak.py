#!/usr/bin/python3
"""Checks that a long profile's memory levels off, that its books balance, and that starting and
stopping leaks nothing. Ends with status 1 if any of them fails."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT / "tests/support"), str(ROOT / "tests/leaks")]

import census  # noqa: E402
from soak_books import Books  # noqa: E402

CHANNELS = "cpu,wall,native,alloc,heap,timeline,probes,causal"
THREADS = 8
CHUNKS_PER_SECOND = 1_000_000 / 600
CHUNK_CPU_NS = 250_000  # with the rest of a chunk's cost, about half a processor in all
MIB = 1 << 20
# Over a third of ten minutes, this is 3 bytes for each chunk.
LEVEL_BYTES = MIB
# A thread may end with 20 ms that no sample has taken, or be charged some kernel ticks ahead.
MOST_UNCOUNTED_NS = 20_000_000
MOST_AHEAD_NS = 60_000_000


class OwnBooks(NamedTuple):
    cpu: int
    wall: int
    most_cpu: int  # with attaching and closing
    most_wall: int
    alloc_space: int
    chunks: int


class Host:
    def __init__(self, build: Path, flags: list[str], seconds: int, chunk_cpu_ns: int) -> None:
        chunks = round(CHUNKS_PER_SECOND * seconds / THREADS)
        script = [ROOT / "bench/soak_worker.lua", chunks, seconds, chunk_cpu_ns]
        command = [build / "bench/soak-host", *flags, THREADS, *script]
        environment = {name: value for name, value in os.environ.items() if name != "VMPROF"}
        self.process = subprocess.Popen(
            [*map(str, command)], env=environment, stdout=subprocess.PIPE, text=True)
        self.resident: list[int] = []

    def measure(self) -> None:
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        self.resident.append(int(pages) * os.sysconf("SC_PAGE_SIZE"))

    def peaks(self, parts: int) -> list[int]:
        size = len(self.resident) / parts
        return [max(self.resident[round(i * size):round((i + 1) * size)]) for i in range(parts)]

    def finish(self) -> dict[str, OwnBooks]:
        lines = [line.split() for line in self.process.communicate()[0].splitlines()]
        if self.process.returncode != 0:
            sys.exit(f"the host ended with status {self.process.returncode}")
        return {name: OwnBooks(*map(int, numbers)) for name, *numbers in sorted(lines)}


def verdict(holds: bool, text: str) -> bool:
    print(f"{'ok    ' if holds else 'FAILED'}  {text}", flush=True)
    return holds


def check_memory(profiled: Host, plain: Host, seconds: float) -> bool:
    print("\nPeak resident memory, in MiB\n   until  profiled  unprofiled   added")
    for part, (ours, theirs) in enumerate(zip(profiled.peaks(12), plain.peaks(12)), 1):
        sizes = f"{ours / MIB:10.1f}{theirs / MIB:12.1f}{(ours - theirs) / MIB:8.1f}"
        print(f"{seconds * part / 12:6.0f} s{sizes}")
    _, middle, last = (ours - theirs for ours, theirs in zip(profiled.peaks(3), plain.peaks(3)))
    growth = f"{(last - middle) / MIB:+.2f} MiB from the middle third to the last"
    return verdict(last - middle <= LEVEL_BYTES, f"it levels off: {growth}")


def reconcile(what: str, filed: int, own: int, below: float = 0, above: float = 0) -> bool:
    difference = f"{100 * (filed / own - 1):+.4f}%" if filed != own else "equal"
    holds = own - below <= filed <= own + above
    return verdict(holds, f"{what:24}{filed:20,}{own:20,}  {difference}")


def reconcile_time(what: str, filed: int, least: int, most: int) -> bool:
    """A lost sample's time is in the files too, so any more that is missing was not counted."""
    return reconcile(what, filed, least, MOST_UNCOUNTED_NS, most - least + MOST_AHEAD_NS)


def check_books(files: list[Path], threads: dict[str, OwnBooks]) -> bool:
    books = Books()
    for path in files:
        books.add_file(path)
    own = OwnBooks(*map(sum, zip(*threads.values())))
    print(f"\n{own.chunks:,} chunks, of which {len(books.chunks_seen):,} are in the {len(files)} "
          f"files; the threads used {THREADS * own.cpu / own.wall:.2f} processors")
    rate_hz = 1e9 * books.total("samples") / own.wall
    print(f"{books.total('samples'):,} samples, {rate_hz:.0f} a second for each thread")
    for name, count in sorted(books.statistics.items()):
        if count > 0 and (name.startswith("lost.") or name.endswith(("_lost", "_dropped"))):
            print(f"counted: {name} {count:,}")
    for note in sorted(books.notes):
        print(f"note: {note}")

    print(f"{'':32}{'in the files':>20}{'by the host':>20}")
    checks = []
    for name, thread in threads.items():
        filed = books.by_thread[name]
        checks += [
            reconcile_time(f"{name} CPU ns", filed["cpu"], thread.cpu, thread.most_cpu),
            reconcile_time(f"{name} wall ns", filed["wall"], thread.wall, thread.most_wall),
        ]
    # Five standard errors of an estimate from so many samples.
    spread = 5 * own.alloc_space / books.total("vmprof.alloc_samples") ** 0.5
    counter = books.statistics
    frames = own.chunks - threads["soak-1"].chunks
    return all(checks + [
        reconcile("bytes allocated", books.total("alloc_space"), own.alloc_space, spread, spread),
        reconcile("zones", books.zones + counter["counter.probe_spans_lost"], own.chunks),
        reconcile("progress points", counter["counter.causal_visits.chunks"], own.chunks),
        reconcile("frames", books.frames, frames, 2 * counter["counter.frame_marks_dropped"]),
        reconcile("samples, against spans", books.total("samples"), books.span_samples),
    ])


def soak_flags(folder: Path, rotation_seconds: float) -> list[str]:
    return [f"--trace={CHANNELS}", f"--trace-out={folder}/%t.pb.gz", "--trace-report=none",
            f"--trace-rotate={rotation_seconds}"]


def soak(build: Path, folder: Path, seconds: int) -> bool:
    flags = soak_flags(folder, max(1, seconds // 60))
    print(f"{THREADS} threads for {seconds} s, with {' '.join(flags)}", flush=True)
    # The baseline loads the same chunks, but leaves each at once, so as to take few processors.
    hosts = Host(build, flags, seconds, CHUNK_CPU_NS), Host(build, [], seconds, 0)
    start = time.monotonic()
    while all(host.process.poll() is None for host in hosts):
        for host in hosts:
            host.measure()
        time.sleep(0.1)
    measured_seconds = time.monotonic() - start  # on a busy machine, the threads fall behind
    threads, _ = (host.finish() for host in hosts)
    return all([
        check_memory(*hosts, measured_seconds),
        check_books(sorted(folder.glob("*.pb.gz")), threads),
    ])


def check_cycles(build: Path, folder: Path, cycles: int) -> bool:
    print(f"\nWhat {cycles:,} starts and stops add", flush=True)
    checks = []
    for name, command in census.programs(build).items():
        added = next(census.additions(cycles, command, build, folder))
        if name in ("Lua", "Ruby"):
            # Samples keep finding new addresses in an interpreter, which the unwinder remembers.
            holds = max(added.threads, added.descriptors, added.timers) <= 0
            checks.append(verdict(holds, f"{name:16}{added}; its memory is not judged"))
            name += ", no native"
            added = next(
                census.additions(cycles, command, build, folder, census.FLAGS_WITHOUT_NATIVE))
        counted = added.threads, added.descriptors, added.timers, added.mappings
        # The least leak is a byte in each cycle.
        checks.append(verdict(max(counted) <= 0 and added.bytes < cycles, f"{name:16}{added}"))
    return all(checks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder, with the tests built")
    parser.add_argument("--seconds", type=int, default=600, help="of the long profile, or 0")
    parser.add_argument("--cycles", type=int, default=10_000, help="of start and stop, or 0")
    given = parser.parse_args()
    build = given.build.resolve()
    if not (build / "bench/soak-host").exists():
        parser.error(f"there is no {build}/bench/soak-host: build it with tools/test")
    if 0 < given.seconds < 3:
        parser.error("--seconds is 3 or more, or 0")
    folder = Path(tempfile.mkdtemp(prefix="vmprof-soak-"))
    holds = given.seconds <= 0 or soak(build, folder, given.seconds)
    holds &= given.cycles <= 0 or check_cycles(build, folder, given.cycles)
    if holds:
        shutil.rmtree(folder)
    else:
        print(f"The files are in {folder}.")
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
