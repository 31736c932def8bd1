#!/usr/bin/python3
"""Compares the gain predicted for a 50% speedup with that of really halving the work.

usage: causal.py BUILD_FOLDER lua|RUBY [TURNS]

Each turn runs the program unprofiled, as it is and with each piece of work halved, and then under
the causal channel. Taking turns cancels the machine's drift.
"""

import os
import random
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TRUTH_SECONDS = 0.4
TRUTH_RUNS = 2
PROFILE_SECONDS = 6
# Rounds go to no other speedup or kind of wait, so that a minute is enough on a noisy machine.
FLAGS = "--trace-speedups=50 --trace-target=*.lua --trace-target=*.rb --trace-target=sleep"
ROW = r"^ +([-+]?[\d.]+)% ±([\d.]+) +([a-z ]+?)  .*"


@dataclass
class Program:
    command: list[str]
    rows: dict[str, str]  # by the work that can be halved, how its row in the report ends


def output_of(command: list[str], build: Path, flags: str = "") -> str:
    environment = os.environ | {"RUBYLIB": f"{build}/src/vm_shim/ruby/lib", "VMPROF": flags}
    return subprocess.run(
        command, env=environment, check=True, text=True, stdout=subprocess.PIPE).stdout


def program_for(build: Path, name: str) -> Program:
    if name == "lua":
        command = [f"{build}/examples/lua-pipeline", f"{ROOT}/examples/pipeline/stages.lua"]
        return Program(command, {"parse": r"\n +parse ", "compress": r"\n +compress "})
    rows = {work: rf"\n +Object#{work} " for work in ("render", "decode")}
    rows["upload"] = r"\[sleep\]"
    return Program([name, "--disable-gems", f"{ROOT}/bench/causal_workers.rb"], rows)


def real_gains(program: Program, build: Path) -> dict[str, float]:
    names = ["nothing", *program.rows]
    rates = {
        name: float(output_of([*program.command, str(TRUTH_SECONDS), name], build))
        for name in random.sample(names, len(names))
    }
    return {name: 100 * (1 - rates["nothing"] / rates[name]) for name in program.rows}


def main(build: Path, name: str, turns: int) -> None:
    program = program_for(build, name)
    vmprof = f"{build}/tools/vmprof/vmprof"
    gains = []
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{turn}.pb.gz" for turn in range(turns)]
        for file in files:
            gains += [real_gains(program, build) for _ in range(TRUTH_RUNS)]
            flags = f"{FLAGS} --trace-report=none --trace-out={shlex.quote(file)}"
            output_of([*program.command, str(PROFILE_SECONDS)], build, flags)
        report = output_of([vmprof, "report", *files], build)

    section = report[report.index("What a speedup would gain"):]
    print(section)
    print(f"{'halved':10}{'real gain':>16}{'predicted':>16}{'error':>8}  verdict")
    for work, ending in program.rows.items():
        real = [gain[work] for gain in gains]
        mean, margin = statistics.mean(real), 2 * statistics.stdev(real) / len(real) ** 0.5
        row = re.search(ROW + ending, section, re.MULTILINE)
        if not row:
            sys.exit(f"{work} had too few rounds: ask for more turns")
        print(f"{work:10}{mean:+10.1f}% ±{margin:3.1f}{float(row[1]):+10.1f}% ±{row[2]}"
              f"{float(row[1]) - mean:+8.1f}  {row[3]}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2], int(sys.argv[3]) if len(sys.argv) > 3 else 7)
