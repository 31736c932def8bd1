#!/usr/bin/python3
"""Times what `vmprof run` adds to a one-line script. usage: startup.py BUILD_FOLDER

A run lasts until the program has exited and its stderr has closed, so the exit report counts. The
variants take turns in a random order; the control shows what is left of the machine's drift.
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LANGUAGES = {"Lua": ("lua5.4", 300), "Ruby": ("ruby", 70)}  # the interpreter, and the rounds


def milliseconds_for(command: list[str]) -> float:
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, check=True)
    elapsed = time.perf_counter() - start
    if (b" of CPU in " in result.stderr) != ("run" in command):
        sys.exit(f"unexpected output from {command}: {result.stderr.decode()}")
    return 1000 * elapsed


def measure(variants: dict[str, list[str]], round_count: int) -> list[dict[str, float]]:
    orders = (random.sample([*variants], len(variants)) for _ in range(round_count))
    return [{name: milliseconds_for(variants[name]) for name in order} for order in orders]


def main(build: Path) -> None:
    run = [f"{build}/tools/vmprof/vmprof", "run"]
    print("| one-line script | unprofiled | `vmprof run` | added | with a `.pb.gz` | the control |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "script")
        script.write_text("print(1)\n")
        for language, (interpreter, round_count) in LANGUAGES.items():
            plain = [interpreter, str(script)]
            rounds = measure({"plain": plain, "control": plain, "run": [*run, "--", *plain],
                              "file": [*run, f"--trace-out={folder}/p.pb.gz", "--", *plain]},
                             round_count)
            whole = (statistics.median(each[name] for each in rounds) for name in ("plain", "run"))
            added = (statistics.median(each[name] - each["plain"] for each in rounds)
                     for name in ("run", "file", "control"))
            cells = [*(f"{ms:.1f} ms" for ms in whole), *(f"{ms:+.1f} ms" for ms in added)]
            print(f"| {language} | {' | '.join(cells)} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
