#!/usr/bin/python3
"""Measures how much profiling slows Lua down. usage: lua_overhead.py BUILD_FOLDER [ROUNDS [JOB...]]

Each round starts one interpreter for each variant. They take turns at a few milliseconds of work on
one processor, so that drift cancels; the control shows what is left of it.
"""

import os
import random
import re
import signal
import statistics
import subprocess
import sys
from pathlib import Path

JOBS = ["calls", "loop", "deep", "switches", "objects"]
LUA = ["lua5.4", str(Path(__file__).with_name("lua_jobs.lua"))]
TURNS = 10


class Interpreter:
    def __init__(self, command: list[str], build: Path) -> None:
        environment = os.environ | {"LUA_CPATH": f"{build}/tests/lua/?.so"}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, env=environment, text=True, stdin=pipe, stdout=pipe, stderr=pipe)

    def seconds_for(self, job: str) -> float:
        """It is stopped between turns, so that its sampler disturbs no other."""
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(job, file=self.process.stdin, flush=True)
        seconds = float(self.process.stdout.readline())
        self.process.send_signal(signal.SIGSTOP)
        return seconds

    def finish(self) -> float:
        """The sampling rate that it reached, or 0."""
        self.process.send_signal(signal.SIGCONT)
        rate = re.search(r"samples at ([\d,]+) Hz", self.process.communicate()[1])
        return float(rate[1].replace(",", "")) if rate else 0


def variants(build: Path, job: str) -> dict[str, list[str]]:
    flags = ["--trace=cpu", "--trace-rate=100", "--trace=cpu,native"]
    if job == "objects":
        flags += ["--trace=alloc", "--trace=heap"]
    return {
        "plain": LUA,
        "control": LUA,
        "an idle thread": ["env", f"LD_PRELOAD={build}/bench/idle_thread.so", *LUA],
    } | {flag: [f"{build}/tools/vmprof/vmprof", "run", flag, "--", *LUA] for flag in flags}


def run_round(build: Path, job: str) -> dict[str, tuple[float, float]]:
    """For each variant, its median slowdown in percent and its sampling rate."""
    running = {name: Interpreter(command, build) for name, command in variants(build, job).items()}
    processor = random.choice(list(os.sched_getaffinity(0)))
    for interpreter in running.values():
        interpreter.seconds_for(job)
        os.sched_setaffinity(interpreter.process.pid, {processor})  # which leaves the sampler free
    turns = [
        {name: running[name].seconds_for(job) for name in random.sample([*running], len(running))}
        for _ in range(TURNS)
    ]
    return {
        name: (statistics.median(100 * (t[name] / t["plain"] - 1) for t in turns), each.finish())
        for name, each in running.items()
    }


def main(build: Path, round_count: int, jobs: list[str]) -> None:
    for job in jobs:
        rounds = [run_round(build, job) for _ in range(round_count)]
        for name in list(rounds[0])[1:]:
            percents, rates = zip(*(results[name] for results in rounds), strict=True)
            error = statistics.stdev(percents) / round_count**0.5
            rate = f", {statistics.median(rates):.0f} Hz" if any(rates) else ""
            print(f"{job:9}{statistics.median(percents):+6.1f}% ±{error:.1f}  {name}{rate}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), int((sys.argv[2:] or ["30"])[0]), sys.argv[3:] or JOBS)
