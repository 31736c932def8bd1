#!/usr/bin/python3
"""How often `vmprof diff` is right about real runs. usage: diff_alarms.py VMPROF [FOLDER]

Runs that FOLDER already holds are used again.
"""

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PAIRS = 20
WORKLOAD = str(Path(__file__).with_name("diff_workload.lua"))
# sift is a fifth of the program, so half as much again of it is a tenth more of the whole.
PROGRAMS = {
    "mixed": [WORKLOAD, "mixed", "1200"],
    "program 10% slower": [WORKLOAD, "mixed", "1200", "50"],
    "function 10% slower": [WORKLOAD, "mixed", "1200", "10"],
    "phased": [WORKLOAD, "phased", "1200"],
    "ldoc": ["/usr/bin/ldoc", "-q", "-d", "ldoc", "/usr/share/lua/5.1/pl"],
}


def record(vmprof: str, folder: Path) -> dict[str, list[Path]]:
    """The programs take turns, so that a busy spell hits all alike."""
    runs: dict[str, list[Path]] = {name: [] for name in PROGRAMS}
    for _ in range(PAIRS):
        for name in ("mixed", *PROGRAMS, "phased", "ldoc"):
            path = folder / f"{name.replace('%', '')} {len(runs[name])}.pb.gz"
            if not path.exists():
                subprocess.run([vmprof, "run", f"--trace-out={path.name}", "--", "lua5.4",
                                *PROGRAMS[name]], cwd=folder, check=True, capture_output=True)
            runs[name].append(path)
    return runs


def diff(vmprof: str, old: list[Path], new: list[Path]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        for side, paths in ("old", old), ("new", new):
            Path(scratch, side).mkdir()
            for path in paths:
                Path(scratch, side, path.name).symlink_to(path)
        return subprocess.check_output([vmprof, "diff", "old", "new"], cwd=scratch, text=True)


def ranks_sift_first(text: str, title: str) -> bool:
    return re.search(rf"^{title}\n.*\n +\+.* sift ", text, re.MULTILINE) is not None


def main(vmprof: str, folder: Path) -> None:
    runs = record(vmprof, folder)
    chance = random.Random(1)
    for size in (1, 3, 5, 10):
        print(f"{size} run(s) a side, of {PAIRS} comparisons:")
        # Single runs are each used once; larger sets are drawn from the same runs.
        picks = [[n] if size == 1 else chance.sample(range(PAIRS), size) for n in range(PAIRS)]
        for name, paths in runs.items():
            is_planted = "slower" in name
            before = runs["mixed"][1::2] if is_planted else paths[0::2]
            after = paths if is_planted else paths[1::2]
            texts = [diff(vmprof, [before[i] for i in pick], [after[i] for i in pick])
                     for pick in picks]
            if is_planted:
                sure = sum(ranks_sift_first(text, "Slower") for text in texts)
                named = sum(ranks_sift_first(text, "(Slower|Unsure.*)") for text in texts)
                print(f"  {name}: found in {sure}; found or first under Unsure in {named}")
            else:
                print(f"  {name}, unchanged: {sum('Beyond the noise:' in t for t in texts)} alarms")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        main(str(Path(sys.argv[1]).resolve()), Path([*sys.argv, temporary][2]).resolve())
