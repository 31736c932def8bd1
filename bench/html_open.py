#!/usr/bin/python3
"""Times the HTML page on a profile of many distinct stacks. usage: html_open.py VMPROF [STACKS]"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/support"))
import invented_profile  # noqa: E402
from browser import await_paint, chromium  # noqa: E402

FUNCTIONS = 5000
RUNS = 5
TIME_KEY = """
const [key, done] = arguments, start = performance.now();
dispatchEvent(new KeyboardEvent("keydown", {key}));
requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
"""


def distinct_stacks(count: int) -> list[tuple[list[object], list[int], dict[str, str]]]:
    """Random walks, 10 to 50 deep, in a graph where each function calls four, some more often."""
    chance = random.Random(1)
    functions = [invented_profile.Function(f"function_{n}", f"module_{n // 25}.lua", n % 25 * 9 + 1)
                 for n in range(FUNCTIONS)]
    callees = [chance.sample(range(FUNCTIONS), 4) for _ in functions]
    calls = [[invented_profile.At(function, function.first_line + n, f"f{n}()", n + 1, "CALL")
              for n in range(4)] for function in functions]
    stacks: dict[tuple[str, ...], list[object]] = {}
    while len(stacks) < count:
        function, stack = 0, []
        for call in chance.choices(range(4), weights=(12, 4, 2, 1), k=chance.randint(10, 50)):
            stack.append(calls[function][call])
            function = callees[function][call]
        stacks[tuple(at.function.name for at in stack)] = stack
    return [(stack, [chance.randint(1, 9) * 10**6] * 2, {"thread": f"worker {chance.randrange(4)}"})
            for stack in stacks.values()]


def report(what: str, milliseconds: list[float]) -> None:
    print(f"{what}: median {statistics.median(milliseconds):.0f} ms, most {max(milliseconds):.0f}")


def main(vmprof: str, count: str = "100000") -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as driver:
        profile, page, empty = (Path(folder, name) for name in ("p.pb.gz", "p.html", "one.html"))
        types = [("cpu", "nanoseconds"), ("wall", "nanoseconds")]
        for stacks, output in ((1, empty), (int(count), page)):
            invented_profile.write(profile, distinct_stacks(stacks), types)
            start = time.perf_counter()
            subprocess.run([vmprof, "report", profile, "-o", output], check=True)
        print(f"converted in {time.perf_counter() - start:.2f} s to "
              f"{page.stat().st_size / 1e6:.1f} MB")

        def open_page(path: Path) -> float:
            driver.get("about:blank")
            driver.get(path.as_uri())
            milliseconds: float = await_paint(driver)
            assert driver.execute_script("return document.querySelector('#functions td') !== null")
            return milliseconds

        report("open 1 stack", [open_page(empty) for _ in range(RUNS)])
        report(f"open {int(count):,} stacks", [open_page(page) for _ in range(RUNS)])
        for what, keys in (("invert", "iiiii"), ("switch type", "21212"), ("next thread", "ttttt")):
            report(what, [driver.execute_async_script(TIME_KEY, key) for key in keys])


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
