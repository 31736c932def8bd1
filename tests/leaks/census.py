"""Has a program start and stop the profiler, and counts what its process then holds.

A program reads a number of cycles from each line of its input. After them it records one profile
that is paused throughout, since the last profile is kept until the next start, and prints a line.
"""

import os
import struct
import subprocess
import time
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHANNELS = "--trace=cpu,wall,native,alloc,heap,timeline,probes,causal"
FLAGS = f"{CHANNELS} --trace-rate=5000 --trace-budget=off --trace-signal=USR2"
FLAGS += " --trace-out=cycle.pb.gz --trace-out=cycle.txt"
FLAGS_WITHOUT_NATIVE = FLAGS.replace(",native", "")
# It replaces what each channel keeps of the last profile.
IDLE_FLAGS = f"{CHANNELS.replace(',native', '')} --trace-paused --trace-report=none"
WARM_UP_CYCLES = 20


@dataclass
class Census:
    threads: int = 0
    descriptors: int = 0
    timers: int = 0
    mappings: int = 0
    blocks: int = 0
    bytes: int = 0

    def __sub__(self, other: "Census") -> "Census":
        return Census(*(ours - theirs for ours, theirs in zip(astuple(self), astuple(other))))

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in vars(self).items())


def programs(build: Path, lua: str = "lua5.4") -> dict[str, list[str]]:
    c_program = str(build / "tests/leaks/cycles")
    return {
        "C": [c_program, "restart"],
        "C, new and free": [c_program, "renew"],
        "Lua": [lua, str(HERE / "cycles.lua")],
        "Ruby": ["ruby", "--disable-gems", str(HERE / "cycles.rb")],
    }


class Cycling:
    def __init__(self, command: list[str], build: Path, folder: Path, flags: str) -> None:
        self.counts = folder / "counts"
        self.counts.write_bytes(bytes(16))
        self.errors = folder / "stderr"
        environment = {
            "PATH": os.environ["PATH"],
            "COUNTING_ALLOCATOR_FILE": str(self.counts),
            "LD_PRELOAD": str(build / "tests/leaks/counting_allocator.so"),
            # Or glibc would map another arena whenever two threads first happen to meet.
            "MALLOC_ARENA_MAX": "1",
            "LUA_CPATH": f"{build}/src/vm_shim/lua/?.so",
            "RUBYLIB": f"{build}/src/vm_shim/ruby/lib",
        }
        with self.errors.open("w") as errors:
            self.process = subprocess.Popen(
                [*command, flags, IDLE_FLAGS], cwd=folder, env=environment, text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)

    def __enter__(self) -> "Cycling":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def cycle(self, times: int) -> Census:
        assert self.process.stdin and self.process.stdout
        print(times, file=self.process.stdin, flush=True)
        if self.process.stdout.readline() != "done\n":
            raise RuntimeError(f"the program ended: {self.errors.read_text()[-1000:]}")
        process = Path(f"/proc/{self.process.pid}")
        self.wait_until_still(process)
        return Census(
            len(os.listdir(process / "task")),
            len(os.listdir(process / "fd")),
            (process / "timers").read_text().count("ClockID:"),
            len((process / "maps").read_text().splitlines()),
            *struct.unpack("qq", self.counts.read_bytes()),
        )

    @staticmethod
    def wait_until_still(process: Path) -> None:
        """A thread that has been joined stays in /proc for a moment."""
        for _ in range(10_000):
            try:
                if all(") S " in path.read_text() for path in process.glob("task/*/stat")):
                    return
            except (FileNotFoundError, ProcessLookupError):
                pass
            time.sleep(0.001)
        raise RuntimeError("a thread runs on after the stop")


def additions(
        cycles: int, command: list[str], build: Path, folder: Path, flags: str = FLAGS
) -> Iterator[Census]:
    """What the process gains in each batch of so many cycles.

    A batch may gain or lose a few hundred bytes with no leak: a buffer grows to a deeper stack, or
    a channel keeps something of the last profile that used it. With `native` it may gain far more:
    the unwinder keeps what it learns about each address for as long as the profiler lives.
    """
    with Cycling(command, build, folder, flags) as program:
        before = program.cycle(WARM_UP_CYCLES)
        while True:
            after = program.cycle(cycles)
            yield after - before
            before = after
